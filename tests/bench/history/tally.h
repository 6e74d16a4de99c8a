/* Sums the CPU time that was generated, before any thinning, so that answers can be checked. */
#pragma once

#include "tests/bench/history/scene.h"

/* Only samples in `range` count. Borrows `name`. */
struct tally *tally_new(const char *name, struct stretch range);
void tally_free(struct tally *tally);

void tally_add(struct tally *tally, const struct dictionary *dictionary, const GArray *samples);
/* Prints "tally RANGE KIND NAME NANOSECONDS" lines, where KIND is "program", "self" or "total". */
void tally_print(const struct tally *tally);
