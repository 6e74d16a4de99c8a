/*
 * Reads pclntab, the table with which Go's runtime unwinds and names its own frames. Stripping a
 * program does not remove the table.
 */
#pragma once

#include "common/byte-cursor.h"
#include "worker/elf/elf-file.h"

enum go_function_flag {
    GO_TOP_FRAME = 1,
    GO_WRITES_SP = 2,
    GO_ASSEMBLY = 4,
};

struct go_function {
    const char *name; /* NULL if unreadable, like every string in this header */
    uint64_t start;
    uint64_t end;
    unsigned flags;
    uint64_t record; /* private */
};

struct go_position {
    const char *file;
    uint32_t line;
};

struct go_inlined_call {
    const char *name;
    uint32_t function_line; /* 0 before Go 1.20 */
    uint64_t call_address;  /* an address whose file and line are those of the call site */
};

/* An iterator over a value that varies with the address in a function, such as the frame size.
 * `value` applies to the addresses from `start` up to `end`. */
struct go_values {
    uint64_t start;
    uint64_t end;
    int32_t value;

    /* Private. */
    struct byte_cursor pairs;
    unsigned instruction_bytes;
};

/* Whether Go built the file, whatever its version. */
bool go_table_is_expected(const struct elf_file *file);

/* Borrows `file`. Returns NULL unless the file is a 64-bit program built by Go 1.18 or later. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_free(struct go_table *table);
const struct elf_file *go_table_file(const struct go_table *table);

/* Finds the function around `address`. Returns false outside Go code. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Returns the file and line of `address`. In inlined code, they are in the inlined function. */
struct go_position go_table_position(const struct go_table *table,
                                     const struct go_function *function, uint64_t address);

/* Searches for the lists of inlined calls, which the next two functions need. */
void go_table_find_inlined_calls(struct go_table *table);

/* Whether the function has inlined calls that were not found, as with an unknown version of Go. */
bool go_table_lacks_inlined_calls(const struct go_table *table, const struct go_function *function);

/* Finds the innermost inlined call at `address`. Returns false if there is none. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call);

/* Iterates over the distance from the stack pointer to the return address. Call go_values_next() to
 * get the first value. */
struct go_values go_table_frame_sizes(const struct go_table *table,
                                      const struct go_function *function);
bool go_values_next(struct go_values *values);
