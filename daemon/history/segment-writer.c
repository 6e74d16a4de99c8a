#include "daemon/history/segment-writer.h"

#include <sys/utsname.h>

#include "common/stream/chunk-writer.h"
#include "common/stream/stream-file.h"
#include "daemon/history/totals.h"

/* As cheap as level 1. Level 5 takes four times the CPU to save 2% of the bytes. */
#define ZSTD_LEVEL 2
/* A chunk of this many events is read in a few milliseconds. */
#define OUTLINE_CHUNK_EVENTS 16384
/* Most outlines are thus one frame, which is read whole or not at all. */
#define OUTLINE_FRAME_BYTES (1u << 20)
/* A smaller segment is read about as fast as an outline, which would take a block of its own. */
#define OUTLINE_WORTH_BYTES (16u << 10)
/* A file of totals is written when it spares its readers this many of the outline's events. */
#define TOTALS_WORTH_EVENTS 512
/* Its events wait in memory until the segment ends. With more, the outline has to do. */
#define TOTALS_MAX_EVENTS (4 * OUTLINE_CHUNK_EVENTS)

/* One stream file on its way from entries to frames. */
struct encoder {
    struct chunk_writer *chunks;
    struct file_packer *packer;
    GByteArray *records;
    GByteArray *frames;
};

struct segment_writer {
    struct segment *segment;
    struct encoder samples;
    struct encoder outline;
    struct totals *totals;
    struct batch *outline_batch;
    GByteArray *header;    /* its record */
    char *host;            /* as the header has it */
    GArray *totals_events; /* the outline's that DETAIL_TOTALS has */
    size_t other_events;
    bool is_blank;
    bool is_broken; /* frames were lost, so it must not end as if it were whole */
};

static struct encoder encoder_begin(const GByteArray *header)
{
    struct encoder encoder = {
        .chunks = chunk_writer_new(0),
        .packer = file_packer_new(ZSTD_LEVEL),
        .records = g_byte_array_new(),
        .frames = g_byte_array_new(),
    };
    g_byte_array_append(encoder.records, header->data, header->len);
    return encoder;
}

static void encoder_clear(struct encoder *encoder)
{
    chunk_writer_free(encoder->chunks);
    file_packer_free(encoder->packer);
    g_byte_array_unref(encoder->records);
    g_byte_array_unref(encoder->frames);
}

static void encoder_pack(struct encoder *encoder)
{
    file_packer_pack(encoder->packer, encoder->records, encoder->frames);
    g_byte_array_set_size(encoder->records, 0);
}

static void append_end(GByteArray *records, int64_t until_ns, uint32_t unnamed)
{
    Profd__End end = PROFD__END__INIT;
    end.until_ns = until_ns;
    end.unnamed_locations = unnamed;
    framing_append_end(records, &end);
}

struct segment_writer *segment_writer_new(struct segment *segment, uint32_t cpu_count,
                                          uint32_t frequency_hz)
{
    struct segment_label *label = &segment->label;
    struct utsname system;
    uname(&system);
    const char *host = system.nodename;
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    header.epoch_ns = label->epoch_ns;
    header.boot_id = (ProtobufCBinaryData){sizeof label->boot_id.bytes, label->boot_id.bytes};
    header.host = (ProtobufCBinaryData){strlen(host), (uint8_t *)host};
    header.cpu_count = cpu_count;
    header.frequency_hz = frequency_hz;
    header.since_ns = label->since_ns;
    GByteArray *record = g_byte_array_new();
    framing_append_header(record, &header);

    struct segment_writer *writer = g_new(struct segment_writer, 1);
    *writer = (struct segment_writer){
        .segment = segment,
        .samples = encoder_begin(record),
        .outline = encoder_begin(record),
        .totals = totals_new(0),
        .outline_batch = batch_new(),
        .header = record,
        .host = g_strdup(host),
        .totals_events = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .is_blank = true,
    };
    return writer;
}

