/*
 * Reads objects on V8's heap. The garbage collector may have moved any of them, so each one's type
 * is checked before it is read. An object is given by its tagged pointer, as V8 stores it.
 */
#pragma once

#include <glib.h>

#include "common/byte-cursor.h"
#include "worker/jit/v8/layout.h"

struct v8_heap {
    struct process_memory *memory;
    struct v8_layout layout;
};

#define V8_NO_TYPE (-2)
#define V8_WEAK_TAG 2
/* Offsets that are the same in every version. */
#define BYTECODE_LENGTH 8
#define INTERPRETER_DATA_BYTECODE 8

/* Returns the instance type, or V8_NO_TYPE if `object` is not an object with a valid map. */
int32_t v8_type_of(const struct v8_heap *heap, uint64_t object);

static inline bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_type type)
{
    return v8_type_of(heap, object) == heap->layout.types[type];
}

static inline uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return process_memory_word(heap->memory, object - 1 + offset);
}

static inline int32_t v8_int_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return process_memory_int(heap->memory, object - 1 + offset);
}

/* A small integer is stored in the upper half of a word. */
static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* Each thread has a heap of its own. Returns the address of the object's struct Heap, or 0. */
uint64_t v8_owner_of(const struct v8_heap *heap, uint64_t object);

/* Returns an element of any kind of array of objects, or 0. A weak pointer is made strong. */
uint64_t v8_array_element(const struct v8_heap *heap, uint64_t array, int64_t index);

/* Bytes of the process's memory, read from `next` on. Reading past the end gives zeros. */
struct v8_bytes {
    struct process_memory *memory;
    uint64_t next;
    uint64_t end;
    bool has_failed;
};

/* Returns false if `array` is no kind of byte array. */
bool v8_bytes_open(const struct v8_heap *heap, uint64_t array, struct v8_bytes *bytes);
uint8_t v8_bytes_next(struct v8_bytes *bytes);
/* Reads a number that has 7 bits in each byte, lowest first. */
uint64_t v8_bytes_varint(struct v8_bytes *bytes);

/* The characters of a string that is in one piece. */
struct v8_text {
    uint64_t address;
    uint32_t length;
    unsigned width; /* 1 for Latin-1, 2 for UTF-16 */
};

/* Returns false if `string` is not a string, or is in several pieces. */
bool v8_text_find(const struct v8_heap *heap, uint64_t string, struct v8_text *text);
/* Returns up to `max_length` characters as UTF-8, or NULL if `string` is not a string. */
char *v8_string_read(const struct v8_heap *heap, uint64_t string, uint32_t max_length);
