/* Writes a .profd file. The stream is encoded from scratch, so it contains nothing of the samples
 * that the filters exclude. */
#include "client/model/view-samples.h"
#include "client/output/export/export.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/stream-file.h"

#define ZSTD_LEVEL 3
/* The number of samples in one zstd frame. A partial frame is unreadable, so truncating a file
 * loses at most this many samples before the cut. */
#define FRAME_SAMPLES 4096

struct encoder {
    FILE *file;
    const struct view *view;
    struct file_packer *packer;
    struct chunk_writer *writer;
    struct batch *batch;
    GByteArray *records;
};

static void write_records(struct encoder *encoder)
{
    if (!encoder->records->len)
        return;
    g_autoptr(GByteArray) packed = g_byte_array_new();
    file_packer_pack(encoder->packer, encoder->records, packed);
    fwrite(packed->data, 1, packed->len, encoder->file);
    g_byte_array_set_size(encoder->records, 0);
}

static void write_batch(struct encoder *encoder)
{
    chunk_writer_write(encoder->writer, encoder->view->profile->dictionary, encoder->batch,
                       encoder->records);
    batch_clear(encoder->batch);
    write_records(encoder);
}

static void clear_bytes(void *element)
{
    g_free(((ProtobufCBinaryData *)element)->data);
}

static GArray *spell_patterns(const struct view *view, enum pattern_effect effect)
{
    GArray *texts = g_array_new(FALSE, FALSE, sizeof(ProtobufCBinaryData));
    g_array_set_clear_func(texts, clear_bytes);
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        if (pattern->effect != effect)
            continue;
        char *text = pattern_spell(pattern);
        g_array_append_vals(texts, &(ProtobufCBinaryData){strlen(text), (uint8_t *)text}, 1);
    }
    return texts;
}

static void write_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->view->profile;
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    if (profile->started) {
        header.boot_id.data = (uint8_t *)g_bytes_get_data(profile->boot_id, &header.boot_id.len);
        header.host = (ProtobufCBinaryData){strlen(profile->host), (uint8_t *)profile->host};
    }
    header.cpu_count = profile->cpu_count;
    header.frequency_hz = profile->frequency_hz;
    header.since_ns = encoder->view->range.since_ns;
    header.own_processes_only = profile->own_processes_only;
    header.wall = profile->wall;
    header.stalls = profile->wall && profile->stalls;
    header.extent = (Profd__Extent)profile->extent;

    const struct summary *summary = &encoder->view->summary;
    g_autoptr(GArray) collapse = spell_patterns(encoder->view, PATTERN_COLLAPSE);
    g_autoptr(GArray) highlight = spell_patterns(encoder->view, PATTERN_HIGHLIGHT);
    g_autoptr(GArray) skip = spell_patterns(encoder->view, PATTERN_SKIP);
    header.skip = (ProtobufCBinaryData *)skip->data;
    header.n_skip = skip->len;
    header.collapse = (ProtobufCBinaryData *)collapse->data;
    header.n_collapse = collapse->len;
    header.highlight = (ProtobufCBinaryData *)highlight->data;
    header.n_highlight = highlight->len;
    header.left_out_ns = profile->left_out_ns + summary->hidden_ns + summary->unfocused_ns;
    framing_append_header(encoder->records, &header);
    write_records(encoder);
}

static bool is_chosen_region(const struct view *view, const struct event *region)
{
    if (!region_has_samples(view->profile->dictionary, region))
        return region_is_named(view->filters, view->profile->dictionary, region) &&
               region_is_slow(view->filters, region);
    return region_filter_covers(view->sample_filter->regions, region->thread, region->time_ns,
                                region->duration_ns);
}

