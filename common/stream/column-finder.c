#include "common/stream/column-finder.h"

#include "common/byte-cursor.h"
#include "proto/stream.pb-c.h"

/* A block's tables take some dozens of bytes, which a shorter column does not earn back. Text
 * differs from numbers so much that it does so sooner. */
#define COLUMN_WORTH_BYTES 600
#define TEXT_WORTH_BYTES 200
#define BLOCK_MIN_BYTES 150

struct search {
    const uint8_t *records;
    GArray *offsets;
    size_t last_offset;
};

/* Reads a length and that many bytes. */
static struct byte_cursor take_delimited(struct byte_cursor *cursor)
{
    uint64_t size = byte_cursor_varint(cursor);
    const uint8_t *bytes = byte_cursor_bytes(cursor, size);
    return (struct byte_cursor){.bytes = bytes, .size = bytes ? size : 0};
}

static void end_block(struct search *search, const uint8_t *at)
{
    size_t offset = at - search->records;
    if (offset - search->last_offset < BLOCK_MIN_BYTES)
        return;
    g_array_append_val(search->offsets, offset);
    search->last_offset = offset;
}

static void search_message(struct search *search, const ProtobufCMessageDescriptor *type,
                           struct byte_cursor cursor)
{
    while (!cursor.failed && cursor.size - cursor.position >= TEXT_WORTH_BYTES) {
        uint64_t tag = byte_cursor_varint(&cursor);
        if (tag % 8 == PROTOBUF_C_WIRE_TYPE_VARINT) {
            byte_cursor_varint(&cursor);
            continue;
        }
        if (tag % 8 == PROTOBUF_C_WIRE_TYPE_32BIT) {
            byte_cursor_bytes(&cursor, sizeof(uint32_t));
            continue;
        }
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, tag / 8);
        /* Source texts are many and alike, so they share blocks. */
        if (tag % 8 != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !field ||
            field->descriptor == &profd__source_text__descriptor)
            return;
        struct byte_cursor content = take_delimited(&cursor);
        bool is_text = type == &profd__strings__descriptor;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            search_message(search, field->descriptor, content);
        } else if (content.size >= (is_text ? TEXT_WORTH_BYTES : COLUMN_WORTH_BYTES)) {
            end_block(search, content.bytes);
            end_block(search, content.bytes + content.size);
        }
    }
}

void column_finder_find(const uint8_t *records, size_t size, GArray *offsets)
{
    struct search search = {.records = records, .offsets = offsets};
    struct byte_cursor cursor = {.bytes = records, .size = size};
    while (!cursor.failed && cursor.position < size)
        search_message(&search, &profd__record__descriptor, take_delimited(&cursor));
}
