#include "tests/unit/history/fixture.h"

#include <glib/gstdio.h>

#define FUNCTION_COUNT 50

static void set_up(struct fixture *fixture, const void *test G_GNUC_UNUSED)
{
    fixture->directory = g_dir_make_tmp("profd-store-XXXXXX", NULL);
    fixture->options = (struct store_options){
        .directory = fixture->directory,
        .retention_ns = 24 * HOUR_NS,
        .max_bytes = 1u << 30,
        .cpu_count = 1,
        .frequency_hz = SAMPLES_PER_SECOND,
    };
    fixture->dictionary = dictionary_new();
    fixture->batch = batch_new();
    fixture->start_ns = (clock_unix_ns() / HOUR_NS - 10) * HOUR_NS - clock_epoch_ns();
}

static void run(struct fixture *fixture, const void *test)
{
    ((void (*)(struct fixture *))test)(fixture);
}

static void tear_down(struct fixture *fixture, const void *test G_GNUC_UNUSED)
{
    fixture_close(fixture);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, "");
    for (guint i = 0; i < paths->len; i++)
        g_remove(paths->pdata[i]);
    g_assert_no_errno(g_rmdir(fixture->directory));
    g_free(fixture->directory);
    dictionary_free(fixture->dictionary);
    batch_free(fixture->batch);
}

void fixture_add_test(const char *path, void (*test)(struct fixture *fixture))
{
    g_test_add(path, struct fixture, (const void *)test, set_up, run, tear_down);
}

void fixture_open(struct fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(sd_event_new(&fixture->loop), >=, 0);
    fixture->pool = blocking_pool_new(fixture->loop, NULL);
    fixture->store = store_open(fixture->pool, &fixture->options, &error);
    g_assert_no_error(error);
}

void fixture_close(struct fixture *fixture)
{
    g_clear_pointer(&fixture->store, store_free);
    g_clear_pointer(&fixture->pool, blocking_pool_free);
    fixture->loop = sd_event_unref(fixture->loop);
}

void fixture_name_locations(struct fixture *fixture)
{
    struct dictionary *dictionary = fixture->dictionary;
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_LOCATION); id++) {
        g_autofree char *name = g_strdup_printf("work%u", id % FUNCTION_COUNT);
        struct function_entry function = {.name = dictionary_add_string(dictionary, name)};
        struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
        dictionary_name_location(dictionary, id, &frame, 1);
    }
}

static void append_second(struct fixture *fixture)
{
    fixture->second++;
    store_append(fixture->store, fixture->dictionary, fixture->batch,
                 fixture->start_ns + fixture->second * NS_PER_S);
    if (!fixture->skips_waiting)
        store_wait(fixture->store);
    batch_clear(fixture->batch);
}

static void add_samples(struct fixture *fixture)
{
    struct dictionary *dictionary = fixture->dictionary;
    struct process_entry process = {.pid = 7, .name = dictionary_add_string(dictionary, "busy")};
    struct thread_entry thread = {dictionary_add_process(dictionary, &process), .tid = 7};
    struct module_entry module = {.kind = MODULE_FILE, .path = process.name};
    g_autoptr(GRand) random = g_rand_new_with_seed(fixture->second);
    for (int i = 0; i < SAMPLES_PER_SECOND; i++) {
        uint32_t location =
            dictionary_add_location(dictionary, dictionary_add_module(dictionary, &module),
                                    g_rand_int_range(random, 0, FUNCTION_COUNT));
        /* The jitter keeps samples from compressing to nothing. */
        struct sample sample = {
            .time_ns = fixture->start_ns + fixture->second * NS_PER_S + i * WEIGHT_NS +
                       (i ? g_rand_int_range(random, 0, WEIGHT_NS) : 0),
            .weight_ns = WEIGHT_NS,
            .thread = dictionary_add_thread(dictionary, &thread),
            .stack = dictionary_add_stack(dictionary, 0, location),
        };
        g_array_append_val(fixture->batch->samples, sample);
    }
}

