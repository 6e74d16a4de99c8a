/* Times in the page are relative to the start of the view's range, because a JavaScript number
 * cannot hold Unix time in nanoseconds exactly. */
#include "client/output/html/report.h"

#include <inttypes.h>
#include <time.h>

#include "client/analysis/track-plan.h"
#include "client/model/process-lives.h"
#include "client/model/view-samples.h"
#include "client/output/html/call-sites.h"
#include "client/output/html/groupings.h"
#include "client/output/html/page.h"
#include "client/output/html/source-rows.h"
#include "client/output/html/wait-columns.h"
#include "common/clock.h"

/* As in page/thinning.js, and in thread_key(). */
#define FIRST_POOL_ID (UINT64_C(1) << 32)

struct report {
    FILE *file;
    const struct view *view;
    const struct dictionary *dictionary;
    const struct timeline *timeline;
    int64_t since_ns;
    uint32_t *thread_indexes;    /* maps a dictionary thread id to 1 + its index in `threads` */
    GArray *threads;             /* uint32_t: the dictionary's thread ids */
    GHashTable *process_indexes; /* maps a struct process to 1 + its index in `processes` */
    GPtrArray *processes;
    struct json_writer json;
};

static uint32_t process_index(struct report *report, const struct process *process)
{
    if (!g_hash_table_contains(report->process_indexes, process)) {
        g_ptr_array_add(report->processes, (void *)process);
        g_hash_table_insert(report->process_indexes, (void *)process,
                            GUINT_TO_POINTER(report->processes->len));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(report->process_indexes, process)) - 1;
}

static const struct process *find_process(const struct report *report, uint32_t entry)
{
    return process_tree_find(report->timeline->process_tree, entry);
}

static uint32_t thread_index(struct report *report, uint32_t thread)
{
    if (!report->thread_indexes[thread])
        report->thread_indexes[thread] = g_array_append_val(report->threads, thread)->len;
    return report->thread_indexes[thread] - 1;
}

/* Paths are written depth first, so that the page can find a path's parent from the depths, and a
 * path's descendants are contiguous. */
static void write_paths(const struct report *report)
{
    const struct view *view = report->view;
    g_autofree uint32_t *indexes = g_new0(uint32_t, (size_t)view_path_count(view) + 1);
    struct column functions = {0};
    struct column depths = {0};
    column_add(&functions, 0);
    column_add(&depths, 0);
    int64_t depth = 0;
    for (struct path_visit visit = {0}; view_visit_next(view, &visit);) {
        depth += visit.leaving ? -1 : 1;
        if (visit.leaving)
            continue;
        indexes[visit.path] = depths.count;
        column_add(&functions, view_path(view, visit.path)->function);
        column_add(&depths, depth);
    }
    column_write(&functions, report->file, "path-function");
    column_write(&depths, report->file, "path-depth");

    struct column paths = {0};
    column_add(&paths, 0);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        column_add(&paths, indexes[view_stack(view, id)->path]);
    column_write(&paths, report->file, "stack-path");
}

static void write_samples(struct report *report)
{
    struct column times = {0};
    struct column weights = {0};
    struct column stacks = {0};
    struct column threads = {0};
    for (struct sample_cursor at = {0}; view_next_sample(report->view, &at);) {
        struct sample sample = wait_columns_sample(report->view, &at);
        column_add(&times, sample.time_ns - report->since_ns);
        column_add(&weights, sample.weight_ns);
        column_add(&stacks, at.stack);
        column_add(&threads, thread_index(report, at.sample.thread));
    }
    column_write(&times, report->file, "sample-time");
    column_write(&weights, report->file, "sample-weight");
    column_write(&stacks, report->file, "sample-stack");
    column_write(&threads, report->file, "sample-thread");
}

/* Opens an object on a new line, and writes its name. Returns the report's writer. */
static struct json_writer *begin_element(struct report *report, const char *name)
{
    struct json_writer *json = &report->json;
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "name", name);
    return json;
}

/* Leaves the object open. `process` may be NULL, and `thread`, a dictionary id, may be 0. */
static void begin_event(struct report *report, const char *kind, const char *name,
                        struct range range, const struct process *process, uint32_t thread)
{
    struct json_writer *json = begin_element(report, name);
    json_write_string(json, "kind", kind);
    json_write_int(json, "since", range.since_ns - report->since_ns);
    json_write_int(json, "until", range.until_ns - report->since_ns);
    if (process)
        json_write_uint(json, "process", process_index(report, process));
    if (thread)
        json_write_uint(json, "thread", thread_index(report, thread));
}

static void write_event(struct report *report, const char *kind, const char *name,
                        struct range range, const struct process *process, uint32_t thread)
{
    begin_event(report, kind, name, range, process, thread);
    json_end_object(&report->json);
}

