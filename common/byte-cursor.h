/* Reads untrusted bytes with bounds checks. A read past the end gives zeros and sets `failed`, so a
 * parser needs to check only once, at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct byte_cursor {
    const uint8_t *bytes;
    size_t size;
    size_t position;
    bool failed;
};

/* Moves past the next `size` bytes and returns them, or returns NULL if fewer are left. A cursor
 * with no `bytes` fails every read, even an empty one. */
static inline const uint8_t *byte_cursor_bytes(struct byte_cursor *cursor, uint64_t size)
{
    if (!cursor->bytes || cursor->position > cursor->size ||
        size > cursor->size - cursor->position) {
        cursor->failed = true;
        return NULL;
    }
    cursor->position += size;
    return cursor->bytes + cursor->position - size;
}

static inline void byte_cursor_copy(struct byte_cursor *cursor, void *out, size_t size)
{
    const uint8_t *bytes = byte_cursor_bytes(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

/* Reads a number or a struct that is in this machine's layout, and need not be aligned. */
#define BYTE_CURSOR_READ(cursor, type)                         \
    ({                                                         \
        type cursor_value;                                     \
        byte_cursor_copy(cursor, &cursor_value, sizeof(type)); \
        cursor_value;                                          \
    })

/* Reads a NUL-terminated string in place. Returns "" if the NUL is missing. */
static inline const char *byte_cursor_string(struct byte_cursor *cursor)
{
    size_t left = cursor->position < cursor->size ? cursor->size - cursor->position : 0;
    size_t length = left ? strnlen((const char *)cursor->bytes + cursor->position, left) : 0;
    return (const char *)byte_cursor_bytes(cursor, length + 1) ?: "";
}

/* Reads a little-endian number of `width` bytes, from 0 to 8. */
static inline uint64_t byte_cursor_unsigned(struct byte_cursor *cursor, unsigned width)
{
    const uint8_t *bytes = byte_cursor_bytes(cursor, width);
    uint64_t value = 0;
    for (unsigned i = 0; bytes && i < width; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

static inline int64_t byte_cursor_signed(struct byte_cursor *cursor, unsigned width)
{
    uint64_t sign = width ? UINT64_C(1) << (8 * width - 1) : 0;
    return (int64_t)((byte_cursor_unsigned(cursor, width) ^ sign) - sign);
}

/* Reads an unsigned LEB128 number. */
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
