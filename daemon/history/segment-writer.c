#include "daemon/history/segment-writer.h"

#include <sys/utsname.h>

#include "common/clock.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/stream-file.h"

/* Level 5 takes nearly twice the CPU to save 1% of the bytes. */
#define ZSTD_LEVEL 3

struct segment_writer {
    struct segment_label label;
    uint64_t bytes;
    struct chunk_writer *chunks;
    struct file_packer *packer;
    GByteArray *records; /* not yet compressed */
    char *host;          /* as in the Header */
    bool is_empty;
};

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
        .chunks = chunk_writer_new_compact(0),
        .packer = file_packer_new(ZSTD_LEVEL),
        .records = record,
        .host = g_strdup(host),
        .is_empty = true,
    };
    return writer;
}

void segment_writer_free(struct segment_writer *writer)
{
    if (!writer)
        return;
    chunk_writer_free(writer->chunks);
    file_packer_free(writer->packer);
    g_byte_array_unref(writer->records);
    g_free(writer->host);
    g_free(writer);
}

static struct segment_update *take_update(struct segment_writer *writer)
{
    struct segment_update *update = segment_update_new(&writer->label);
    file_packer_pack(writer->packer, writer->records, update->frames);
    g_byte_array_set_size(writer->records, 0);
    writer->bytes += update->frames->len;
    return update;
}

struct segment_update *segment_writer_append(struct segment_writer *writer,
                                             const struct dictionary *dictionary,
                                             const struct batch *batch, int64_t until_ns)
{
    writer->label.epoch_ns = clock_epoch_ns();
    segment_label_extend(&writer->label, batch, until_ns);
    writer->is_empty = writer->is_empty && batch_is_empty(batch);
    if (!writer->is_empty)
        chunk_writer_write(writer->chunks, dictionary, batch, writer->records);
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
    return chunk_writer_unnamed(writer->chunks);
}

struct segment_update *segment_writer_end(struct segment_writer *writer,
                                          const struct dictionary *dictionary)
{
    if (dictionary && !writer->is_empty)
        chunk_writer_write(writer->chunks, dictionary, NULL, writer->records);
    Profd__End end = PROFD__END__INIT;
    end.until_ns = writer->label.until_ns;
    end.unnamed_locations = segment_writer_unnamed(writer);
    framing_append_end(writer->records, &end);
    writer->label.ended = true;
    return take_update(writer);
}