void segment_writer_free(struct segment_writer *writer)
{
    if (!writer)
        return;
    encoder_clear(&writer->samples);
    encoder_clear(&writer->outline);
    totals_free(writer->totals);
    batch_free(writer->outline_batch);
    g_byte_array_unref(writer->header);
    g_free(writer->host);
    g_array_unref(writer->totals_events);
    g_free(writer);
}

static bool write_samples(struct segment_writer *writer, GError **disk_error)
{
    if (writer->samples.records->len && !writer->is_broken) {
        encoder_pack(&writer->samples);
        writer->is_broken = !segment_append(writer->segment, writer->samples.frames, disk_error);
        g_byte_array_set_size(writer->samples.frames, 0);
    }
    return !writer->is_broken;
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

static void write_totals(struct segment_writer *writer, const struct dictionary *dictionary)
{
    const GArray *events = writer->totals_events;
    if (writer->other_events < TOTALS_WORTH_EVENTS || events->len >= TOTALS_MAX_EVENTS)
        return;
    struct encoder encoder = encoder_begin(writer->header);
    scoped(batch) batch = batch_new();
    for (guint i = 0; i < events->len; i += OUTLINE_CHUNK_EVENTS) {
        g_array_append_vals(batch->events, &g_array_index(events, struct event, i),
                            MIN(events->len - i, OUTLINE_CHUNK_EVENTS));
        chunk_writer_write(encoder.chunks, dictionary, batch, encoder.records);
        batch_clear(batch);
    }
    append_end(encoder.records, writer->segment->label.until_ns, 0);
    encoder_pack(&encoder);
    segment_add_outline(writer->segment, DETAIL_TOTALS, encoder.frames);
    encoder_clear(&encoder);
}

static void encode_outline(struct segment_writer *writer, const struct dictionary *dictionary)
{
    const struct segment_label *label = &writer->segment->label;
    struct batch *batch = writer->outline_batch;
    totals_take(writer->totals, label->since_ns, label->until_ns, batch->events);
    keep_totals_events(writer, batch->events);
    chunk_writer_write(writer->outline.chunks, dictionary, batch, writer->outline.records);
    batch_clear(batch);
    if (writer->outline.records->len >= OUTLINE_FRAME_BYTES)
        encoder_pack(&writer->outline);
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

bool segment_writer_append(struct segment_writer *writer, const struct dictionary *dictionary,
                           const struct batch *batch, int64_t until_ns, GError **disk_error)
{
    segment_label_extend(&writer->segment->label, batch, until_ns);
    writer->is_blank = writer->is_blank && batch_is_empty(batch);
    if (!writer->is_blank) {
        chunk_writer_write(writer->samples.chunks, dictionary, batch, writer->samples.records);
        if (writer->segment->directory_fd >= 0)
            add_to_outline(writer, dictionary, batch);
    }
    return write_samples(writer, disk_error);
}

bool segment_writer_is_blank(const struct segment_writer *writer)
{
    return writer->is_blank;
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

void segment_writer_end(struct segment_writer *writer, const struct dictionary *dictionary,
                        GError **disk_error)
{
    struct segment *segment = writer->segment;
    if (dictionary && !writer->is_blank)
        chunk_writer_write(writer->samples.chunks, dictionary, NULL, writer->samples.records);
    append_end(writer->samples.records, segment->label.until_ns, segment_writer_unnamed(writer));
    write_samples(writer, disk_error);
    segment_end(segment);

    if (!dictionary || segment->saved_bytes < OUTLINE_WORTH_BYTES)
        return;
    encode_outline(writer, dictionary);
    append_end(writer->outline.records, segment->label.until_ns, 0);
    encoder_pack(&writer->outline);
    segment_add_outline(segment, DETAIL_OUTLINE, writer->outline.frames);
    write_totals(writer, dictionary);
}
