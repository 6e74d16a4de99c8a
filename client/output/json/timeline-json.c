#include "client/output/json/timeline-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_stretches(FILE *file, const struct view *view, const struct timeline *timeline,
                            const char *key, const GArray *stretches)
{
    fprintf(file, ",\"%s\":[", key);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        g_autofree char *identity = document_identity(view_function(view, stretch->function));
        fprintf(file, "%s{%s,\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64, i ? "," : "", identity,
                timeline_bucket_start_ns(timeline, stretch->first),
                timeline_bucket_start_ns(timeline, stretch->last + 1));
        fprintf(file, ",\"ns\":%" PRId64 ",\"total_ns\":%" PRId64 "}", stretch->function_ns,
                stretch->total_ns);
    }
    fputc(']', file);
}

static void write_track(FILE *file, const struct view *view, const struct timeline *timeline,
                        const struct track *track)
{
    g_autofree char *name = document_quote(track->name);
    fprintf(file, "{\"name\":%s", name);
    if (track->process)
        fprintf(file, ",\"pid\":%" PRIu32, track->process->pid);
    if (track->tid)
        fprintf(file, ",\"tid\":%" PRIu32, track->tid);
    if (track->count)
        fprintf(file, ",\"count\":%" PRIu32, track->count);
    fprintf(file, ",\"cpu_ns\":%" PRId64 ",\"off_cpu_ns\":%" PRId64 ",\"peak_cpus\":%.3f",
            track->cpu_ns, track->off_cpu_ns, track->peak_load);
    write_stretches(file, view, timeline, "stretches", track->stretches);
    write_stretches(file, view, timeline, "waits", track->waits);
    fputs(",\"buckets\":[", file);
    for (uint32_t i = 0; i < timeline->bucket_count; i++) {
        struct bucket bucket = track_bucket(track, i);
        fprintf(file, "%s{\"start_ns\":%" PRId64 ",\"cpu_ns\":%" PRId64, i ? "," : "",
                timeline_bucket_start_ns(timeline, i), bucket.cpu_ns);
        fprintf(file, ",\"data_ns\":%" PRId64, timeline->data_ns[i]);
        if (view->profile->wall || timeline->total->off_cpu_ns)
            fprintf(file, ",\"off_cpu_ns\":%" PRId64, bucket.off_cpu_ns);
        if (timeline->total->highlighted_ns)
            fprintf(file, ",\"highlighted_ns\":%" PRId64, bucket.highlighted_ns);
        fputc('}', file);
    }
    fputs("]}", file);
}

static void write_marks(FILE *file, const GArray *marks)
{
    fputs(",\n\"marks\":[", file);
    for (guint i = 0; i < marks->len; i++) {
        const struct timeline_mark *mark = &g_array_index(marks, struct timeline_mark, i);
        g_autofree char *name = document_quote(mark->name);
        fprintf(file, "%s\n{\"name\":%s,\"time_ns\":%" PRId64, i ? "," : "", name, mark->time_ns);
        fprintf(file, ",\"uid\":%" PRIu32, mark->uid);
        if (mark->pid)
            fprintf(file, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 "}", mark->pid, mark->tid);
        else
            fputs(",\"pid\":null,\"tid\":null}", file);
    }
    fputc(']', file);
}

static void write_spans(FILE *file, const char *key, const GArray *events)
{
    fprintf(file, ",\n\"%s\":[", key);
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        fprintf(file, "%s{\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64, i ? "," : "",
                event->time_ns, event->time_ns + event->duration_ns);
        if (event->kind == EVENT_LOSS)
            fprintf(file, ",\"cause\":\"%s\",\"count\":%" PRIu64, loss_cause_name(event->cause),
                    event->value);
        fputc('}', file);
    }
    fputc(']', file);
}

void timeline_json_print(FILE *file, const struct view *view, const char *origin,
                         const struct timeline *timeline, double min_percent)
{
    struct document *document = document_begin(file, view, origin);
    fprintf(file, ",\n\"from_totals\":%s,\"bucket_ns\":%" PRId64 ",\"peak\":",
            timeline->kind == TRACK_NAME ? "true" : "false", timeline->bucket_ns);
    if (timeline->peak.since_ns < timeline->peak.until_ns)
        fprintf(file, "{\"since_ns\":%" PRId64 ",\"until_ns\":%" PRId64 "}",
                timeline->peak.since_ns, timeline->peak.until_ns);
    else
        fputs("null", file);
    fputs(",\n\"total\":", file);
    write_track(file, view, timeline, timeline->total);
    fputs(",\n\"tracks\":[", file);
    guint count = timeline_count_above(timeline, min_percent);
    for (guint i = 0; i < count; i++) {
        fputs(i ? ",\n" : "\n", file);
        write_track(file, view, timeline, timeline->tracks->pdata[i]);
    }
    fputc(']', file);
    write_marks(file, timeline->marks);
    write_spans(file, "gaps", timeline->gaps);
    write_spans(file, "losses", timeline->losses);
    document_end(document);
}
