/* Export formats refer to strings and table rows by number. These functions give equal values the
 * same number, in order of first use. */
#pragma once

#include "common/stream/intern-table.h"

/*
 * Returns the id, from 1, of the row whose first `key_bytes` equal those of `row`. The key must
 * contain no padding. If there is no such row, `row` is added, and its id is the table's new count.
 */
uint32_t numbering_add_row(struct intern_table *table, const void *row, size_t key_bytes);

struct string_numbering {
    GPtrArray *texts; /* valid UTF-8; the first is "" */
    GHashTable *indexes;
};

void string_numbering_init(struct string_numbering *strings);
void string_numbering_clear(struct string_numbering *strings);

/* Returns the index of `text` in `texts`, and adds it if it is new. Invalid UTF-8 becomes
 * U+FFFD. */
uint32_t string_numbering_add(struct string_numbering *strings, const char *text);
