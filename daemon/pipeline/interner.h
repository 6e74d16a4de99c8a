/* Adds processes, locations and stacks to the current dictionary, and adds the locations' names as
 * they arrive. */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/pipeline/raw-sample.h"
#include "daemon/unwind/frame.h"

struct interner *interner_new(void);
void interner_free(struct interner *interner);

struct dictionary *interner_dictionary(const struct interner *interner);
/* The number of the current dictionary, counted from 1. */
uint32_t interner_generation(const struct interner *interner);
/* Starts an empty dictionary, and hands the old one to the caller. Unnamed locations in that stay
 * unnamed. */
struct dictionary *interner_restart(struct interner *interner);

uint32_t interner_process(struct interner *interner, struct identity *identity);
uint32_t interner_thread(struct interner *interner, const struct raw_sample *raw);

/* Returns the id of the stack that `frames` form on top of the stack `root`, which may be 0.
 * `seen_ns` is the time of the oldest sample that may need the names of these frames; see
 * interner_unnamed_since_ns(). */
uint32_t interner_stack(struct interner *interner, uint32_t root, const struct frame_list *frames,
                        int64_t seen_ns, bool is_wait);

/* Copies into the dictionary the names that locations have gained since the last call. */
void interner_take_names(struct interner *interner);
/* The same for a location whose lookup had already ended without a name. */
void interner_take_late_name(struct interner *interner, const struct location *location);
/* Returns the time of the oldest sample that may still be waiting for a symbol or source lines, or
 * INT64_MAX. */
int64_t interner_unnamed_since_ns(const struct interner *interner, bool with_waits);
/* Whether every location has at least its symbol. Some may still lack source lines. */
bool interner_has_all_symbols(const struct interner *interner);
