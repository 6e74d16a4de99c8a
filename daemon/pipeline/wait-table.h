/*
 * Joins waits to their stacks. A stack is unwound once, and is then only two ids of the dictionary,
 * for as long as waits may refer to it. A wait stays here until its stack has been unwound.
 */
#pragma once

#include "daemon/pipeline/interner.h"
#include "daemon/pipeline/wait-splitter.h"

/* Borrows `interner`. */
struct wait_table *wait_table_new(struct interner *interner);
void wait_table_free(struct wait_table *table);

/* Call it before `raw` goes to the unwinder. */
void wait_table_expect_stack(struct wait_table *table, const struct raw_sample *raw);
/* `id` is a stack of the dictionary, or 0 if `raw` will never be unwound. */
void wait_table_set_stack(struct wait_table *table, const struct raw_sample *raw, uint32_t id,
                          bool is_whole);
void wait_table_release(struct wait_table *table, uint64_t stack_id);

/* Ignores a wait whose stack was never expected. */
void wait_table_add(struct wait_table *table, uint64_t stack_id, const struct captured_wait *wait);
/* `raw` says whose wait it is. */
void wait_table_add_without_stack(struct wait_table *table, const struct raw_sample *raw,
                                  const struct captured_wait *wait);

/* Splits the waits that have been added since the last wait_table_take(). */
void wait_table_split(struct wait_table *table, suspension_test *test, void *context);
/* Moves the waits that have their stacks to `samples`. */
void wait_table_take(struct wait_table *table, GArray *samples);
/* Appends the waits that are left, without stacks. */
void wait_table_list(const struct wait_table *table, GArray *samples);

/* Call it just after the interner has started a new dictionary. */
void wait_table_move_stacks(struct wait_table *table, const struct dictionary *old);
