#include "daemon/runtimes/python/python-runtime.h"

#include "common/byte-cursor.h"
#include "daemon/capture/bpf/python/layout-table.h"
#include "daemon/modules/rule-table.h"
#include "daemon/runtimes/python/code-store.h"
#include "daemon/runtimes/python/merge.h"
#include "daemon/runtimes/python/trampoline.h"

#define CODES_MAX_BYTES (32u << 20)

struct python {
    bool has_sections;
    struct python_code_store *codes;
    struct python_merger *merger;
    struct module markers;
    struct module generated;
    struct location *missing;
    struct location *unnamed;
    struct location *trampoline;
};

/* A sample's section, with its frames named. It holds their code objects. */
struct python_sample {
    struct runtime_sample base;
    const struct python *python;
    const struct python_layout *layout;
    bool has_trampolines;
    bool leaf_is_trampoline;
    struct python_stack stack;
    uint32_t last_eval_number; /* the place in the native stack of the last of `stack.evals` */
    struct python_stack_frame frames[];
};

static void *start(const struct runtime_services *services)
{
    static const struct named_function missing = {.name = "[python: frames missing]"};
    static const struct named_function unnamed = {.name = "[python: unnamed]"};
    static const struct named_function trampoline = {.name = "[python: trampoline]"};
    struct python *python = g_new0(struct python, 1);
    python->has_sections = services->has_sections;
    python->codes = python_code_store_new(CODES_MAX_BYTES);
    python->merger = python_merger_new();
    python->markers.description = python->generated.description = (struct module_description){
        .path = "[python]", .language = LANGUAGE_PYTHON, .file_id = FILE_ID_PLACEHOLDER};
    python->markers.description.kind = MODULE_SCRIPT;
    python->generated.description.kind = MODULE_ANONYMOUS;
    python->missing = python_location_new(&python->markers, &missing, 0);
    python->unnamed = python_location_new(&python->markers, &unnamed, 0);
    python->trampoline = python_location_new(&python->generated, &trampoline, 0);
    return python;
}

static void stop(void *state)
{
    struct python *python = state;
    python_code_store_free(python->codes);
    python_merger_free(python->merger);
    g_free(python->missing);
    g_free(python->unnamed);
    g_free(python->trampoline);
    g_free(python);
}

static void describe_file(void *state, struct module *module)
{
    const struct python *python = state;
    if (module->runtime != RUNTIME_PYTHON)
        return;
    unsigned oldest = python_layouts[0].minor;
    unsigned newest = python_layouts[PYTHON_LAYOUT_COUNT - 1].minor;
    unsigned minor = module->runtime_version;
    g_autofree char *version = minor ? g_strdup_printf("3.%u", minor) : g_strdup("before 3.6");
    module->description.language = LANGUAGE_PYTHON;
    if (minor < oldest || minor > newest)
        module->description.unread_reason = g_strdup_printf(
            "profd reads CPython 3.%u to 3.%u, and this is %s", oldest, newest, version);
    else if (!python->has_sections)
        module->description.unread_reason = g_strdup("profd runs without BPF");
}

static void receive(void *state, const struct kernel_event *event)
{
    python_code_store_add(((struct python *)state)->codes, event);
}

static void free_sample(struct runtime_sample *base)
{
    struct python_sample *sample = (struct python_sample *)base;
    for (size_t i = 0; i < sample->stack.count; i++)
        if (sample->frames[i].location && sample->frames[i].location != sample->python->unnamed)
            python_code_store_release(sample->frames[i].location);
    /* Registers are as private as stack bytes. */
    explicit_bzero(sample->stack.evals, sample->stack.eval_count * sizeof *sample->stack.evals);
    g_free(sample);
}

static struct runtime_sample *read_section(void *state, const struct kernel_event *event)
{
    struct python *python = state;
    const struct runtime_section *content = &event->sample.user->runtime;
    struct byte_cursor bytes = {.bytes = content->bytes, .size = content->size};
    struct python_section section = BYTE_CURSOR_READ(&bytes, struct python_section);
    if (bytes.failed || !event->task || section.layout >= PYTHON_LAYOUT_COUNT ||
        section.status > PYTHON_TORN || section.count > PYTHON_FRAMES_MAX ||
        section.count * sizeof section.frames[0] != bytes.size - bytes.position)
        return NULL;

    const struct python_layout *layout = &python_layouts[section.layout];
    size_t evals = python_has_frame_objects(layout->minor) ? python_hosts_max(section.count) : 0;
    size_t size = sizeof(struct python_sample) + section.count * sizeof(struct python_stack_frame) +
                  evals * sizeof(struct eval_registers);
    struct python_sample *sample = g_malloc(size);
    *sample = (struct python_sample){
        .base = {RUNTIME_PYTHON, .references = 1, .bytes = size, .free = free_sample},
        .python = python,
        .layout = layout,
        .leaf_is_trampoline = python_trampoline_is_near(section.near_ip, sizeof section.near_ip),
        .stack = {layout->minor, section.status, section.count, sample->frames,
                  .evals = (struct eval_registers *)(sample->frames + section.count)},
    };

