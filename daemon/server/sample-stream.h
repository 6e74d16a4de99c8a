/* The part that all replies with samples share: a Header, filtered chunks, and an End. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/reply-filter.h"
#include "daemon/server/connection.h"

/* A reply waits this long for rules and names, looking this often. */
#define SYMBOLIZE_WAIT_MAX_NS (5 * NS_PER_S)
#define SYMBOLIZE_POLL_US 2000

struct stream_header {
    int64_t since_ns; /* Unix time */
    uint32_t frequency_hz;
    uint32_t cpu_count;
    bool wall;
};

/* Sends the Header. `shift_ns` turns the times of batches into Unix time. */
struct sample_stream *sample_stream_begin(struct connection *connection,
                                          const struct stream_header *header, int64_t shift_ns);
void sample_stream_free(struct sample_stream *stream);

/* Call it when the dictionary is another one. */
void sample_stream_restart(struct sample_stream *stream);
void sample_stream_send(struct sample_stream *stream, const struct dictionary *dictionary,
                        const struct batch *batch);
/* Unless it is a loss of nothing. It goes in a dictionary of its own, so a restart must follow. */
void sample_stream_send_loss(struct sample_stream *stream, const struct event *loss);
/* Finishes the connection. `until_ns` is Unix time. */
void sample_stream_end(struct sample_stream *stream, int64_t until_ns);
