/* Finds the columns in packed Records that are worth a zstd block of their own. Each block has its
 * own Huffman table, and a table that fits one column codes it in fewer bits. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Appends the offsets in `records`, as size_t and in order, at which to end a block. */
void column_finder_find(const uint8_t *records, size_t size, GArray *offsets);
