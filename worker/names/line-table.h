/*
 * The line table of one unit. libdw's own table takes several times the memory. It also mixes the
 * real lines with those of code that the linker discarded, whose addresses start at 0.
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

/* Returns the row that covers `address`, or NULL. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

/* Returns the first row that starts exactly at `address`, or NULL. At a function's entry, that row
 * has the function's own line, and not the line of inlined code. */
const struct line_row *line_table_entry(const struct line_table *table, uint64_t address);
