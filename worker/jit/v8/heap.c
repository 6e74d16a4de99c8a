#include "worker/jit/v8/heap.h"

#include "common/js-script.h"

/* These are the same in every version. */
#define MAP_TYPE 12
#define ARRAY_LENGTH 8
#define ARRAY_DATA 16
#define STRING_DATA 16 /* the characters, the first part, the whole string, or the resource */
#define STRING_MORE 24 /* the second part, the offset of a slice, or the external characters */

#define IS_ONE_BYTE 8
#define IS_UNCACHED 16
#define RESOURCE_DATA 8

#define BYTES_MAX (4u << 20)
#define STRING_MAX_DEPTH 32
#define STRING_MAX_PARTS 256

enum string_form {
    STRING_SEQUENTIAL = 0,
    STRING_CONS = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICED = 3,
    STRING_THIN = 5,
    STRING_FORM_MASK = 7,
};

static bool read_map(const struct v8_heap *heap, uint64_t object, uint64_t *map)
{
    return object % 8 == 1 && process_memory_try(heap->memory, object - 1, map, sizeof *map) &&
           *map % 8 == 1;
}

static int32_t type_in_map(const struct v8_heap *heap, uint64_t map)
{
    uint16_t type;
    return process_memory_try(heap->memory, map - 1 + MAP_TYPE, &type, sizeof type) ? type
                                                                                    : V8_NO_TYPE;
}

/* The old copy of an object that has moved has its new address in place of its map, untagged. */
int32_t v8_type_of(const struct v8_heap *heap, uint64_t object)
{
    uint64_t map;
    uint64_t map_of_map;
    return read_map(heap, object, &map) && read_map(heap, map, &map_of_map) &&
                   type_in_map(heap, map_of_map) == heap->layout.types[V8_MAP]
               ? type_in_map(heap, map)
               : V8_NO_TYPE;
}

uint64_t v8_owner_of(const struct v8_heap *heap, uint64_t object)
{
    const struct v8_version *version = &heap->layout.version;
    uint64_t header = object & -(uint64_t)JS_PAGE_BYTES;
    if (version->has_page_metadata)
        header = process_memory_word(heap->memory, header + JS_PAGE_METADATA);
    return process_memory_word(heap->memory, header + version->page_heap);
}

uint64_t v8_array_element(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    static const enum v8_type kinds[] = {V8_FIXED_ARRAY, V8_WEAK_FIXED_ARRAY,
                                         V8_PROTECTED_FIXED_ARRAY, V8_TRUSTED_FIXED_ARRAY,
                                         V8_TRUSTED_WEAK_FIXED_ARRAY};
    int32_t type = v8_type_of(heap, array);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (type == heap->layout.types[kinds[i]] && index >= 0 &&
            index < v8_integer(v8_field(heap, array, ARRAY_LENGTH)))
            return v8_field(heap, array, ARRAY_DATA + index * sizeof array) &
                   ~(uint64_t)V8_WEAK_TAG;
    return 0;
}

bool v8_bytes_open(const struct v8_heap *heap, uint64_t array, struct v8_bytes *bytes)
{
    if (!v8_is(heap, array, V8_BYTE_ARRAY) && !v8_is(heap, array, V8_TRUSTED_BYTE_ARRAY))
        return false;
    uint32_t size = v8_integer(v8_field(heap, array, ARRAY_LENGTH));
    uint64_t start = array - 1 + ARRAY_DATA;
    *bytes = (struct v8_bytes){heap->memory, start, start + size, false};
    return size <= BYTES_MAX;
}

uint8_t v8_bytes_next(struct v8_bytes *bytes)
{
    bytes->has_failed |= bytes->next >= bytes->end || process_memory_has_failed(bytes->memory);
    return bytes->has_failed ? 0 : process_memory_byte(bytes->memory, bytes->next++);
}

uint64_t v8_bytes_varint(struct v8_bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = v8_bytes_next(bytes);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    bytes->has_failed = true;
    return 0;
}

static int32_t string_type(const struct v8_heap *heap, uint64_t string)
{
    int32_t type = v8_type_of(heap, string);
    return type < JS_FIRST_TYPE_AFTER_STRINGS ? type : V8_NO_TYPE;
}

static uint32_t string_length(const struct v8_heap *heap, uint64_t string)
{
    return v8_int_field(heap, string, JS_STRING_LENGTH);
}

static uint64_t external_characters(const struct v8_heap *heap, uint64_t string, int32_t type)
{
    if (!(type & IS_UNCACHED))
        return v8_field(heap, string, STRING_MORE);
    return process_memory_word(heap->memory, v8_field(heap, string, STRING_DATA) + RESOURCE_DATA);
}

bool v8_text_find(const struct v8_heap *heap, uint64_t string, struct v8_text *text)
{
    if (string_type(heap, string) < 0)
        return false;
    text->length = string_length(heap, string);
    uint64_t offset = 0;
    for (int depth = 0; depth < STRING_MAX_DEPTH; depth++) {
        int32_t type = string_type(heap, string);
        enum string_form form = type & STRING_FORM_MASK;
        if (type < 0 || offset + text->length > string_length(heap, string))
            return false;
        if (form == STRING_SEQUENTIAL || form == STRING_EXTERNAL) {
            text->width = type & IS_ONE_BYTE ? 1 : 2;
            text->address = form == STRING_EXTERNAL ? external_characters(heap, string, type)
                                                    : string - 1 + STRING_DATA;
            text->address += offset * text->width;
            return true;
        }
        if (form == STRING_SLICED)
            offset += (uint32_t)v8_integer(v8_field(heap, string, STRING_MORE));
        string = v8_field(heap, string, STRING_DATA);
    }
    return false;
}

/* Appends UTF-16 to `units` until that has `max_length`. */
static bool append_string(const struct v8_heap *heap, uint64_t string, GArray *units,
                          uint32_t max_length)
{
    uint64_t parts[STRING_MAX_DEPTH] = {string};
    size_t count = 1;
    for (int step = 0; count > 0 && units->len < max_length; step++) {
        uint64_t part = parts[--count];
        struct v8_text text;
        if (step == STRING_MAX_PARTS || string_type(heap, part) < 0)
            return false;
        if (v8_text_find(heap, part, &text)) {
            for (uint64_t i = 0; i < text.length && units->len < max_length; i++) {
                gunichar2 unit =
                    process_memory_number(heap->memory, text.address + i * text.width, text.width);
                g_array_append_val(units, unit);
            }
        } else if ((string_type(heap, part) & STRING_FORM_MASK) == STRING_CONS &&
                   count + 2 <= STRING_MAX_DEPTH) {
            parts[count++] = v8_field(heap, part, STRING_MORE);
            parts[count++] = v8_field(heap, part, STRING_DATA);
        } else {
            return false;
        }
    }
    return true;
}

char *v8_string_read(const struct v8_heap *heap, uint64_t string, uint32_t max_length)
{
    g_autoptr(GArray) units = g_array_new(TRUE, FALSE, sizeof(gunichar2));
    if (!append_string(heap, string, units, max_length))
        return NULL;
    /* JavaScript allows a zero, and half of a surrogate pair. UTF-8 text does not. */
    gunichar2 *text = (gunichar2 *)units->data;
    for (guint i = 0; i < units->len; i++) {
        if (text[i] >> 10 == 0x36 && text[i + 1] >> 10 == 0x37)
            i++;
        else if (!text[i] || text[i] >> 11 == 0x1b)
            text[i] = 0xfffd;
    }
    return g_utf16_to_utf8(text, units->len, NULL, NULL, NULL);
}
