/* Length-prefixed framing of protobuf messages: each message is preceded by its size as a
 * varint. */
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

/* Parses messages of one type from bytes that may arrive in pieces of any size. */
struct framing *framing_new(const ProtobufCMessageDescriptor *type, size_t max_bytes);
void framing_free(struct framing *framing);
DEFINE_SCOPED(framing, framing_free)

void framing_feed(struct framing *framing, const void *bytes, size_t size);

/* Returns the next message, which is valid until the next call. Returns NULL without an error if
 * more bytes are needed. Fails with ERROR_DAMAGED as soon as a length exceeds the limit. */
const void *framing_next(struct framing *framing, GError **error);

/* True if the bytes so far end with an incomplete message. */
bool framing_has_partial(const struct framing *framing);

/* Returns the size of the first message in `bytes`, including its length prefix, or 0 if the
 * message is incomplete. */
size_t framing_measure(const void *bytes, size_t size);
