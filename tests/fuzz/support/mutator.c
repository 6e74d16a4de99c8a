/* Changes protobuf messages a field at a time. Changing their bytes seldom leaves a valid message,
 * and protobuf-c has no coverage counters that could lead the way. */
#include <stdlib.h>
#include <string.h>

#include "common/stream/framing.h"
#include "tests/fuzz/support/driver.h"
#include "tests/fuzz/support/target.h"

#define GROWTH_BYTES 64
#define WINDOW_BYTES 16

/* libFuzzer's own mutator. Returns the new size. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

struct mutator {
    unsigned random;
    GPtrArray *memory; /* everything is freed at once, so that messages may share their parts */
};

static size_t below(struct mutator *mutator, size_t limit)
{
    return rand_r(&mutator->random) % limit;
}

static void *allocate(void *context, size_t size)
{
    struct mutator *mutator = context;
    void *block = g_malloc0(MAX(size, 1));
    g_ptr_array_add(mutator->memory, block);
    return block;
}

static void keep(void *, void *)
{
}

static size_t value_bytes(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

static void mutate_number(struct mutator *mutator, void *value, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, value, size);
    switch (below(mutator, 6)) {
    case 0:
        number = below(mutator, below(mutator, 2) ? 20 : 256);
        break;
    case 1:
        number += below(mutator, 5) - 2;
        break;
    case 2:
        number = (UINT64_C(1) << (size * 8 - 1 - below(mutator, 4))) - below(mutator, 3);
        break;
    case 3:
        number ^= UINT64_C(1) << below(mutator, size * 8);
        break;
    case 4:
        number = below(mutator, 2) ? -number : 0;
        break;
    default:
        LLVMFuzzerMutate((uint8_t *)&number, size, size);
    }
    memcpy(value, &number, size);
}

/* The result is followed by a zero byte. */
static ProtobufCBinaryData mutate_bytes(struct mutator *mutator, const void *bytes, size_t size)
{
    uint8_t *copy = allocate(mutator, size + GROWTH_BYTES + 1);
    if (size)
        memcpy(copy, bytes, size);
    size = LLVMFuzzerMutate(copy, size, size + GROWTH_BYTES);
    copy[size] = 0;
    return (ProtobufCBinaryData){size, copy};
}

static void mutate_message(struct mutator *mutator, ProtobufCMessage *message);

static void mutate_value(struct mutator *mutator, const ProtobufCFieldDescriptor *field,
                         void *value)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const ProtobufCMessageDescriptor *type = field->descriptor;
        ProtobufCMessage **message = value;
        if (!*message || !below(mutator, 64))
            protobuf_c_message_init(type, *message = allocate(mutator, type->sizeof_message));
        mutate_message(mutator, *message);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData *bytes = value;
        *bytes = mutate_bytes(mutator, bytes->data, bytes->len);
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
        char **text = value;
        *text = (char *)mutate_bytes(mutator, *text, *text ? strlen(*text) : 0).data;
    } else {
        mutate_number(mutator, value, value_bytes(field->type));
    }
}

/* Removes, repeats or changes one element. */
static void mutate_list(struct mutator *mutator, const ProtobufCFieldDescriptor *field, char **list,
                        size_t *count)
{
    size_t width = value_bytes(field->type);
    char *copy = allocate(mutator, (*count + 1) * width);
    if (!*count) {
        *list = copy;
        *count = 1;
        mutate_value(mutator, field, copy);
        return;
    }
    *list = memcpy(copy, *list, *count * width);
    size_t index = below(mutator, *count);
    char *element = copy + index * width;
    size_t choice = below(mutator, 10);
    if (choice == 0)
        memmove(element, element + width, (--*count - index) * width);
    else if (choice == 1)
        memmove(element + width, element, ((*count)++ - index) * width);
    else
        mutate_value(mutator, field, element);
}

static bool is_other_choice(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
           G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != field->id;
}

static void mutate_message(struct mutator *mutator, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (!type->n_fields)
        return;
    /* Rarely switch to another field of a oneof, because that discards the current field's
     * contents. */
    const ProtobufCFieldDescriptor *field;
    do
        field = &type->fields[below(mutator, type->n_fields)];
    while (is_other_choice(message, field) && below(mutator, 64));

    void *value = G_STRUCT_MEMBER_P(message, field->offset);
    void *quantifier = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
    if (is_other_choice(message, field)) {
        *(uint32_t *)quantifier = field->id;
        memset(value, 0, value_bytes(field->type));
    }
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        mutate_list(mutator, field, value, quantifier);
    else
        mutate_value(mutator, field, value);
}

/* `bytes` are framed messages. Returns their new size, or 0 if they are unchanged. */
static size_t mutate_messages(const ProtobufCMessageDescriptor *type, uint8_t *bytes, size_t size,
                              size_t max_size, unsigned seed)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    struct mutator mutator = {seed, memory};
    /* Mostly choose a message in proportion to its length. A quarter of the time, choose the first
     * or last message, since a header and an end are short. */
    size_t chosen = below(&mutator, 4) ? below(&mutator, size) : below(&mutator, 2) * (size - 1);
    size_t start = 0;
    size_t length;
    while ((length = framing_measure(bytes + start, size - start)) && start + length <= chosen)
        start += length;
    if (!length)
        return 0;
    size_t prefix = 1;
    while (bytes[start + prefix - 1] & 0x80)
        prefix++;
    ProtobufCAllocator allocator = {allocate, keep, &mutator};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, length - prefix, bytes + start + prefix);
    if (!message)
        return 0;

    g_autoptr(GByteArray) out = g_byte_array_new();
    size_t choice = below(&mutator, 32);
    g_byte_array_append(out, bytes, choice == 0 ? start + length : start);
    mutate_message(&mutator, message);
    if (choice != 1)
        framing_append(out, message);
    g_byte_array_append(out, bytes + start + length, size - start - length);
    if (!out->len || out->len > max_size)
        return 0;
    memcpy(bytes, out->data, out->len);
    return out->len;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    if (target.has_offsets && size > WINDOW_BYTES && seed % 8 != 0) {
        LLVMFuzzerMutate(bytes + seed / 8 % (size - WINDOW_BYTES + 1), WINDOW_BYTES, WINDOW_BYTES);
        return size;
    }
    size_t prefix = target.prefix_bytes;
    if (!target.message_type || size <= prefix || max_size <= prefix || seed % 8 == 0)
        return LLVMFuzzerMutate(bytes, size, max_size);
    if (prefix && seed % 8 == 1) {
        LLVMFuzzerMutate(bytes, prefix, prefix);
        return size;
    }
    size_t mutated = mutate_messages(target.message_type, bytes + prefix, size - prefix,
                                     max_size - prefix, seed);
    return mutated ? prefix + mutated : LLVMFuzzerMutate(bytes, size, max_size);
}
