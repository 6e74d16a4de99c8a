#include "client/model/wait-frame.h"

#include "client/filter/standard-library.h"

/* How much a frame says about a wait, from least to most. */
enum rank {
    RANK_UNKNOWN,
    RANK_NOTHING, /* a pseudo-function, or the scheduler */
    RANK_KERNEL,
    RANK_START,
    RANK_STANDARD,
    RANK_RUNTIME,
    RANK_UNNAMED,
    RANK_STANDARD_SCRIPT,
    RANK_LIBRARY, /* also main(), which may only start a library's loop */
    RANK_OWN,
};

struct wait_frames {
    const struct view *view;
    GArray *frames;      /* struct frame */
    struct frame *found; /* by the view's stack id */
    GArray *ranks;       /* uint8_t: by function id */
    GRegex *library;     /* matches the paths of installed packages' code */
};

struct wait_frames *wait_frames_new(const struct view *view)
{
    struct wait_frames *frames = g_new(struct wait_frames, 1);
    *frames = (struct wait_frames){
        .view = view,
        .frames = g_array_new(FALSE, FALSE, sizeof(struct frame)),
        .found = g_new0(struct frame, (size_t)view_stack_count(view) + 1),
        .ranks = g_array_new(FALSE, TRUE, sizeof(uint8_t)),
        .library = g_regex_new("^(/usr)?/lib(64)?/.*\\.so(\\.|$)|^/usr/include/|"
                               "/((site|dist)-packages|node_modules|pkg/mod|\\.cargo)/",
                               G_REGEX_RAW, 0, NULL),
    };
    return frames;
}

void wait_frames_free(struct wait_frames *frames)
{
    if (!frames)
        return;
    g_array_unref(frames->frames);
    g_free(frames->found);
    g_array_unref(frames->ranks);
    g_regex_unref(frames->library);
    g_free(frames);
}

static enum rank rank_frame(const struct wait_frames *frames, const struct frame *frame)
{
    const struct dictionary *dictionary = frames->view->profile->dictionary;
    const struct function *function = view_function(frames->view, frame->function);
    const struct module_entry *module = dictionary_module(dictionary, frame->module);
    const char *name = function->name;
    if (function->kind == FUNCTION_KERNEL)
        return strstr(name, "schedule") || *name == '[' ? RANK_NOTHING : RANK_KERNEL;
    if (function->kind != FUNCTION_USER)
        return RANK_NOTHING;
    if (g_str_equal(name, "_start"))
        return RANK_START;
    if (module->file_id == FILE_ID_PLACEHOLDER && module->kind == MODULE_SCRIPT)
        return RANK_STANDARD_SCRIPT;
    bool is_named = dictionary_function(dictionary, frame->source.function)->name;
    const char *path = dictionary_string(dictionary, module->path);
    if (function->is_host || function->is_runtime || path_is_standard_extension(path))
        return is_named ? RANK_RUNTIME : RANK_STANDARD;
    if (function_is_standard(function))
        return function->is_script ? RANK_STANDARD_SCRIPT : RANK_STANDARD;
    if (!is_named)
        return RANK_UNNAMED;
    bool is_library = g_strv_contains((const char *const[]){"main", "<module>", NULL}, name) ||
                      g_regex_match(frames->library, path, 0, NULL) ||
                      g_regex_match(frames->library, function->file ?: "", 0, NULL);
    return is_library ? RANK_LIBRARY : RANK_OWN;
}

/* Returns the innermost frame of the highest rank, and notes the rank of each function. */
static struct frame rank_stack(struct wait_frames *frames, uint32_t stack)
{
    view_stack_frames(frames->view, view_stack(frames->view, stack), frames->frames);
    g_array_set_size(frames->ranks, view_function_count(frames->view) + 1);
    struct frame best = {0};
    enum rank best_rank = RANK_UNKNOWN;
    for (guint i = 0; i < frames->frames->len; i++) {
        const struct frame *frame = &g_array_index(frames->frames, struct frame, i);
        uint8_t *rank = &g_array_index(frames->ranks, uint8_t, frame->function);
        *rank = *rank ?: rank_frame(frames, frame);
        if (*rank >= best_rank) {
            best = *frame;
            best_rank = *rank;
        }
    }
    return best;
}

struct frame wait_frames_find(struct wait_frames *frames, uint32_t stack)
{
    if (!frames->found[stack].function)
        frames->found[stack] = rank_stack(frames, stack);
    return frames->found[stack];
}

const uint8_t *wait_frames_ranks(struct wait_frames *frames)
{
    for (uint32_t id = 1; id <= view_stack_count(frames->view); id++)
        rank_stack(frames, id);
    return (const uint8_t *)g_array_set_size(frames->ranks, view_function_count(frames->view) + 1)
        ->data;
}
