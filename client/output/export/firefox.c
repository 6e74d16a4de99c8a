/*
 * Writes the Firefox Profiler's processed format. The Firefox Profiler ("the viewer") upgrades
 * older versions of the format, so PROCESSED_VERSION need not be the latest. Stacks start with the
 * process, as in the call tree, and each sample's weight is in milliseconds.
 */
#include <inttypes.h>

#include "client/analysis/process-tree.h"
#include "client/model/view-samples.h"
#include "client/output/export/export.h"
#include "client/output/export/firefox-tables.h"
#include "client/output/export/numbering.h"
#include "client/present/view-description.h"
#include "common/clock.h"
#include "common/compare.h"

#define PROCESSED_VERSION 70
#define GECKO_VERSION 36 /* the raw Gecko format's version at PROCESSED_VERSION */
/*
 * The viewer selects samples by their start time, so a long wait is split into slices of
 * 1/WAIT_SLICES of the range. Slices get longer if there would be more than WAIT_SLICES_BUDGET of
 * them.
 */
#define WAIT_SLICES 1000
#define WAIT_SLICES_BUDGET 1000000
/* If the time between two samples is over this many times the length of a sample, the thread is
 * taken to have paused. A shorter time is only jitter. */
#define PAUSE_LENGTHS 3

struct point {
    int64_t time_ns;
    int64_t weight_ns;
    uint32_t stack; /* the view's stack id; 0 for the empty points of mark_pauses() */
    bool waits;
};

/* One thread in the viewer. The row whose `process` is NULL holds the events that belong to no
 * thread: losses, gaps, thinned periods and profctl's marks. */
struct thread_row {
    const struct process *process;
    uint64_t tid; /* the lookup key is `process` and `tid` */
    uint32_t name;
    int64_t named_ns;
    GArray *points;    /* struct point */
    GPtrArray *events; /* const struct event * */
};

/* The viewer merges processes or threads that have the same id, but the kernel reuses ids. So
 * write_id() adds a suffix to an id that an earlier process had. */
struct id_use {
    uint64_t id;
    const struct process *process; /* the lookup key is `id` and `process` */
    uint64_t earlier;              /* how many earlier processes had this id */
};

struct encoder {
    struct json_writer *json;
    const struct view *view;
    const struct dictionary *dictionary;
    const struct process_tree *process_tree;
    struct firefox_tables *tables;
    struct intern_table thread_rows;
    struct intern_table id_uses;
    GHashTable *id_counts;
};

static struct thread_row *thread_row_of(struct encoder *encoder, uint32_t thread, int64_t time_ns)
{
    const struct thread_entry *entry = dictionary_thread(encoder->dictionary, thread);
    struct thread_row key = {
        .process = thread ? process_tree_find(encoder->process_tree, entry->process) : NULL,
        .tid = entry->tid,
    };
    uint32_t id = numbering_add_row(&encoder->thread_rows, &key, offsetof(struct thread_row, name));
    struct thread_row *row = intern_table_entry(&encoder->thread_rows, id);
    if (!row->points) {
        row->points = g_array_new(FALSE, FALSE, sizeof(struct point));
        row->events = g_ptr_array_new();
    }
    if (time_ns >= row->named_ns) {
        row->name = entry->name;
        row->named_ns = time_ns;
    }
    return row;
}

static int64_t interval_ns(const struct view *view)
{
    uint32_t frequency_hz = view->profile->frequency_hz;
    return frequency_hz ? MAX(NS_PER_S / frequency_hz, 1) : NS_PER_MS;
}

static void collect_samples(struct encoder *encoder)
{
    const struct view *view = encoder->view;
    int64_t slice_ns = (view->range.until_ns - view->range.since_ns) / WAIT_SLICES;
    slice_ns = MAX(slice_ns, view->summary.off_cpu_ns / WAIT_SLICES_BUDGET);
    slice_ns = MAX(slice_ns, interval_ns(view));
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        struct sample sample = at.sample;
        GArray *points = thread_row_of(encoder, sample.thread, sample.time_ns)->points;
        struct point point = {sample.time_ns, 0, at.stack, sample.flags & SAMPLE_OFF_CPU};
        int64_t left_ns = sample.weight_ns;
        /* The slices of a sum are spread over the time that it covers. */
        double spacing = (double)sample_extent_ns(&sample) / (double)MAX(sample.weight_ns, 1);
        do {
            point.time_ns =
                sample.time_ns + (int64_t)((double)(sample.weight_ns - left_ns) * spacing);
            point.weight_ns = point.waits ? MIN(left_ns, slice_ns) : left_ns;
            g_array_append_val(points, point);
            left_ns -= point.weight_ns;
        } while (left_ns > 0);
    }
}