static struct range span_of(const struct event *event)
{
    return (struct range){event->time_ns, event->time_ns + event->duration_ns};
}

/* Writes either the actual regions, or those that stand for many. */
static void write_regions(struct report *report, bool merged)
{
    const struct view *view = report->view;
    const GArray *events = view->profile->batch->events;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if ((event->value != 0) != merged ||
            !region_is_named(view->filters, report->dictionary, event) ||
            !event_touches(event, view->range) || !view_selects_thread(view, event->thread))
            continue;
        const struct thread_entry *thread = dictionary_thread(report->dictionary, event->thread);
        begin_event(report, "region", dictionary_string(report->dictionary, event->name),
                    span_of(event), find_process(report, thread->process), event->thread);
        if (merged)
            json_write_uint(&report->json, "count", event->value);
        json_end_object(&report->json);
    }
}

static void write_loads(struct report *report, const struct process *process)
{
    for (guint i = 0; process->is_chosen && i < process->libraries->len; i++) {
        const struct process_library *library =
            &g_array_index(process->libraries, struct process_library, i);
        if (library->is_late && library->loaded_ns >= report->since_ns &&
            library->loaded_ns < report->view->range.until_ns)
            write_event(report, "load", library->path,
                        (struct range){library->loaded_ns, library->loaded_ns}, process, 0);
    }
}

static void write_events(struct report *report)
{
    const struct timeline *timeline = report->timeline;
    json_begin_array(&report->json, "events");
    for (guint i = 0; i < timeline->marks->len; i++) {
        const struct timeline_mark *mark = &g_array_index(timeline->marks, struct timeline_mark, i);
        write_event(report, "mark", mark->name, (struct range){mark->time_ns, mark->time_ns},
                    mark->process_entry ? find_process(report, mark->process_entry) : NULL,
                    mark->thread_entry);
    }
    /* The page spans the whole view, but the timeline omits the time before history began. Show
     * that time as a gap. */
    if (timeline->range.since_ns > report->since_ns)
        write_event(report, "gap", "no data",
                    (struct range){report->since_ns, timeline->range.since_ns}, NULL, 0);
    for (guint i = 0; i < timeline->gaps->len; i++)
        write_event(report, "gap", "no data",
                    span_of(&g_array_index(timeline->gaps, struct event, i)), NULL, 0);
    for (guint i = 0; i < timeline->losses->len; i++) {
        const struct event *loss = &g_array_index(timeline->losses, struct event, i);
        g_autofree char *name =
            g_strdup_printf("%" PRIu64 " lost (%s)", loss->value, loss_cause_name(loss->cause));
        write_event(report, "loss", name, span_of(loss), NULL, 0);
    }
    for (guint i = 0; i < timeline->process_tree->listed->len; i++)
        write_loads(report, timeline->process_tree->listed->pdata[i]);
    write_regions(report, false);
    json_end_array(&report->json);
    json_begin_array(&report->json, "mergedRegions");
    write_regions(report, true);
    json_end_array(&report->json);
}

