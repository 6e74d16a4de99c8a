#include "common/stream/framing.h"

#include "common/error.h"
#include "common/stream/quick-unpack.h"

/* A length prefix has at most five bytes: 35 bits are enough for any `max_bytes`. */
#define LENGTH_MAX_BYTES 5

/* Limits the total that unpacking one message may allocate. That bounds memory, since two bytes of
 * protobuf can unpack to a hundred. It also bounds time, since protobuf-c merges repeats of one
 * field in quadratic time. */
#define UNPACKED_BYTES_PER_BYTE 16
#define UNPACKED_SPARE_BYTES (1u << 20)

struct framing {
    const ProtobufCMessageDescriptor *type;
    size_t max_bytes;
    GByteArray *buffer;
    size_t consumed_bytes;
    ProtobufCMessage *message;
    ProtobufCAllocator allocator;
    size_t budget_bytes;
};

void framing_append(GByteArray *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    size_t rest = size;
    do {
        uint8_t byte = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
        g_byte_array_append(out, &byte, 1);
        rest >>= 7;
    } while (rest);

    size_t start = out->len;
    g_byte_array_set_size(out, start + size);
    protobuf_c_message_pack(message, out->data + start);
}

void framing_append_header(GByteArray *out, const Profd__Header *header)
{
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_HEADER;
    record.header = (Profd__Header *)header;
    framing_append(out, &record.base);
}

void framing_append_end(GByteArray *out, const Profd__End *end)
{
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_END;
    record.end = (Profd__End *)end;
    framing_append(out, &record.base);
}

static void *allocate(void *data, size_t size)
{
    struct framing *framing = data;
    if (size > framing->budget_bytes)
        return NULL;
    framing->budget_bytes -= size;
    return g_malloc(MAX(size, 1));
}

static void release(void *data G_GNUC_UNUSED, void *pointer)
{
    g_free(pointer);
}

struct framing *framing_new(const ProtobufCMessageDescriptor *type, size_t max_bytes)
{
    struct framing *framing = g_new(struct framing, 1);
    *framing = (struct framing){
        .type = type,
        .max_bytes = max_bytes,
        .buffer = g_byte_array_new(),
        .allocator = {.alloc = allocate, .free = release, .allocator_data = framing},
    };
    return framing;
}

static void drop_message(struct framing *framing)
{
    protobuf_c_message_free_unpacked(g_steal_pointer(&framing->message), &framing->allocator);
}

void framing_free(struct framing *framing)
{
    if (!framing)
        return;
    drop_message(framing);
    g_byte_array_unref(framing->buffer);
    g_free(framing);
}

void framing_feed(struct framing *framing, const void *bytes, size_t size)
{
    /* Compacts only when that frees half of the buffer, so that no byte is moved often. */
    if (framing->consumed_bytes > framing->buffer->len / 2) {
        g_byte_array_remove_range(framing->buffer, 0, framing->consumed_bytes);
        framing->consumed_bytes = 0;
    }
    g_byte_array_append(framing->buffer, bytes, size);
}

/* Returns the varint's size. Returns 0 if the varint is incomplete, and *length is then a lower
 * bound. */
static size_t read_length(const uint8_t *bytes, size_t size, uint64_t *length)
{
    *length = 0;
    for (size_t i = 0; i < MIN(size, LENGTH_MAX_BYTES); i++) {
        *length |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (!(bytes[i] & 0x80))
            return i + 1;
    }
    if (size >= LENGTH_MAX_BYTES)
        *length = UINT64_MAX;
    return 0;
}

size_t framing_measure(const void *bytes, size_t size)
{
    uint64_t length;
    size_t prefix = read_length(bytes, size, &length);
    return prefix && length <= size - prefix ? prefix + length : 0;
}

static ProtobufCMessage *unpack(struct framing *framing, typeof(quick_unpack) *function,
                                const uint8_t *bytes, size_t size)
{
    framing->budget_bytes = framing->max_bytes * UNPACKED_BYTES_PER_BYTE + UNPACKED_SPARE_BYTES;
    return function(framing->type, &framing->allocator, size, bytes);
}

const void *framing_next(struct framing *framing, GError **error)
{
    drop_message(framing);
    size_t size = framing->buffer->len - framing->consumed_bytes;
    if (!size)
        return NULL;

    const uint8_t *bytes = framing->buffer->data + framing->consumed_bytes;
    uint64_t length;
    size_t prefix = read_length(bytes, size, &length);
    if (length > framing->max_bytes)
        return error_set(error, ERROR_DAMAGED, "damaged: a message is over the limit of %zu bytes",
                         framing->max_bytes);
    if (!prefix || length > size - prefix)
        return NULL;

    if (framing->type == &profd__record__descriptor)
        framing->message = unpack(framing, quick_unpack, bytes + prefix, length);
    if (!framing->message)
        framing->message = unpack(framing, protobuf_c_message_unpack, bytes + prefix, length);
    if (!framing->message)
        return error_set(error, ERROR_DAMAGED, "damaged: a message is not a valid %s",
                         framing->type->short_name);
    framing->consumed_bytes += prefix + length;
    return framing->message;
}

bool framing_has_partial(const struct framing *framing)
{
    return framing->consumed_bytes < framing->buffer->len;
}