static enum firefox_category category_of(const struct event *event)
{
    switch (event->kind) {
    case EVENT_MARK:
        return FIREFOX_MARK;
    case EVENT_REGION:
        /* One that stands for many has no time of its own. */
        return event->value ? FIREFOX_OTHER : FIREFOX_REGION;
    case EVENT_THINNED:
        return event->cause == THINNED_LEVEL ? FIREFOX_MISSING : FIREFOX_OTHER;
    case EVENT_LOSS:
    case EVENT_GAP:
        return FIREFOX_MISSING;
    default:
        return FIREFOX_OTHER;
    }
}

static void collect_events(struct encoder *encoder)
{
    const GArray *events = encoder->view->profile->batch->events;
    for (guint i = 0; i < events->len; i++) {
        struct event *event = &g_array_index(events, struct event, i);
        if (category_of(event) != FIREFOX_OTHER && export_keeps_event(encoder->view, event))
            g_ptr_array_add(thread_row_of(encoder, event->thread, event->time_ns)->events, event);
    }
}

static int compare_points(const void *left, const void *right)
{
    return ORDER(((const struct point *)left)->time_ns, ((const struct point *)right)->time_ns);
}

/* The viewer stretches each sample up to its neighbours. This inserts empty samples at both ends of
 * each pause, so that the pause stays blank. */
static GArray *mark_pauses(GArray *points, int64_t interval_ns)
{
    g_array_sort(points, compare_points);
    GArray *bounded = g_array_sized_new(FALSE, FALSE, sizeof(struct point), points->len);
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        g_array_append_vals(bounded, point, 1);
        if (i + 1 == points->len)
            break;
        int64_t length_ns = MAX(point->weight_ns, interval_ns);
        if ((point[1].time_ns - point->time_ns) / PAUSE_LENGTHS <= length_ns)
            continue;
        struct point edges[] = {{.time_ns = point->time_ns + length_ns},
                                {.time_ns = point[1].time_ns - length_ns}};
        g_array_append_vals(bounded, edges, G_N_ELEMENTS(edges));
    }
    return bounded;
}

/* Uses integer arithmetic, so that the value is exact and does not depend on the locale. */
static void write_ms(struct json_writer *json, const char *key, int64_t ns)
{
    json_write_printf(json, key, "%s%" PRId64 ".%06" PRId64, ns < 0 ? "-" : "", ABS(ns / NS_PER_MS),
                      ABS(ns % NS_PER_MS));
}

static void write_time(const struct encoder *encoder, const char *key, int64_t time_ns)
{
    write_ms(encoder->json, key, time_ns - encoder->view->range.since_ns);
}

static void write_samples(struct encoder *encoder, struct thread_row *row)
{
    struct json_writer *json = encoder->json;
    g_autoptr(GArray) array = mark_pauses(row->points, interval_ns(encoder->view));
    const struct point *points = (const struct point *)array->data;
    json_begin_object(json, "samples");
    json_write_uint(json, "length", array->len);
    json_write_string(json, "weightType", "tracing-ms");
    json_begin_array(json, "stack");
    for (guint i = 0; i < array->len; i++) {
        if (points[i].stack)
            json_write_uint(json, NULL, firefox_tables_add_stack(encoder->tables, points[i].stack));
        else
            json_write_null(json, NULL);
    }
    json_end_array(json);
    json_begin_array(json, "time");
    for (guint i = 0; i < array->len; i++)
        write_time(encoder, NULL, points[i].time_ns);
    json_end_array(json);
    json_begin_array(json, "weight");
    for (guint i = 0; i < array->len; i++)
        write_ms(json, NULL, points[i].weight_ns);
    json_end_array(json);
    json_begin_array(json, "threadCPUDelta");
    for (guint i = 0; i < array->len; i++)
        json_write_int(json, NULL, points[i].waits ? 0 : points[i].weight_ns);
    json_end_array(json);
    json_end_object(json);
}

static const char *marker_name(const struct encoder *encoder, const struct event *event)
{
    if (event->kind == EVENT_GAP)
        return "Not recorded";
    if (event->kind == EVENT_THINNED)
        return "Thinned";
    return event->kind == EVENT_LOSS ? "Lost" : dictionary_string(encoder->dictionary, event->name);
}

