/* Protobuf messages in a run of bytes, each preceded by its length as a varint. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/scoped.h"
#include "proto/stream.pb-c.h"

#define STREAM_VERSION 1
#define RECORD_MAX_BYTES (16u << 20)
#define REQUEST_MAX_BYTES (64u << 10)

void framing_append(GByteArray *out, const ProtobufCMessage *message);

/* Each appends one Record. */
void framing_append_header(GByteArray *out, const Profd__Header *header);
void framing_append_end(GByteArray *out, const Profd__End *end);

/* Splits bytes, however they arrive, into messages of one type. */
struct framing *framing_new(const ProtobufCMessageDescriptor *type, size_t max_bytes);
void framing_free(struct framing *framing);
DEFINE_SCOPED(framing, framing_free)

void framing_feed(struct framing *framing, const void *bytes, size_t size);

/* The next message, valid until the next call. NULL with no error: it needs more bytes. Fails
 * with ERROR_DAMAGED, as soon as a length is past the limit. */
const void *framing_next(struct framing *framing, GError **error);

/* Whether part of a message is waiting for the rest. */
bool framing_has_partial(const struct framing *framing);

/* The size of the message that `bytes` begin with, with its length. 0 unless all of it is there. */
size_t framing_measure(const void *bytes, size_t size);