static void write_thinned(struct report *report)
{
    struct json_writer *json = &report->json;
    const GArray *periods = report->timeline->thinned;
    json_begin_array(json, "thinned");
    for (guint i = 0; i < periods->len; i++) {
        const struct thinned_period *period = &g_array_index(periods, struct thinned_period, i);
        json_begin_object(json, NULL);
        json_write_int(json, "since", period->range.since_ns - report->since_ns);
        json_write_int(json, "until", period->range.until_ns - report->since_ns);
        json_write_int(json, "cell", period->cell_ns);
        json_write_int(json, "phase", period->range.since_ns % period->cell_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_process(struct report *report, const struct process *process)
{
    struct json_writer *json = begin_element(report, process->name);
    if (strcmp(process->label, process->name) != 0)
        json_write_string(json, "label", process->label);
    if (process->container)
        json_write_string(json, "container", process->container);
    json_write_uint(json, "pid",
                    process->is_pool ? FIRST_POOL_ID + process->first_entry : process->pid);
    json_write_uint(json, "depth", process->depth);
    if (process->start_ns)
        json_write_int(json, "start", process->start_ns - report->since_ns);
    if (process->end_ns)
        json_write_int(json, "end", process->end_ns - report->since_ns);
    json_end_object(json);
}

static void write_processes(struct report *report)
{
    const struct process_tree *process_tree = report->timeline->process_tree;
    int64_t brief_ns = report->timeline->brief_ns;
    scoped(track_plan) by_process =
        track_plan_new(report->view, process_tree, TRACK_PROCESS, brief_ns);
    scoped(track_plan) by_thread =
        track_plan_new(report->view, process_tree, TRACK_THREAD, brief_ns);
    json_begin_array(&report->json, "threads");
    for (guint i = 0; i < report->threads->len; i++) {
        uint32_t id = g_array_index(report->threads, uint32_t, i);
        const struct thread_entry *thread = dictionary_thread(report->dictionary, id);
        struct json_writer *json =
            begin_element(report, dictionary_string(report->dictionary, thread->name));
        const struct process *process = find_process(report, thread->process);
        json_write_uint(json, "tid", thread_key(report->dictionary, id));
        json_write_uint(json, "process", process_index(report, process));
        json_begin_array(json, "tracks");
        json_write_uint(json, NULL, by_process->track_of_thread[id]);
        json_write_uint(json, NULL, by_thread->track_of_thread[id]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(&report->json);

    json_begin_array(&report->json, "processes");
    for (guint i = 0; i < report->processes->len; i++)
        write_process(report, report->processes->pdata[i]);
    json_end_array(&report->json);
}

static void write_filter(const char *key, const char *value, void *data)
{
    struct report *report = data;
    if (strcmp(key, pattern_effect_name(PATTERN_HIGHLIGHT)) == 0)
        return;
    struct json_writer *json = begin_element(report, key);
    json_write_string(json, "value", value ?: "true");
    json_end_object(json);
}

/* Highlights are written separately, because the page can change them. The other filters have
 * already been applied, and the page only lists them. */
static void write_filters(struct report *report)
{
    const struct view *view = report->view;
    json_begin_array(&report->json, "filters");
    filters_each(view->filters, write_filter, report);
    json_end_array(&report->json);

    json_begin_array(&report->json, "highlights");
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        if (!pattern->colour)
            continue;
        struct json_writer *json = begin_element(report, pattern->text);
        json_write_string(json, "colour", colour_name(pattern->colour));
        json_end_object(json);
    }
    json_end_array(&report->json);
    bool narrowed = view->filters->since || view->filters->until || !view->profile->from_file;
    json_write_bool(&report->json, "isNarrowed", narrowed);
}

/* The page shows clock times as profctl does. The range has two zones if daylight saving begins or
 * ends in it. */
static void write_zones(struct report *report)
{
    struct range range = report->view->range;
    json_begin_array(&report->json, "zones");
    for (int end = 0; end < 2; end++) {
        struct tm time = {0};
        localtime_r(&(time_t){(end ? range.until_ns : range.since_ns) / NS_PER_S}, &time);
        struct json_writer *json = begin_element(report, time.tm_zone ?: "");
        json_write_int(json, "offset", time.tm_gmtoff);
        json_end_object(json);
    }
    json_end_array(&report->json);
}

static void write_metadata(struct report *report)
{
    const struct view *view = report->view;
    report->json = page_begin_json(report->file, "report");
    struct json_writer *json = &report->json;
    json_write_printf(json, "start", "\"%" PRId64 "\"", report->since_ns);
    json_write_int(json, "length", view->range.until_ns - report->since_ns);
    json_write_string(json, "by", grouping_name(view->filters->by));
    json_write_bool(json, "isFromSweeps", view->profile->stalls);
    write_zones(report);
    page_write_summary(json, view);
    json_begin_array(json, "functions");
    page_write_function(json, &(struct function){.name = "all", .kind = FUNCTION_PROCESS}, false);
    for (uint32_t id = 1; id <= view_function_count(view); id++)
        page_write_function(json, view_function(view, id),
                            view_folds(view, view_function(view, id)));
    json_end_array(json);
    write_filters(report);
    write_thinned(report);
    /* Events add threads and processes that have no samples. */
    write_events(report);
    write_processes(report);
    page_end_json(json);
}

void report_write(FILE *file, const struct view *view, const GArray *excerpts)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    scoped(timeline) timeline = timeline_new(view, TRACK_PROCESS, 1);
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *thread_indexes =
        g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_THREAD) + 1);
    g_autoptr(GHashTable) process_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    struct report report = {
        .file = file,
        .view = view,
        .dictionary = dictionary,
        .timeline = timeline,
        .since_ns = view->range.since_ns,
        .thread_indexes = thread_indexes,
        .threads = threads,
        .process_indexes = process_indexes,
        .processes = processes,
    };
    /* The page lists processes in the order of their indexes. */
    for (guint i = 0; i < timeline->process_tree->listed->len; i++)
        process_index(&report, timeline->process_tree->listed->pdata[i]);
    page_begin(file);
    write_paths(&report);
    write_samples(&report);
    wait_columns_write(file, view);
    source_rows_write(file, view, excerpts);
    call_sites_write(file, view);
    write_metadata(&report);
    groupings_write(file, view->profile, threads);
    page_finish(file);
}