static void write_marker_data(const struct encoder *encoder, const struct event *event)
{
    g_autofree char *loss = NULL;
    if (event->kind == EVENT_LOSS)
        loss = g_strdup_printf("%" PRIu64 " lost: %s", event->value, loss_cause_name(event->cause));
    struct json_writer *json = encoder->json;
    json_begin_object(json, NULL);
    json_write_string(json, "type", "Text");
    json_write_string(json, "name", loss ?: marker_name(encoder, event));
    json_end_object(json);
}

static void write_markers(struct encoder *encoder, const struct thread_row *row)
{
    struct json_writer *json = encoder->json;
    const struct event *const *events = (const struct event *const *)row->events->pdata;
    guint count = row->events->len;
    json_begin_object(json, "markers");
    json_write_uint(json, "length", count);
    json_begin_array(json, "name");
    for (guint i = 0; i < count; i++)
        json_write_uint(json, NULL,
                        firefox_tables_add_text(encoder->tables, marker_name(encoder, events[i])));
    json_end_array(json);
    json_begin_array(json, "startTime");
    for (guint i = 0; i < count; i++)
        write_time(encoder, NULL, events[i]->time_ns);
    json_end_array(json);
    json_begin_array(json, "endTime");
    for (guint i = 0; i < count; i++)
        write_time(encoder, NULL, events[i]->time_ns + events[i]->duration_ns);
    json_end_array(json);
    json_begin_array(json, "phase"); /* 0 is an instant, 1 an interval */
    for (guint i = 0; i < count; i++)
        json_write_uint(json, NULL, events[i]->kind != EVENT_MARK);
    json_end_array(json);
    json_begin_array(json, "category");
    for (guint i = 0; i < count; i++)
        json_write_uint(json, NULL, category_of(events[i]));
    json_end_array(json);
    json_begin_array(json, "data");
    for (guint i = 0; i < count; i++)
        write_marker_data(encoder, events[i]);
    json_end_array(json);
    json_end_object(json);
}

/* Writes "4711" for the first process that had the id, "4711.1" for the next, and so on. */
static void write_id(struct encoder *encoder, const char *key, uint32_t id,
                     const struct process *process)
{
    void *counted = GUINT_TO_POINTER(id);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->id_counts, counted));
    struct id_use use = {id, process, count};
    uint32_t row = numbering_add_row(&encoder->id_uses, &use, offsetof(struct id_use, earlier));
    use = *(const struct id_use *)intern_table_entry(&encoder->id_uses, row);
    if (use.earlier == count)
        g_hash_table_insert(encoder->id_counts, counted, GUINT_TO_POINTER(count + 1));
    if (use.earlier)
        json_write_printf(encoder->json, key, "\"%" PRIu32 ".%" PRIu64 "\"", id, use.earlier);
    else
        json_write_printf(encoder->json, key, "\"%" PRIu32 "\"", id);
}

/* A pool has no ids, and one row for all of its threads. */
static void write_identity(struct encoder *encoder, const struct thread_row *row,
                           const struct process *process)
{
    struct json_writer *json = encoder->json;
    bool is_pool = process->is_pool;
    json_write_string(json, "name",
                      row->process && !is_pool ? dictionary_string(encoder->dictionary, row->name)
                                               : process->name);
    g_autofree char *name =
        g_strdup_printf("%s%s%s%s", process->label, is_pool ? " [pooled]" : "",
                        process->container ? " in " : "", process->container ?: "");
    json_write_string(json, "processName", name);
    if (is_pool) {
        json_write_printf(json, "pid", "\"pool %" PRIu32 "\"", process->first_entry);
        json_write_printf(json, "tid", "\"pool %" PRIu32 "\"", process->first_entry);
    } else {
        write_id(encoder, "pid", process->pid, row->process);
        write_id(encoder, "tid", row->tid, row->process);
    }
}

static void write_thread(struct encoder *encoder, struct thread_row *row)
{
    struct json_writer *json = encoder->json;
    const struct process machine = {.name = "Whole machine", .label = "Whole machine"};
    const struct process *process = row->process ?: &machine;
    json_new_line(json);
    json_begin_object(json, NULL);
    write_identity(encoder, row, process);
    json_write_bool(json, "isMainThread", row->tid == process->pid);
    json_write_bool(json, "showMarkersInTimeline", row->events->len > 0);
    json_write_string(json, "processType", "default");
    json_write_raw(json, "pausedRanges", "[]");

    struct range range = encoder->view->range;
    write_time(encoder, "processStartupTime", MAX(process->start_ns, range.since_ns));
    write_time(encoder, "registerTime", MAX(process->start_ns, range.since_ns));
    if (process->end_ns && process->end_ns <= range.until_ns)
        write_time(encoder, "processShutdownTime", process->end_ns);
    else
        json_write_null(json, "processShutdownTime");
    json_write_null(json, "unregisterTime");
    write_samples(encoder, row);
    write_markers(encoder, row);
    json_end_object(json);
}

