/* The table by which Go's runtime names its own frames. Stripping leaves it in place. */
#pragma once

#include "daemon/symbolize/worker/names/name-reader.h"

/* Borrows `file`. NULL unless it is a 64-bit program from Go 1.18 or later. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_free(struct go_table *table);

/* Fills in all of `frame`. In inlined code, the file and line are those of what was inlined. */
bool go_table_find(const struct go_table *table, uint64_t address, struct read_frame *frame);
