#include "tests/unit/client/answer-file.h"

enum function_field {
    FIELD_ID,
    FIELD_NAME,
    FIELD_MODULE,
    FIELD_SIGNATURE,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_ADDRESS,
    FIELD_COUNT,
};

struct reader {
    struct answer_file *file;
    struct profile *profile;
    GHashTable *locations; /* from a function's ID to its dictionary location */
};

static int64_t number(const char *text)
{
    return text ? g_ascii_strtoll(text, NULL, 0) : 0;
}

static gboolean append_repeats(const GMatchInfo *match, GString *result, void *)
{
    g_autofree char *text = g_match_info_fetch(match, 1);
    g_autofree char *count = g_match_info_fetch(match, 2);
    for (int64_t i = number(count); i > 0; i--)
        g_string_append(result, text);
    return FALSE;
}

static uint32_t add_function(struct reader *reader, const char *declaration)
{
    struct dictionary *dictionary = reader->profile->dictionary;
    g_auto(GStrv) given = g_strsplit(declaration, "|", FIELD_COUNT);
    const char *fields[FIELD_COUNT] = {[FIELD_MODULE] = "app"};
    for (size_t i = 0; given[i]; i++)
        fields[i] = g_strstrip(given[i]);
    bool is_script = g_strcmp0(fields[FIELD_MODULE], fields[FIELD_FILE]) == 0;
    struct module_entry module = {
        .kind = strcmp(fields[FIELD_MODULE], "[kernel]") == 0 ? MODULE_KERNEL
                : is_script                                   ? MODULE_SCRIPT
                                                              : MODULE_FILE,
        .path = dictionary_add_string(dictionary, fields[FIELD_MODULE]),
    };
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = dictionary_add_string(dictionary, fields[FIELD_NAME] ?: fields[FIELD_ID]),
        .signature = dictionary_add_string(dictionary, fields[FIELD_SIGNATURE]),
        .file = dictionary_add_string(dictionary, fields[FIELD_FILE]),
        .line = number(fields[FIELD_LINE]),
        .address = number(fields[FIELD_ADDRESS]),
    };
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    uint32_t location = dictionary_add_location(dictionary, function.module, frame.function);
    dictionary_name_location(dictionary, location, &frame, 1);
    g_hash_table_insert(reader->locations, g_strdup(fields[FIELD_ID]), GUINT_TO_POINTER(location));
    return location;
}

/* Reads "REASON", or "REASON COUNT SPAN" for a sum. */
static void describe_wait(struct sample *wait, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 3);
    enum wait_reason reason = 0;
    while (reason < WAIT_REASON_COUNT && strcmp(wait_reason_name(reason), words[0]) != 0)
        reason++;
    g_assert_cmpint(reason, <, WAIT_REASON_COUNT);
    wait->flags |= wait_flags(reason);
    if (!words[1])
        return;
    wait->flags |= SAMPLE_SUMMED;
    wait->count = number(words[1]);
    wait->span_ms = number(words[2]);
}

static void add_sample(struct reader *reader, const char *text)
{
    struct dictionary *dictionary = reader->profile->dictionary;
    g_auto(GStrv) words = g_strsplit_set(text, " /", 5);
    g_auto(GStrv) stack = g_strsplit(words[4], ";", -1);
    struct process_entry process = {
        .pid = number(words[2]),
        .name = dictionary_add_string(dictionary, stack[0]),
    };
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process),
        .tid = number(words[3]),
    };
    struct sample sample = {
        .time_ns = FIXTURE_START_NS + number(words[0]) * NS_PER_MS,
        .weight_ns = number(words[1]) * NS_PER_MS,
        .thread = dictionary_add_thread(dictionary, &thread),
        .count = strchr(words[1], '=') ? number(strchr(words[1], '=') + 1) : 0,
    };
    for (char **id = stack + 1; *id; id++) {
        uint32_t location = GPOINTER_TO_UINT(g_hash_table_lookup(reader->locations, *id));
        if (strcmp(*id, "[incomplete]") == 0)
            sample.flags |= SAMPLE_INCOMPLETE;
        else if (strcmp(*id, "[off-cpu]") == 0)
            sample.flags |= SAMPLE_OFF_CPU;
        else if (g_str_has_prefix(*id, "[off-cpu] "))
            describe_wait(&sample, strchr(*id, ' ') + 1);
        else
            sample.stack = dictionary_add_stack(dictionary, sample.stack,
                                                location ?: add_function(reader, *id));
    }
    g_array_append_val(reader->profile->batch->samples, sample);
}