    struct python_process_codes *process =
        python_code_store_sampled(python->codes, event->pid, (int64_t)event->task->start_ns);
    /* A torn chain may have shown no code object, so the process's earlier samples count too. */
    sample->has_trampolines =
        process ? python_process_note_trampolines(process, section.has_trampolines)
                : section.has_trampolines;
    for (size_t i = 0; i < section.count; i++) {
        struct python_frame frame = BYTE_CURSOR_READ(&bytes, struct python_frame);
        struct location *location =
            process && frame.code_id
                ? python_code_store_hold(process, frame.code_id, frame.position, event->time_ns)
                : NULL;
        sample->frames[i] = (struct python_stack_frame){
            location || !frame.code_id ? location : python->unnamed, frame.anchor};
    }
    return &sample->base;
}

static struct python_sample *section_of(const struct unwinding_sample *unwinding)
{
    struct runtime_sample *section = unwinding->section;
    return section && section->runtime == RUNTIME_PYTHON ? (struct python_sample *)section : NULL;
}

/* An eval loop is unwound by its own rule. Up to 3.10, the merge also needs its registers. */
static enum runtime_step step(void *, const struct unwind_rule *,
                              const struct unwinding_sample *unwinding,
                              struct unwind_cursor *cursor)
{
    struct python_sample *sample = section_of(unwinding);
    /* A sample that is unwound a second time has the registers already. */
    if (!sample || !python_has_frame_objects(sample->layout->minor) ||
        cursor->frame_count <= sample->last_eval_number ||
        sample->stack.eval_count == python_hosts_max(sample->stack.count))
        return RUNTIME_STEP_BY_RULE;
    uint64_t *values = sample->stack.evals[sample->stack.eval_count++].values;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (!frame_state_register(&cursor->registers, i, &values[i]))
            values[i] = 0;
    sample->last_eval_number = cursor->frame_count;
    return RUNTIME_STEP_BY_RULE;
}

static bool is_trampoline(const struct python_sample *sample, bool is_leaf, bool calls_eval)
{
    return sample && (is_leaf ? sample->leaf_is_trampoline : calls_eval && sample->has_trampolines);
}

static enum runtime_step step_generated(void *, const struct unwinding_sample *unwinding,
                                        struct unwind_cursor *cursor)
{
    return is_trampoline(section_of(unwinding), cursor->frame_count == 1,
                         cursor->callee_runtime == RUNTIME_PYTHON)
               ? python_trampoline_step(&cursor->registers)
               : RUNTIME_STEP_BY_RULE;
}

/* In Python's perf map, a trampoline has the name of its function, which would then appear twice.
 */
static void rename_trampolines(const struct python *python, const struct python_sample *sample,
                               struct frame_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct frame *frame = &list->frames[i];
        if (frame->location->rule != unwind_rule_absent())
            continue;
        bool is_leaf = i == 0 || frame[-1].kind == FRAME_KERNEL;
        if (is_trampoline(sample, is_leaf, !is_leaf && python_is_eval_frame(&frame[-1])))
            frame->location = python->trampoline;
    }
}

/* BPF knows a version only by some sizes, which a later version could share. */
static bool is_layout_of(const struct python_layout *layout, unsigned minor)
{
    struct python_layout wanted = *layout;
    wanted.minor = minor;
    for (size_t i = 0; i < PYTHON_LAYOUT_COUNT; i++)
        if (memcmp(&python_layouts[i], &wanted, sizeof wanted) == 0)
            return true;
    return false;
}

static const struct module *find_interpreter(const struct frame_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->frames[i].location->module->runtime == RUNTIME_PYTHON)
            return list->frames[i].location->module;
    return NULL;
}

static void splice_frames(void *state, const struct user_state *user,
                          const struct unwinding_sample *unwinding, bool is_whole,
                          struct frame_list *list)
{
    static const struct python_stack torn = {.status = PYTHON_TORN};
    struct python *python = state;
    const struct python_sample *sample = section_of(unwinding);
    const struct module *interpreter = find_interpreter(list);
    if (interpreter ? interpreter->description.unread_reason != NULL : !sample)
        return;
    rename_trampolines(python, sample, list);
    if (sample && interpreter && !is_layout_of(sample->layout, interpreter->runtime_version))
        sample = NULL;
    python_merge(python->merger, sample ? &sample->stack : &torn, user, is_whole, python->missing,
                 list);
}

static void forget_process(void *state, uint32_t pid)
{
    python_code_store_forget(((struct python *)state)->codes, pid);
}

static void sweep(void *state, int64_t now_ns)
{
    python_code_store_sweep(((struct python *)state)->codes, now_ns);
}

const struct runtime python_runtime = {
    .id = RUNTIME_PYTHON,
    .start = start,
    .stop = stop,
    .describe_file = describe_file,
    .receive = receive,
    .read_section = read_section,
    .step = step,
    .step_generated = step_generated,
    .splice = splice_frames,
    .forget_process = forget_process,
    .sweep = sweep,
};
