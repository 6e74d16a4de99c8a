/* Changes protobuf messages a field at a time. Changing their bytes seldom leaves a valid message,
 * and protobuf-c has no coverage counters that could lead the way. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* libFuzzer's own. Returns the new size. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

/* `bytes` are framed messages. Returns their new size, or 0 if it has left them as they were. */
size_t mutate_messages(const ProtobufCMessageDescriptor *type, uint8_t *bytes, size_t size,
                       size_t max_size, unsigned seed);
