#include "common/stream/column-finder.h"

#include <protobuf-c/protobuf-c.h>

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

static uint64_t take_varint(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Skips a length and that many bytes, and returns where those begin. */
static const uint8_t *take_delimited(const uint8_t **at, const uint8_t *end)
{
    uint64_t length = take_varint(at, end);
    const uint8_t *start = *at;
    *at += MIN(length, (size_t)(end - start));
    return start;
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
                           const uint8_t *at, const uint8_t *end)
{
    while (end - at >= TEXT_WORTH_BYTES) {
        uint64_t tag = take_varint(&at, end);
        if (tag % 8 == PROTOBUF_C_WIRE_TYPE_VARINT) {
            take_varint(&at, end);
            continue;
        }
        if (tag % 8 == PROTOBUF_C_WIRE_TYPE_32BIT) {
            at += sizeof(uint32_t);
            continue;
        }
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, tag / 8);
        /* Source texts are many and alike, so they share blocks. */
        if (tag % 8 != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !field ||
            field->descriptor == &profd__source_text__descriptor)
            return;
        const uint8_t *start = take_delimited(&at, end);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            search_message(search, field->descriptor, start, at);
        } else if (at - start >=
                   (field->type == PROTOBUF_C_TYPE_BYTES ? TEXT_WORTH_BYTES : COLUMN_WORTH_BYTES)) {
            end_block(search, start);
            end_block(search, at);
        }
    }
}

void column_finder_find(const uint8_t *records, size_t size, GArray *offsets)
{
    struct search search = {.records = records, .offsets = offsets};
    for (const uint8_t *at = records, *end = records + size; at < end;) {
        const uint8_t *record = take_delimited(&at, end);
        search_message(&search, &profd__record__descriptor, record, at);
    }
}
