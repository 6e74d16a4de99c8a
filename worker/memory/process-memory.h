/*
 * Reads the memory of a running process. The process may change it at any moment, and may be
 * hostile. A read that fails gives zeros and marks the reader as failed, so a parser needs to check
 * only once, at its end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/scoped.h"

/* Takes ownership of `fd`, which is like /proc/PID/mem. */
struct process_memory *process_memory_new(int fd);
void process_memory_free(struct process_memory *memory);
DEFINE_SCOPED(process_memory, process_memory_free)

/* Pages are cached until this is called. */
void process_memory_forget(struct process_memory *memory);
/* Starts a task: clears the failure, and lets the next `max_pages` pages be fetched. */
void process_memory_begin(struct process_memory *memory, unsigned max_pages);
bool process_memory_has_failed(const struct process_memory *memory);
/* True once a read has shown that the process has exited or called exec. */
bool process_memory_has_ended(const struct process_memory *memory);

void process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size);
/* Like process_memory_read(), but a failure only makes it return false. */
bool process_memory_try(struct process_memory *memory, uint64_t address, void *bytes, size_t size);

/* Reads a number of `width` bytes, from 1 to 8. */
uint64_t process_memory_number(struct process_memory *memory, uint64_t address, unsigned width);

static inline uint64_t process_memory_word(struct process_memory *memory, uint64_t address)
{
    return process_memory_number(memory, address, sizeof(uint64_t));
}

static inline int32_t process_memory_int(struct process_memory *memory, uint64_t address)
{
    return (int32_t)process_memory_number(memory, address, sizeof(int32_t));
}

static inline uint8_t process_memory_byte(struct process_memory *memory, uint64_t address)
{
    return process_memory_number(memory, address, 1);
}

/* Reads a C string into `text`, and cuts it to fit. Returns `text`. */
char *process_memory_string(struct process_memory *memory, uint64_t address, char *text,
                            size_t size);
