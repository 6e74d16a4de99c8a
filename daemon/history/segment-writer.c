#include "daemon/history/segment-writer.h"

#include <sys/utsname.h>

#include "common/clock.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/stream-file.h"
#include "daemon/history/totals.h"

/* Level 2 is as cheap as level 1. Level 5 takes four times the CPU to save 2% of the bytes. */
#define ZSTD_LEVEL 2
/* An outline is split into chunks of about this many events, so that a query reads each one in a
 * few milliseconds. */
#define OUTLINE_CHUNK_EVENTS 16384
/* With frames this large, most outlines are one frame, which is read whole or not at all. */
#define OUTLINE_FRAME_BYTES (1u << 20)
/* A smaller segment gets no outline. Reading its samples is about as fast, and an outline would
 * take another disk block. */
#define OUTLINE_WORTH_BYTES (16u << 10)
/* A totals file is written only if it has at least this many fewer events than the outline. */
#define TOTALS_WORTH_EVENTS 512
/* The totals file's events stay in memory until the segment ends. A segment with this many gets no
 * totals file. */
#define TOTALS_MAX_EVENTS (4 * OUTLINE_CHUNK_EVENTS)

/* Turns batches into Records, and Records into the zstd frames of one file. */
struct encoder {
    struct chunk_writer *chunks;
    struct file_packer *packer;
    GByteArray *records; /* not yet compressed */
};

struct segment_writer {
    struct segment_label label;
    uint64_t bytes;
    struct encoder samples;
    struct encoder outline;
    GByteArray *outline_frames; /* NULL if no outline is wanted */
    struct totals *totals;
    struct batch *outline_batch;
    GByteArray *header;    /* the Header's Record, with which each file starts */
    char *host;            /* as in the Header */
    GArray *totals_events; /* the outline's events that the totals file has too */
    size_t other_events;   /* how many other events the outline has */
    bool is_empty;
};

static struct encoder encoder_begin(const GByteArray *header)
{
    struct encoder encoder = {
        .chunks = chunk_writer_new_compact(0),
        .packer = file_packer_new(ZSTD_LEVEL),
        .records = g_byte_array_new(),
    };
    g_byte_array_append(encoder.records, header->data, header->len);
    return encoder;
}

static void encoder_clear(struct encoder *encoder)
{
    chunk_writer_free(encoder->chunks);
    file_packer_free(encoder->packer);
    g_byte_array_unref(encoder->records);
}

static void encoder_pack(struct encoder *encoder, GByteArray *frames)
{
    file_packer_pack(encoder->packer, encoder->records, frames);
    g_byte_array_set_size(encoder->records, 0);
}

static void append_end(GByteArray *records, int64_t until_ns, uint32_t unnamed)
{
    Profd__End end = PROFD__END__INIT;
    end.until_ns = until_ns;
    end.unnamed_locations = unnamed;
    framing_append_end(records, &end);
}

struct segment_writer *segment_writer_new(const struct segment_facts *facts, int64_t since_ns)
{
    struct segment_label label = {
        .boot_id = facts->boot_id,
        .epoch_ns = clock_epoch_ns(),
        .since_ns = since_ns,
        .until_ns = since_ns,
        .earliest_ns = since_ns,
        .latest_ns = since_ns,
    };
    struct utsname system;
    uname(&system);
    const char *host = system.nodename;
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    header.epoch_ns = label.epoch_ns;
    header.boot_id = (ProtobufCBinaryData){sizeof label.boot_id.bytes, label.boot_id.bytes};
    header.host = (ProtobufCBinaryData){strlen(host), (uint8_t *)host};
    header.cpu_count = facts->cpu_count;
    header.frequency_hz = facts->frequency_hz;
    header.since_ns = since_ns;
    header.stalls = facts->has_waits;
    GByteArray *record = g_byte_array_new();
    framing_append_header(record, &header);

    struct segment_writer *writer = g_new(struct segment_writer, 1);
    *writer = (struct segment_writer){
        .label = label,
        .samples = encoder_begin(record),
        .outline = encoder_begin(record),
        .outline_frames = facts->wants_outline ? g_byte_array_new() : NULL,
        .totals = totals_new(0),
        .outline_batch = batch_new(),
        .header = record,
        .host = g_strdup(host),
        .totals_events = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .is_empty = true,
    };
    return writer;
}

void segment_writer_free(struct segment_writer *writer)
{
    if (!writer)
        return;
    encoder_clear(&writer->samples);
    encoder_clear(&writer->outline);
    g_clear_pointer(&writer->outline_frames, g_byte_array_unref);
    totals_free(writer->totals);
    batch_free(writer->outline_batch);
    g_byte_array_unref(writer->header);
    g_free(writer->host);
    g_array_unref(writer->totals_events);
    g_free(writer);
}

