/* Unpacks the Records that make up most of a stream, twice as fast as protobuf-c does. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* Like protobuf_c_message_unpack(), but knows only the kinds of fields that a chunk's tables have,
 * each at most once. Returns NULL for anything else, which protobuf-c must then judge. `type` must
 * not contain itself. The allocator may be asked for 8 bytes for each of the message's bytes. */
ProtobufCMessage *quick_unpack(const ProtobufCMessageDescriptor *type,
                               ProtobufCAllocator *allocator, size_t size, const uint8_t *bytes);
