/* Encodes a reply that carries samples: a Header, chunks and an End. It does no I/O. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct reply_header {
    int64_t since_ns; /* Unix time */
    uint32_t frequency_hz;
    uint32_t cpu_count;
    bool own_processes_only;
    bool wall;
    bool stalls;
};

/* Encodes the Header. Adding `shift_ns` to a time in a batch gives Unix time. */
struct reply_encoder *reply_encoder_new(const struct reply_header *header, int64_t shift_ns);
void reply_encoder_free(struct reply_encoder *encoder);

/* Call this before adding a batch that uses another dictionary. */
void reply_encoder_restart(struct reply_encoder *encoder);
void reply_encoder_add(struct reply_encoder *encoder, const struct dictionary *dictionary,
                       const struct batch *batch);
/* Adds an event that counts something missing, unless its value is 0. The event gets a dictionary
 * of its own, so call reply_encoder_restart() before adding another batch. */
void reply_encoder_add_loss(struct reply_encoder *encoder, const struct event *loss);
void reply_encoder_add_progress(struct reply_encoder *encoder, uint64_t read_bytes,
                                uint64_t total_bytes);
/* Encodes the End. `until_ns` is Unix time. */
void reply_encoder_end(struct reply_encoder *encoder, int64_t until_ns);

/* How many bytes reply_encoder_take() would return. */
size_t reply_encoder_bytes(const struct reply_encoder *encoder);
/* Returns the Records that were encoded since the last call. The caller owns the result. */
GByteArray *reply_encoder_take(struct reply_encoder *encoder);

/* Returns a reply that is only a Failure. */
GByteArray *reply_encode_failure(const char *message);
