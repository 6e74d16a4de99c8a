#include "client/output/json/timeline-json.h"

#include "client/output/json/document.h"

static void write_stretches(struct json_writer *json, const struct view *view,
                            const struct timeline *timeline, const char *key,
                            const GArray *stretches)
{
    json_begin_array(json, key);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        json_begin_object(json, NULL);
        document_write_identity(json, view_function(view, stretch->function));
        json_write_int(json, "start_ns", timeline_bucket_start_ns(timeline, stretch->first));
        json_write_int(json, "end_ns", timeline_bucket_start_ns(timeline, stretch->last + 1));
        json_write_int(json, "ns", stretch->function_ns);
        json_write_int(json, "total_ns", stretch->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool has_waits(const struct view *view, const struct timeline *timeline)
{
    return view->profile->wall || timeline->total->off_cpu_ns;
}

static void write_waiting(struct json_writer *json, struct bucket bucket)
{
    json_write_int(json, "off_cpu_ns", bucket.off_cpu_ns);
    json_write_int(json, "stalled_ns", bucket.stalled_ns);
    json_write_string(json, "reason", bucket.stalled_ns ? wait_reason_name(bucket.reason) : NULL);
}

static void write_stalled(struct json_writer *json, const struct view *view,
                          const struct timeline *timeline, const struct track *track)
{
    json_write_int(json, "stalled_ns", track->stalled_ns);
    json_begin_object(json, "reasons");
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        if (track->reason_ns[reason])
            json_write_int(json, wait_reason_name(reason), track->reason_ns[reason]);
    json_end_object(json);
    write_stretches(json, view, timeline, "stalled", track->stalled);
}

static void write_track(struct json_writer *json, const char *key, const struct view *view,
                        const struct timeline *timeline, const struct track *track)
{
    json_new_line(json);
    json_begin_object(json, key);
    json_write_string(json, "name", track->name);
    json_write_string(json, "label", track->label);
    if (track->container)
        json_write_string(json, "container", track->container);
    if (track->process)
        json_write_uint(json, "pid", track->process->pid);
    if (track->tid)
        json_write_uint(json, "tid", track->tid);
    if (track->has_pool)
        json_write_bool(json, "has_pool", true);
    if (track->count)
        json_write_uint(json, "count", track->count);
    json_write_int(json, "cpu_ns", track->cpu_ns);
    json_write_int(json, "off_cpu_ns", track->off_cpu_ns);
    json_write_printf(json, "peak_cpus", "%.3f", track->peak_load);
    write_stretches(json, view, timeline, "stretches", track->stretches);
    write_stretches(json, view, timeline, "waits", track->waits);
    if (has_waits(view, timeline))
        write_stalled(json, view, timeline, track);
    json_begin_array(json, "buckets");
    for (uint32_t i = 0; i < timeline->bucket_count; i++) {
        struct bucket bucket = track_bucket(track, i);
        json_begin_object(json, NULL);
        json_write_int(json, "start_ns", timeline_bucket_start_ns(timeline, i));
        json_write_int(json, "cpu_ns", bucket.cpu_ns);
        json_write_int(json, "data_ns", timeline->data_ns[i]);
        if (has_waits(view, timeline))
            write_waiting(json, bucket);
        if (timeline->total->highlighted_ns)
            json_write_int(json, "highlighted_ns", bucket.highlighted_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_marks(struct json_writer *json, const GArray *marks)
{
    json_new_line(json);
    json_begin_array(json, "marks");
    for (guint i = 0; i < marks->len; i++) {
        const struct timeline_mark *mark = &g_array_index(marks, struct timeline_mark, i);
        json_new_line(json);
        json_begin_object(json, NULL);
        json_write_string(json, "name", mark->name);
        json_write_int(json, "time_ns", mark->time_ns);
        json_write_uint(json, "uid", mark->uid);
        json_write_int_or_null(json, "pid", mark->pid);
        if (mark->pid)
            json_write_uint(json, "tid", mark->tid);
        else
            json_write_null(json, "tid");
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_stalls(struct json_writer *json, const struct view *view, const GArray *stalls)
{
    json_new_line(json);
    json_begin_array(json, "stalls");
    for (guint i = 0; i < stalls->len; i++) {
        const struct timeline_stall *listed = &g_array_index(stalls, struct timeline_stall, i);
        const struct stall *stall = &listed->stall;
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_identity(json, view_function(view, stall->function));
        json_write_string(json, "reason", wait_reason_name(stall->reason));
        json_write_int(json, "start_ns", stall->start_ns);
        json_write_int(json, "end_ns", stall_range(stall).until_ns);
        json_write_bool(json, "began_earlier", stall->began_earlier);
        json_write_bool(json, "ongoing", stall->is_ongoing);
        json_write_int_or_null(json, "pid", listed->pid);
        json_write_int_or_null(json, "tid", listed->tid);
        json_write_string(json, "label", listed->process);
        json_write_string(json, "thread", listed->thread);
        json_write_uint(json, "alike", listed->alike);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_spans(struct json_writer *json, const char *key, const GArray *events)
{
    json_new_line(json);
    json_begin_array(json, key);
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        json_begin_object(json, NULL);
        json_write_int(json, "start_ns", event->time_ns);
        json_write_int(json, "end_ns", event->time_ns + event->duration_ns);
        if (event->kind == EVENT_LOSS) {
            json_write_string(json, "cause", loss_cause_name(event->cause));
            json_write_uint(json, "count", event->value);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

void timeline_json_print(FILE *file, const struct view *view, const char *origin,
                         const struct timeline *timeline, double min_percent)
{
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_write_bool(json, "from_totals", timeline->kind == TRACK_NAME);
    json_write_int(json, "bucket_ns", timeline->bucket_ns);
    json_write_int(json, "period_ns", timeline->period_ns);
    if (timeline->peak.since_ns < timeline->peak.until_ns) {
        json_begin_object(json, "peak");
        json_write_int(json, "since_ns", timeline->peak.since_ns);
        json_write_int(json, "until_ns", timeline->peak.until_ns);
        json_write_int(json, "period_ns", timeline->peak_period_ns);
        json_end_object(json);
    } else {
        json_write_null(json, "peak");
    }
    write_track(json, "total", view, timeline, timeline->total);
    json_new_line(json);
    json_begin_array(json, "tracks");
    guint count = timeline_count_above(timeline, min_percent);
    for (guint i = 0; i < count; i++)
        write_track(json, NULL, view, timeline, timeline->tracks->pdata[i]);
    json_end_array(json);
    if (has_waits(view, timeline))
        write_stalls(json, view, timeline->stalls);
    write_marks(json, timeline->marks);
    write_spans(json, "gaps", timeline->gaps);
    write_spans(json, "losses", timeline->losses);
    document_end(document);
}
