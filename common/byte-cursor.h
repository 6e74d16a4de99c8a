/* Reads little-endian numbers from foreign bytes. Past the end it gives zeros, and remembers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct byte_cursor {
    const uint8_t *bytes;
    size_t size;
    size_t position;
    bool failed;
};

/* `width` is from 0 to 8 bytes. */
static inline uint64_t byte_cursor_unsigned(struct byte_cursor *cursor, unsigned width)
{
    if (cursor->position > cursor->size || width > cursor->size - cursor->position) {
        cursor->failed = true;
        return 0;
    }
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value |= (uint64_t)cursor->bytes[cursor->position++] << (8 * i);
    return value;
}

static inline int64_t byte_cursor_signed(struct byte_cursor *cursor, unsigned width)
{
    uint64_t sign = width ? UINT64_C(1) << (8 * width - 1) : 0;
    return (int64_t)((byte_cursor_unsigned(cursor, width) ^ sign) - sign);
}

/* Unsigned LEB128. */
static inline uint64_t byte_cursor_varint(struct byte_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = byte_cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}