void fixture_record(struct fixture *fixture, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        add_samples(fixture);
        if (!fixture->names_are_late)
            fixture_name_locations(fixture);
        append_second(fixture);
    }
}

void fixture_idle(struct fixture *fixture, int seconds)
{
    for (int i = 0; i < seconds; i++)
        append_second(fixture);
}

void fixture_end_segment(struct fixture *fixture)
{
    store_end_segment(fixture->store, fixture->dictionary);
    if (!fixture->skips_waiting)
        store_wait(fixture->store);
    dictionary_free(fixture->dictionary);
    fixture->dictionary = dictionary_new();
}

void fixture_record_minutes(struct fixture *fixture, int minutes)
{
    fixture_open(fixture);
    for (int i = 0; i < minutes; i++) {
        fixture_record(fixture, 60);
        fixture_end_segment(fixture);
    }
    fixture_close(fixture);
}

int64_t fixture_unix_ns(const struct fixture *fixture, int64_t second)
{
    return clock_epoch_ns() + fixture->start_ns + second * NS_PER_S;
}

static bool is_named(const struct dictionary *dictionary, uint32_t stack)
{
    size_t count;
    const struct source_frame *frames =
        dictionary_frames(dictionary, dictionary_stack(dictionary, stack)->location, &count);
    uint32_t name = count ? dictionary_function(dictionary, frames->function)->name : 0;
    return g_str_has_prefix(dictionary_string(dictionary, name), "work");
}

static void add_events(struct answer *answer, const GArray *events)
{
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        answer->events[event->kind]++;
        if (event->kind == EVENT_TOTAL)
            answer->total_ns += (int64_t)event->value;
        answer->total_stolen_us += event->stolen_us;
        if (event->kind == EVENT_GAP)
            answer->gap_ns[event->cause] += event->duration_ns;
    }
}

struct history_cursor *fixture_cursor(struct fixture *fixture, int64_t since_ns, int64_t until_ns,
                                      bool outline)
{
    unsigned samples = CONTENT_BIT(CONTENT_CPU) | CONTENT_BIT(CONTENT_WAITS);
    struct question question = fixture->question;
    question.range = (struct stretch){since_ns, until_ns ?: INT64_MAX / 2};
    question.contents = question.contents ?: ~(outline ? samples : CONTENT_BIT(CONTENT_TOTALS));
    return history_cursor_new(archive_index(store_wait(fixture->store)), &question, NULL);
}

struct answer fixture_drain(struct history_cursor *cursor)
{
    struct answer answer = {0};
    g_autoptr(GArray) nameless = g_array_new(FALSE, FALSE, sizeof(struct sample));
    for (struct history_part *part; (part = history_cursor_next(cursor));) {
        const GArray *samples = part->batch->samples;
        if (part->new_dictionary)
            g_array_set_size(nameless, 0);
        answer.file_bytes = part->total_bytes;
        answer.samples += samples->len;
        for (guint i = 0; i < samples->len; i++)
            answer.sample_ns += g_array_index(samples, struct sample, i).weight_ns;
        add_events(&answer, part->batch->events);

        g_array_append_vals(nameless, samples->data, samples->len);
        for (guint i = nameless->len; i-- > 0;) {
            if (is_named(part->dictionary, g_array_index(nameless, struct sample, i).stack)) {
                g_array_remove_index_fast(nameless, i);
                answer.named++;
            }
        }
    }
    return answer;
}

struct answer fixture_ask(struct fixture *fixture, int64_t since_s, int64_t until_s, bool outline)
{
    scoped(history_cursor) cursor = fixture_cursor(fixture, fixture_unix_ns(fixture, since_s),
                                                   fixture_unix_ns(fixture, until_s), outline);
    return fixture_drain(cursor);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *fixture_files(const struct fixture *fixture, const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) directory = g_dir_open(fixture->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(fixture->directory, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

int64_t fixture_file_bytes(const char *path)
{
    GStatBuf status;
    g_assert_no_errno(g_stat(path, &status));
    return status.st_size;
}