static struct segment_update *take_update(struct segment_writer *writer)
{
    struct segment_update *update = segment_update_new(&writer->label);
    encoder_pack(&writer->samples, update->frames);
    writer->bytes += update->frames->len;
    return update;
}

static void keep_totals_events(struct segment_writer *writer, const GArray *events)
{
    for (guint i = 0; i < events->len && writer->totals_events->len < TOTALS_MAX_EVENTS; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (detail_has_event(DETAIL_TOTALS, event))
            g_array_append_vals(writer->totals_events, event, 1);
        else
            writer->other_events++;
    }
}

/* Returns the totals file, or NULL if it is not worth having. */
static GByteArray *encode_totals(struct segment_writer *writer, const struct dictionary *dictionary)
{
    const GArray *events = writer->totals_events;
    if (writer->other_events < TOTALS_WORTH_EVENTS || events->len >= TOTALS_MAX_EVENTS)
        return NULL;
    struct encoder encoder = encoder_begin(writer->header);
    scoped(batch) batch = batch_new();
    for (guint i = 0; i < events->len; i += OUTLINE_CHUNK_EVENTS) {
        g_array_append_vals(batch->events, &g_array_index(events, struct event, i),
                            MIN(events->len - i, OUTLINE_CHUNK_EVENTS));
        chunk_writer_write(encoder.chunks, dictionary, batch, encoder.records);
        batch_clear(batch);
    }
    append_end(encoder.records, writer->label.until_ns, 0);
    GByteArray *frames = g_byte_array_new();
    encoder_pack(&encoder, frames);
    encoder_clear(&encoder);
    return frames;
}

static void encode_outline(struct segment_writer *writer, const struct dictionary *dictionary)
{
    const struct segment_label *label = &writer->label;
    struct batch *batch = writer->outline_batch;
    totals_take(writer->totals, label->since_ns, label->until_ns, batch->events);
    keep_totals_events(writer, batch->events);
    chunk_writer_write(writer->outline.chunks, dictionary, batch, writer->outline.records);
    batch_clear(batch);
    if (writer->outline.records->len >= OUTLINE_FRAME_BYTES)
        encoder_pack(&writer->outline, writer->outline_frames);
}

static void add_to_outline(struct segment_writer *writer, const struct dictionary *dictionary,
                           const struct batch *batch)
{
    GArray *events = writer->outline_batch->events;
    g_array_append_vals(events, batch->events->data, batch->events->len);
    totals_add(writer->totals, dictionary, batch->samples);
    if (events->len + totals_count(writer->totals) >= OUTLINE_CHUNK_EVENTS)
        encode_outline(writer, dictionary);
}

struct segment_update *segment_writer_append(struct segment_writer *writer,
                                             const struct dictionary *dictionary,
                                             const struct batch *batch, int64_t until_ns)
{
    writer->label.epoch_ns = clock_epoch_ns();
    segment_label_extend(&writer->label, batch, until_ns);
    writer->is_empty = writer->is_empty && batch_is_empty(batch);
    if (!writer->is_empty) {
        chunk_writer_write(writer->samples.chunks, dictionary, batch, writer->samples.records);
        if (writer->outline_frames)
            add_to_outline(writer, dictionary, batch);
    }
    struct segment_update *update = take_update(writer);
    update->sample_count = batch->samples->len;
    return update;
}

const struct segment_label *segment_writer_label(const struct segment_writer *writer)
{
    return &writer->label;
}

uint64_t segment_writer_bytes(const struct segment_writer *writer)
{
    return writer->bytes;
}

bool segment_writer_is_empty(const struct segment_writer *writer)
{
    return writer->is_empty;
}

bool segment_writer_has_old_host_name(const struct segment_writer *writer)
{
    struct utsname system;
    uname(&system);
    return strcmp(system.nodename, writer->host) != 0;
}

uint32_t segment_writer_unnamed(const struct segment_writer *writer)
{
    return chunk_writer_unnamed(writer->samples.chunks);
}

struct segment_update *segment_writer_end(struct segment_writer *writer,
                                          const struct dictionary *dictionary)
{
    if (dictionary && !writer->is_empty)
        chunk_writer_write(writer->samples.chunks, dictionary, NULL, writer->samples.records);
    append_end(writer->samples.records, writer->label.until_ns, segment_writer_unnamed(writer));
    writer->label.ended = true;
    struct segment_update *update = take_update(writer);
    if (!dictionary || !writer->outline_frames || writer->bytes < OUTLINE_WORTH_BYTES)
        return update;

    encode_outline(writer, dictionary);
    append_end(writer->outline.records, writer->label.until_ns, 0);
    encoder_pack(&writer->outline, writer->outline_frames);
    update->outline = g_steal_pointer(&writer->outline_frames);
    update->totals = encode_totals(writer, dictionary);
    return update;
}
