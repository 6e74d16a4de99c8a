#include "daemon/server/sample-stream.h"

#include <string.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "common/stream/chunk-writer.h"

struct sample_stream {
    struct connection *connection;
    struct chunk_writer *writer;
    int64_t shift_ns;
    uint32_t unnamed; /* left by earlier writers */
};

struct sample_stream *sample_stream_begin(struct connection *connection,
                                          const struct stream_header *header, int64_t shift_ns)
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
    message.own_processes_only = !connection_peer(connection)->privileged;
    message.wall = header->wall;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    framing_append_header(bytes, &message);
    connection_send(connection, bytes);

    struct sample_stream *stream = g_new(struct sample_stream, 1);
    *stream = (struct sample_stream){connection, chunk_writer_new(shift_ns), shift_ns, 0};
    return stream;
}

void sample_stream_free(struct sample_stream *stream)
{
    chunk_writer_free(stream->writer);
    g_free(stream);
}

void sample_stream_restart(struct sample_stream *stream)
{
    stream->unnamed += chunk_writer_unnamed(stream->writer);
    chunk_writer_free(stream->writer);
    stream->writer = chunk_writer_new(stream->shift_ns);
}

void sample_stream_send(struct sample_stream *stream, const struct dictionary *dictionary,
                        const struct batch *batch)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    chunk_writer_write(stream->writer, dictionary, batch, bytes);
    connection_send(stream->connection, bytes);
}

void sample_stream_send_loss(struct sample_stream *stream, const struct event *loss)
{
    if (!loss->value)
        return;
    scoped(dictionary) dictionary = dictionary_new();
    scoped(batch) batch = batch_new();
    g_array_append_vals(batch->events, loss, 1);
    sample_stream_restart(stream);
    sample_stream_send(stream, dictionary, batch);
}

void sample_stream_end(struct sample_stream *stream, int64_t until_ns)
{
    Profd__End end = PROFD__END__INIT;
    end.until_ns = until_ns;
    end.unnamed_locations = stream->unnamed + chunk_writer_unnamed(stream->writer);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    framing_append_end(bytes, &end);
    connection_send(stream->connection, bytes);
    connection_finish(stream->connection, NULL);
}
