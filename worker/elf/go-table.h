/* The table by which Go's runtime walks and names its own frames. Stripping leaves it in place. */
#pragma once

#include "common/byte-cursor.h"
#include "worker/elf/elf-file.h"

enum go_function_flag {
    GO_TOP_FRAME = 1,
    GO_WRITES_SP = 2,
    GO_ASSEMBLY = 4,
};

struct go_function {
    const char *name; /* NULL when unreadable, like every string here */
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
    uint64_t call_address;  /* an instruction whose position is that of the call */
};

/* A value that varies along a function: it is `value` from `start` to `end`. */
struct go_values {
    uint64_t start;
    uint64_t end;
    int32_t value;

    /* Private. */
    struct byte_cursor pairs;
    unsigned instruction_bytes;
};

/* Borrows `file`. NULL unless it is a 64-bit program from Go 1.18 or later. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_free(struct go_table *table);
const struct elf_file *go_table_file(const struct go_table *table);

/* False outside Go's code. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* In inlined code, the position is in what was inlined. */
struct go_position go_table_position(const struct go_table *table,
                                     const struct go_function *function, uint64_t address);

/* The innermost call that is inlined at `address`. False when there is none. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call);

/* The bytes between the stack pointer and the return address. Call go_values_next() first. */
struct go_values go_table_frame_sizes(const struct go_table *table,
                                      const struct go_function *function);
bool go_values_next(struct go_values *values);
