/*
 * The lines of one unit. libdw's own table takes several times the memory, and sorts the lines of
 * code that the linker discarded, which count from address 0, in among the real ones.
 */
#pragma once

#include "worker/names/line-header.h"

struct line_row {
    uint64_t address;
    uint32_t file; /* for line_header_path() */
    uint32_t line; /* 0 for code that belongs to no line */
};

/* Runs the header's program, and leaves out the sequences that start below `code_start`. */
struct line_table *line_table_read(const struct line_header *header, uint64_t code_start);
void line_table_free(struct line_table *table);

/* The row of the instruction at `address`, or NULL. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

/* The first of the rows that start exactly there, or NULL: at a function's entry, its own line
 * and not that of something inlined. */
const struct line_row *line_table_entry(const struct line_table *table, uint64_t address);
