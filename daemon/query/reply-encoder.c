#include "daemon/query/reply-encoder.h"

#include <string.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "common/stream/chunk-writer.h"
#include "common/stream/framing.h"

struct reply_encoder {
    GByteArray *records;
    struct chunk_writer *writer;
    int64_t shift_ns;
    uint32_t unnamed; /* the locations that earlier writers left without names */
};

struct reply_encoder *reply_encoder_new(const struct reply_header *header, int64_t shift_ns)
{
    sd_id128_t boot_id = {0};
    sd_id128_get_boot(&boot_id);
    struct utsname system;
    uname(&system);
    const char *host = system.nodename;

    Profd__Header message = PROFD__HEADER__INIT;
    message.version = STREAM_VERSION;
    message.boot_id = (ProtobufCBinaryData){sizeof boot_id, boot_id.bytes};
    message.host = (ProtobufCBinaryData){strlen(host), (uint8_t *)host};
    message.cpu_count = header->cpu_count;
    message.frequency_hz = header->frequency_hz;
    message.since_ns = header->since_ns;
    message.own_processes_only = header->own_processes_only;
    message.wall = header->wall;
    message.stalls = header->stalls;

    struct reply_encoder *encoder = g_new(struct reply_encoder, 1);
    *encoder = (struct reply_encoder){g_byte_array_new(), chunk_writer_new(shift_ns), shift_ns, 0};
    framing_append_header(encoder->records, &message);
    return encoder;
}

void reply_encoder_free(struct reply_encoder *encoder)
{
    if (!encoder)
        return;
    g_byte_array_unref(encoder->records);
    chunk_writer_free(encoder->writer);
    g_free(encoder);
}

void reply_encoder_restart(struct reply_encoder *encoder)
{
    encoder->unnamed += chunk_writer_unnamed(encoder->writer);
    chunk_writer_free(encoder->writer);
    encoder->writer = chunk_writer_new(encoder->shift_ns);
}

void reply_encoder_add(struct reply_encoder *encoder, const struct dictionary *dictionary,
                       const struct batch *batch)
{
    chunk_writer_write(encoder->writer, dictionary, batch, encoder->records);
}

void reply_encoder_add_loss(struct reply_encoder *encoder, const struct event *loss)
{
    if (!loss->value)
        return;
    scoped(dictionary) dictionary = dictionary_new();
    scoped(batch) batch = batch_new();
    g_array_append_vals(batch->events, loss, 1);
    reply_encoder_restart(encoder);
    reply_encoder_add(encoder, dictionary, batch);
}

void reply_encoder_add_progress(struct reply_encoder *encoder, uint64_t read_bytes,
                                uint64_t total_bytes)
{
    Profd__Progress progress = PROFD__PROGRESS__INIT;
    progress.read_bytes = read_bytes;
    progress.total_bytes = total_bytes;
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_PROGRESS;
    record.progress = &progress;
    framing_append(encoder->records, &record.base);
}

void reply_encoder_end(struct reply_encoder *encoder, int64_t until_ns)
{
    Profd__End end = PROFD__END__INIT;
    end.until_ns = until_ns;
    end.unnamed_locations = encoder->unnamed + chunk_writer_unnamed(encoder->writer);
    framing_append_end(encoder->records, &end);
}

size_t reply_encoder_bytes(const struct reply_encoder *encoder)
{
    return encoder->records->len;
}

GByteArray *reply_encoder_take(struct reply_encoder *encoder)
{
    GByteArray *records = encoder->records;
    encoder->records = g_byte_array_new();
    return records;
}

GByteArray *reply_encode_failure(const char *message)
{
    Profd__Failure failure = PROFD__FAILURE__INIT;
    failure.message = (char *)message;
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_FAILURE;
    record.failure = &failure;
    GByteArray *records = g_byte_array_new();
    framing_append(records, &record.base);
    return records;
}
