/* Enters locations and identities into the current segment's dictionary, and names as they arrive.
 */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/process/identity.h"

struct interner *interner_new(void);
void interner_free(struct interner *interner);

struct dictionary *interner_dictionary(const struct interner *interner);
/* Counts the dictionaries, from 1. */
uint32_t interner_generation(const struct interner *interner);
/* Moves on to an empty dictionary. Locations that still lack their names keep lacking them. */
void interner_restart(struct interner *interner);

uint32_t interner_process(struct interner *interner, struct identity *identity);

/* The stack of `locations`, leaf first, called from the stack `below`. They were seen no earlier
 * than `seen_ns`. */
uint32_t interner_stack(struct interner *interner, uint32_t below,
                        struct location *const *locations, size_t count, int64_t seen_ns);

/* Names the locations whose locations have been named since. */
void interner_take_names(struct interner *interner);
/* When the oldest location that lacks its final name was seen, or INT64_MAX. */
int64_t interner_unnamed_since_ns(const struct interner *interner);
/* Whether lines are all that any location lacks. */
bool interner_has_all_symbols(const struct interner *interner);