static void add_thinned(struct fixture *fixture, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 3);
    struct event *event = fixture_add_event(fixture, EVENT_THINNED, NULL, number(words[0]));
    event->cause = THINNED_LEVEL;
    event->duration_ns = number(words[1]) * NS_PER_MS;
    event->value = number(words[2]) * NS_PER_MS;
}

static void question_free(void *data)
{
    struct question *question = data;
    g_free(question->text);
    g_ptr_array_unref(question->filters);
    g_string_free(question->answer, TRUE);
    g_free(question);
}

static void read_line(struct reader *reader, const char *line, guint line_number)
{
    struct answer_file *file = reader->file;
    struct question *question =
        file->questions->len ? file->questions->pdata[file->questions->len - 1] : NULL;
    const char *rest = strchrnul(line, ' ');
    rest += *rest == ' ';
    if (g_str_has_prefix(line, "length ")) {
        reader->profile->until_ns = FIXTURE_START_NS + number(rest) * NS_PER_MS;
    } else if (g_str_has_prefix(line, "function ")) {
        add_function(reader, rest);
    } else if (g_str_has_prefix(line, "sample ")) {
        add_sample(reader, rest);
    } else if (g_str_has_prefix(line, "samples ")) {
        for (int64_t i = number(rest); i > 0; i--)
            add_sample(reader, strchr(rest, ' ') + 1);
    } else if (g_str_has_prefix(line, "gap ")) {
        fixture_add_event(file->fixture, EVENT_GAP, NULL, number(rest))->duration_ns =
            number(strchr(rest, ' ')) * NS_PER_MS;
    } else if (g_str_has_prefix(line, "thinned ")) {
        add_thinned(file->fixture, rest);
    } else if (g_str_has_prefix(line, "made-with ")) {
        g_ptr_array_add(file->made_with, g_strdup(rest));
    } else if (g_str_has_prefix(line, "? ")) {
        struct question added = {g_strdup(rest), line_number,
                                 g_ptr_array_new_with_free_func(g_free), g_string_new(NULL)};
        g_ptr_array_add(file->questions, g_memdup2(&added, sizeof added));
    } else if (question && g_str_has_prefix(line, "with ")) {
        g_ptr_array_add(question->filters, g_strdup(rest));
    } else if (question && g_str_has_prefix(line, "  ")) {
        g_string_append_printf(question->answer, "%s\n", line + 2);
    } else if (*line && *line != '#') {
        g_error("line %u is not understood: %s", line_number, line);
    }
}

struct answer_file *answer_file_read(const char *path)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GRegex) repeat = g_regex_new("\\{([^{\\n]+?)\\*(\\d+)\\}", 0, 0, NULL);
    g_autofree char *expanded =
        g_regex_replace_eval(repeat, text, -1, 0, 0, append_repeats, NULL, NULL);

    struct answer_file *file = g_new(struct answer_file, 1);
    *file = (struct answer_file){fixture_new(), g_ptr_array_new_with_free_func(g_free),
                                 g_ptr_array_new_with_free_func(question_free)};
    file->fixture->profile->from_file = true;
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct reader reader = {file, file->fixture->profile, locations};
    g_auto(GStrv) lines = g_strsplit(expanded, "\n", -1);
    for (guint i = 0; lines[i]; i++)
        read_line(&reader, lines[i], i + 1);
    return file;
}

void answer_file_free(struct answer_file *file)
{
    fixture_free(file->fixture);
    g_ptr_array_unref(file->made_with);
    g_ptr_array_unref(file->questions);
    g_free(file);
}
