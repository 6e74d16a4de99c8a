/* Formats refer to strings and to the rows of their tables by number. These give equal things the
 * same one, in the order in which they are met. */
#pragma once

#include "common/stream/intern-table.h"

/* The id, from 1, of the row that starts with the same `key_bytes`, which must hold no padding.
 * When there is none, `row` is added, and its id is the table's new count. */
uint32_t numbering_add_row(struct intern_table *table, const void *row, size_t key_bytes);

struct string_numbering {
    GPtrArray *texts; /* valid UTF-8; the first is "" */
    GHashTable *indexes;
};

void string_numbering_init(struct string_numbering *strings);
void string_numbering_clear(struct string_numbering *strings);

/* The index in `texts` of any bytes, of which those that are no UTF-8 become U+FFFD. */
uint32_t string_numbering_add(struct string_numbering *strings, const char *text);
