#include "tests/unit/client/profile-fixture.h"

#include "client/model/time-range.h"
#include "client/output/export/export.h"

struct fixture *fixture_new(void)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    fixture->filters = filters_new();
    fixture->profile = profile_new();
    fixture->profile->since_ns = FIXTURE_START_NS;
    fixture->profile->until_ns = FIXTURE_START_NS + 10 * NS_PER_S;
    fixture->profile->ended = true;
    return fixture;
}

void fixture_free(struct fixture *fixture)
{
    view_free(fixture->view);
    filters_free(fixture->filters);
    profile_free(fixture->profile);
    g_free(fixture);
}

uint32_t fixture_process(struct fixture *fixture, const char *name, uint32_t parent)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry process = {.name = dictionary_add_string(dictionary, name)};
    process.pid = process.name;
    process.parent = parent;
    return dictionary_add_process(dictionary, &process);
}

/* Returns the number in the field at `index`, or 0 if there are fewer fields. */
static uint64_t number_at(char **fields, guint index)
{
    return index < g_strv_length(fields) ? g_ascii_strtoull(fields[index], NULL, 0) : 0;
}

static enum language language_of(const char *path)
{
    if (strstr(path, ".js") || strstr(path, "node") || strstr(path, "javascript"))
        return LANGUAGE_JAVASCRIPT;
    return strstr(path, "java") || strstr(path, "jvm") ? LANGUAGE_JAVA : LANGUAGE_PYTHON;
}

static struct source_frame add_script_frame(struct dictionary *dictionary, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "@script:", 2);
    g_auto(GStrv) fields = g_strsplit(parts[1], ",", -1);
    bool is_marker = fields[0][0] == '[';
    struct module_entry module = {
        .file_id = is_marker ? FILE_ID_PLACEHOLDER : number_at(fields, 4),
        .kind = MODULE_SCRIPT,
        .path = dictionary_add_string(dictionary, fields[0]),
        .owner_uid = number_at(fields, 5),
        .language = language_of(fields[0]),
    };
    const char *signature = module.language == LANGUAGE_JAVA ? strchr(parts[0], '(') : NULL;
    g_autofree char *name = g_strndup(parts[0], strlen(parts[0]) - strlen(signature ?: ""));
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = dictionary_add_string(dictionary, name),
        .signature = dictionary_add_string(dictionary, signature),
        .file = is_marker ? 0 : module.path,
        .line = number_at(fields, 1),
        .debug_info = DEBUG_INFO_PRESENT,
        .line_count = number_at(fields, 2),
    };
    return (struct source_frame){dictionary_add_function(dictionary, &function), function.file,
                                 number_at(fields, 3)};
}

static uint32_t add_script_location(struct dictionary *dictionary, const char *text)
{
    g_auto(GStrv) texts = g_strsplit(text, "|", 4);
    struct source_frame frames[4] = {0};
    size_t count = 0;
    for (; texts[count]; count++)
        frames[count] = add_script_frame(dictionary, texts[count]);
    uint32_t module = dictionary_function(dictionary, frames->function)->module;
    uint32_t location =
        dictionary_add_location(dictionary, module, dictionary_add_string(dictionary, text));
    dictionary_name_location(dictionary, location, frames, count);
    return location;
}

static uint32_t add_native_module(struct dictionary *dictionary, const char *text)
{
    bool is_generated = g_str_has_prefix(text, "generated:");
    bool is_runtime = is_generated || g_str_has_prefix(text, "runtime:");
    g_auto(GStrv) fields =
        g_strsplit(is_runtime ? strchr(text, ':') + 1 : text, ",", 1 + is_runtime);
    struct module_entry module = {
        .kind = is_generated                    ? MODULE_ANONYMOUS
                : g_str_equal(text, "[kernel]") ? MODULE_KERNEL
                                                : MODULE_FILE,
        .path = dictionary_add_string(dictionary, fields[0]),
        .language =
            is_runtime && !strstr(text, "[anonymous]") ? language_of(fields[0]) : LANGUAGE_NONE,
        .unread_reason = dictionary_add_string(dictionary, fields[0] ? fields[1] : NULL),
    };
    return dictionary_add_module(dictionary, &module);
}

static uint32_t add_location(struct dictionary *dictionary, const char *text)
{
    if (strstr(text, "@script:"))
        return add_script_location(dictionary, text);
    g_auto(GStrv) parts = g_strsplit(text, "@", 2);
    uint32_t module_id = add_native_module(dictionary, parts[1] ?: "/opt/app");
    uint32_t location =
        dictionary_add_location(dictionary, module_id, dictionary_add_string(dictionary, text));

    if (!*parts[0])
        return location;
    g_auto(GStrv) names = g_strsplit(parts[0], "+", 4);
    struct source_frame frames[4] = {0};
    size_t count = 0;
    for (; names[count]; count++) {
        struct function_entry function = {
            .module = module_id,
            .name = dictionary_add_string(dictionary, names[count]),
        };
        frames[count].function = dictionary_add_function(dictionary, &function);
    }
    dictionary_name_location(dictionary, location, frames, count);
    return location;
}

struct sample *fixture_add(struct fixture *fixture, const char *stack, int64_t weight_ms)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    g_auto(GStrv) elements = g_strsplit(stack, ";", -1);
    struct thread_entry thread = {.process = fixture_process(fixture, elements[0], 0), .tid = 1};
    struct sample sample = {
        .time_ns = FIXTURE_START_NS,
        .weight_ns = weight_ms * NS_PER_MS,
        .thread = dictionary_add_thread(dictionary, &thread),
    };
    for (char **element = elements + 1; *element; element++)
        sample.stack =
            dictionary_add_stack(dictionary, sample.stack, add_location(dictionary, *element));
    GArray *samples = g_array_append_val(fixture->profile->batch->samples, sample);
    return &g_array_index(samples, struct sample, samples->len - 1);
}

struct event *fixture_add_event(struct fixture *fixture, enum event_kind kind, const char *name,
                                int64_t at_ms)
{
    struct event event = {
        .time_ns = FIXTURE_START_NS + at_ms * NS_PER_MS,
        .kind = kind,
        .name = dictionary_add_string(fixture->profile->dictionary, name),
    };
    GArray *events = g_array_append_val(fixture->profile->batch->events, event);
    return &g_array_index(events, struct event, events->len - 1);
}

const struct view *fixture_view(struct fixture *fixture)
{
    const struct profile *profile = fixture->profile;
    struct range range = {profile->since_ns, profile->until_ns};
    g_assert_true(time_range_resolve(fixture->filters, range, profile, &range, NULL));
    view_free(fixture->view);
    fixture->view = view_new(profile, fixture->filters, range, NULL);
    g_assert_nonnull(fixture->view);
    return fixture->view;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *fixture_folded(const struct view *view)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    export_folded(file, view);
    fclose(file);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strjoinv("\n", lines);
}
