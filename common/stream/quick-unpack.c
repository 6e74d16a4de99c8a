#include "common/stream/quick-unpack.h"

#include <glib.h>

#include "common/byte-cursor.h"

static uint64_t undo_zigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* Has no branch on a varint's length, which the CPU could not predict. `numbers` has room for
 * `size` numbers. Returns their count, or 0 if one is too long or has no end. */
static size_t unpack_varints(const uint8_t *bytes, size_t size, uint64_t *numbers)
{
    size_t count = 0;
    uint64_t number = 0;
    uint64_t shift = 0;
    uint64_t shifts = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t goes_on = -(uint64_t)(bytes[i] >> 7); /* all bits, or none */
        number |= (uint64_t)(bytes[i] & 0x7f) << (shift & 63);
        numbers[count] = number;
        count += goes_on + 1;
        number &= goes_on;
        shift = (shift + 7) & goes_on;
        shifts |= shift;
    }
    return shift || shifts > 63 ? 0 : count;
}

/* Reads a tag or a length, which protobuf-c refuses if it is long. */
static uint64_t read_short_varint(struct byte_cursor *cursor)
{
    size_t start = cursor->position;
    uint64_t number = byte_cursor_varint(cursor);
    cursor->failed |= cursor->position - start > sizeof(uint32_t);
    return number;
}

static bool unpack_column(const ProtobufCFieldDescriptor *field, ProtobufCAllocator *allocator,
                          size_t size, const uint8_t *bytes, ProtobufCMessage *message)
{
    bool is_signed = field->type == PROTOBUF_C_TYPE_SINT64;
    if (!is_signed && field->type != PROTOBUF_C_TYPE_UINT64)
        return false;
    uint64_t *numbers = allocator->alloc(allocator->allocator_data, size * sizeof *numbers);
    if (!numbers)
        return false;
    size_t count = unpack_varints(bytes, size, numbers);
    for (size_t i = 0; is_signed && i < count; i++)
        numbers[i] = undo_zigzag(numbers[i]);
    G_STRUCT_MEMBER(uint64_t *, message, field->offset) = numbers;
    G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) = count;
    return count;
}

static bool unpack_delimited(const ProtobufCFieldDescriptor *field, ProtobufCAllocator *allocator,
                             struct byte_cursor *cursor, ProtobufCMessage *message)
{
    uint64_t size = read_short_varint(cursor);
    const uint8_t *bytes = byte_cursor_bytes(cursor, size);
    if (!bytes || !size)
        return false;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return unpack_column(field, allocator, size, bytes, message);

    void *member = G_STRUCT_MEMBER_P(message, field->offset);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) = field->id;
        return (*(void **)member = quick_unpack(field->descriptor, allocator, size, bytes));
    }
    void *copy = field->type == PROTOBUF_C_TYPE_BYTES
                     ? allocator->alloc(allocator->allocator_data, size)
                     : NULL;
    if (copy)
        *(ProtobufCBinaryData *)member = (ProtobufCBinaryData){size, memcpy(copy, bytes, size)};
    return copy;
}

static bool unpack_number(const ProtobufCFieldDescriptor *field, ProtobufCWireType wire_type,
                          struct byte_cursor *cursor, void *member)
{
    if (field->type == PROTOBUF_C_TYPE_FIXED32) {
        *(uint32_t *)member = byte_cursor_unsigned(cursor, sizeof(uint32_t));
        return wire_type == PROTOBUF_C_WIRE_TYPE_32BIT;
    }
    uint64_t number = byte_cursor_varint(cursor);
    if (field->type == PROTOBUF_C_TYPE_UINT64)
        *(uint64_t *)member = number;
    else if (field->type == PROTOBUF_C_TYPE_SINT64)
        *(uint64_t *)member = undo_zigzag(number);
    else if (field->type == PROTOBUF_C_TYPE_UINT32)
        *(uint32_t *)member = number;
    else if (field->type == PROTOBUF_C_TYPE_BOOL && number == 1)
        *(protobuf_c_boolean *)member = true;
    else
        return false;
    return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT;
}

static bool unpack_fields(ProtobufCMessage *message, ProtobufCAllocator *allocator,
                          struct byte_cursor *cursor)
{
    for (uint32_t last_id = 0; cursor->position < cursor->size && !cursor->failed;) {
        uint64_t tag = read_short_varint(cursor);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(message->descriptor, tag / 8);
        if (!field || field->id <= last_id)
            return false;
        /* The fields of a oneof share their memory. */
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
            (last_id || field->type != PROTOBUF_C_TYPE_MESSAGE))
            return false;
        last_id = field->id;
        if (tag % 8 == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
            if (!unpack_delimited(field, allocator, cursor, message))
                return false;
        } else if (field->label != PROTOBUF_C_LABEL_NONE ||
                   !unpack_number(field, tag % 8, cursor,
                                  G_STRUCT_MEMBER_P(message, field->offset))) {
            return false;
        }
    }
    return !cursor->failed;
}

ProtobufCMessage *quick_unpack(const ProtobufCMessageDescriptor *type,
                               ProtobufCAllocator *allocator, size_t size, const uint8_t *bytes)
{
    ProtobufCMessage *message = allocator->alloc(allocator->allocator_data, type->sizeof_message);
    if (!message)
        return NULL;
    protobuf_c_message_init(type, message);
    if (unpack_fields(message, allocator, &(struct byte_cursor){.bytes = bytes, .size = size}))
        return message;
    protobuf_c_message_free_unpacked(message, allocator);
    return NULL;
}