bool export_keeps_event(const struct view *view, const struct event *event)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    const struct selection *selection = view->filters->selection;
    if (event->kind == EVENT_LOSS || event->kind == EVENT_GAP ||
        (event->kind == EVENT_THINNED && !event->process))
        return event_touches(event, view->range);
    if (event->kind == EVENT_UNKNOWN ||
        (event->process && !selection_has_process(selection, dictionary, event->process)))
        return false;
    /* Keep a process's lifecycle events even from long before the range: they explain its
     * samples. */
    if (event_is_lifecycle(event))
        return event->time_ns <= view->range.until_ns || event->kind == EVENT_CONNECT;
    /* Drop a region whose samples are filtered out, because it would appear to have been idle. */
    if (event->kind == EVENT_REGION && view->sample_filter->regions &&
        !is_chosen_region(view, event))
        return false;
    bool closes = event->kind == EVENT_MARK && event->time_ns == view->range.until_ns;
    return (closes || event_touches(event, view->range)) &&
           (!event->thread || selection_has_thread(selection, dictionary, event->thread));
}

/* Events are written first, so that a truncated file still reports its losses. */
static void add_events(struct encoder *encoder)
{
    const GArray *events = encoder->view->profile->batch->events;
    for (guint i = 0; i < events->len; i++)
        if (export_keeps_event(encoder->view, &g_array_index(events, struct event, i)))
            g_array_append_val(encoder->batch->events, g_array_index(events, struct event, i));
    /* A reader must not take a part of a process's thinned samples for its exact total. */
    const struct thinning *thinning = &encoder->view->summary.thinning;
    struct range range = encoder->view->range;
    struct event partial = {.kind = EVENT_THINNED,
                            .cause = THINNED_UNKNOWN,
                            .time_ns = range.since_ns,
                            .duration_ns = range.until_ns - range.since_ns};
    if (thinning->resolution_ns && thinning->splits_processes)
        g_array_append_val(encoder->batch->events, partial);
}

/* Suspended samples are kept, with their flag. Views hide them by default. */
static void write_samples(struct encoder *encoder)
{
    bool is_partial = !filters_keep_whole_processes(encoder->view->filters);
    for (struct sample_cursor at = {.include_suspended = true};
         view_next_sample(encoder->view, &at);) {
        /* Without the waits that a filter removed, this one could pass for its thread's rest. */
        if (is_partial && at.stack && at.sample.flags & SAMPLE_OFF_CPU &&
            !(view_stack(encoder->view, at.stack)->flags & SAMPLE_IDLE))
            at.sample.flags |= SAMPLE_UNUSUAL;
        g_array_append_val(encoder->batch->samples, at.sample);
        if (encoder->batch->samples->len == FRAME_SAMPLES)
            write_batch(encoder);
    }
    write_batch(encoder);
}

/* Source code is written last, so that a truncated file loses source before it loses samples. */
static void write_sources(struct encoder *encoder, const GArray *sources)
{
    for (guint i = 0; i < sources->len; i++) {
        struct source_text source = g_array_index(sources, struct source_text, i);
        g_bytes_ref(source.text);
        g_array_append_val(encoder->batch->sources, source);
    }
    if (sources->len)
        write_batch(encoder);
}

void export_profd(FILE *file, const struct view *view, const GArray *excerpts)
{
    scoped(file_packer) packer = file_packer_new(ZSTD_LEVEL);
    scoped(chunk_writer) writer = chunk_writer_new(0);
    scoped(batch) batch = batch_new();
    g_autoptr(GByteArray) records = g_byte_array_new();
    struct encoder encoder = {file, view, packer, writer, batch, records};
    write_header(&encoder);
    add_events(&encoder);
    write_samples(&encoder);
    if (excerpts)
        write_sources(&encoder, excerpts);
    /* If the profile was cut short, omit the End record, so that the file also reads as cut
     * short. */
    if (!view->profile->ended)
        return;

    Profd__End end = PROFD__END__INIT;
    end.until_ns = view->range.until_ns;
    end.unnamed_locations = chunk_writer_unnamed(writer);
    framing_append_end(records, &end);
    write_records(&encoder);
}