static void write_categories(struct json_writer *json)
{
    /* The viewer uses the grey category as its default. */
    static const char *const categories[FIREFOX_CATEGORY_COUNT][2] = {
        [FIREFOX_OTHER] = {"Other", "grey"},     [FIREFOX_USER] = {"User", "yellow"},
        [FIREFOX_KERNEL] = {"Kernel", "orange"}, [FIREFOX_WAITING] = {"Waiting", "lightblue"},
        [FIREFOX_MARK] = {"Mark", "purple"},     [FIREFOX_REGION] = {"Region", "green"},
        [FIREFOX_MISSING] = {"Missing", "red"},
    };
    json_begin_array(json, "categories");
    for (size_t i = 0; i < FIREFOX_CATEGORY_COUNT; i++) {
        json_begin_object(json, NULL);
        json_write_string(json, "name", categories[i][0]);
        json_write_string(json, "color", categories[i][1]);
        json_write_raw(json, "subcategories", "[\"Other\"]");
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_caveats(const struct encoder *encoder)
{
    g_auto(GStrv) caveats = view_description_notes(encoder->view);
    if (!*caveats)
        return;
    struct json_writer *json = encoder->json;
    json_begin_array(json, "extra");
    json_begin_object(json, NULL);
    json_write_string(json, "label", "What is missing");
    json_begin_array(json, "entries");
    for (size_t i = 0; caveats[i]; i++) {
        json_begin_object(json, NULL);
        json_write_printf(json, "label", "\"Note %zu\"", i + 1);
        json_write_string(json, "format", "string");
        json_write_string(json, "value", caveats[i]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static void write_meta(const struct encoder *encoder)
{
    static const char constant_members[] =
        "\"product\":\"profd\",\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
        "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
        "\"sourceCodeIsNotOnSearchfox\":true,"
        "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},"
        "\"markerSchema\":[{\"name\":\"Text\",\"chartLabel\":\"{marker.data.name}\","
        "\"tableLabel\":\"{marker.data.name}\","
        "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
        "\"fields\":[{\"key\":\"name\",\"label\":\"Name\",\"format\":\"string\"}]}]";
    struct json_writer *json = encoder->json;
    const struct view *view = encoder->view;
    json_begin_object(json, "meta");
    json_write_int(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_write_int(json, "version", GECKO_VERSION);
    write_ms(json, "interval", interval_ns(view));
    write_ms(json, "startTime", view->range.since_ns);
    json_write_int(json, "profilingStartTime", 0);
    write_time(encoder, "profilingEndTime", MAX(view->range.until_ns, view->range.since_ns));
    json_write_raw(json, NULL, constant_members);
    write_categories(json);
    write_caveats(encoder);
    json_end_object(json);
}

void export_firefox(FILE *file, const struct view *view)
{
    scoped(process_tree) process_tree = process_tree_new(view);
    scoped(firefox_tables) tables = firefox_tables_new(view);
    g_autoptr(GHashTable) id_counts = g_hash_table_new(NULL, NULL);
    struct json_writer *json = &(struct json_writer){.file = file};
    struct encoder encoder = {
        json, view, view->profile->dictionary, process_tree, tables, .id_counts = id_counts,
    };
    intern_table_init(&encoder.thread_rows, sizeof(struct thread_row));
    intern_table_init(&encoder.id_uses, sizeof(struct id_use));
    collect_samples(&encoder);
    collect_events(&encoder);
    if (!encoder.thread_rows.count) /* the viewer refuses a profile with no thread */
        thread_row_of(&encoder, 0, 0);

    json_begin_object(json, NULL);
    write_meta(&encoder);
    json_begin_array(json, "threads");
    for (uint32_t id = 1; id <= encoder.thread_rows.count; id++) {
        struct thread_row *row = intern_table_entry(&encoder.thread_rows, id);
        write_thread(&encoder, row);
        g_array_unref(row->points);
        g_ptr_array_unref(row->events);
    }
    json_end_array(json);
    json_new_line(json);
    firefox_tables_write(tables, json);
    json_end_object(json);
    fputc('\n', file);
    intern_table_clear(&encoder.thread_rows);
    intern_table_clear(&encoder.id_uses);
}
