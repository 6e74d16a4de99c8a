/* Adds processes, locations and stacks to the current dictionary, and adds the locations' names as
 * they arrive. */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/process/identity.h"
#include "daemon/unwind/frame.h"

struct interner *interner_new(void);
void interner_free(struct interner *interner);

struct dictionary *interner_dictionary(const struct interner *interner);
/* The number of the current dictionary, counted from 1. */
uint32_t interner_generation(const struct interner *interner);
/* Starts an empty dictionary. Unnamed locations in the old one stay unnamed. */
void interner_restart(struct interner *interner);

uint32_t interner_process(struct interner *interner, struct identity *identity);

/* Returns the id of the stack that `frames` form on top of the stack `root`, which may be 0.
 * `seen_ns` is the time of the oldest sample that may need the names of these frames; see
 * interner_unnamed_since_ns(). */
uint32_t interner_stack(struct interner *interner, uint32_t root, const struct frame_list *frames,
                        int64_t seen_ns);

/* Copies into the dictionary the names that locations have gained since the last call. */
void interner_take_names(struct interner *interner);
/* The same for a location whose lookup had already ended without a name. */
void interner_take_late_name(struct interner *interner, const struct location *location);
/* Returns the time of the oldest sample that may still be waiting for a symbol or source lines, or
 * INT64_MAX. */
int64_t interner_unnamed_since_ns(const struct interner *interner);
/* Whether every location has at least its symbol. Some may still lack source lines. */
bool interner_has_all_symbols(const struct interner *interner);
