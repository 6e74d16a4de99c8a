/* Writes the group of each thread under every value of --by. The page can then change its grouping
 * without knowing the rules by which groups are formed and named. */
#pragma once

#include <stdio.h>

#include "client/model/profile.h"

/* `threads` (uint32_t) has the dictionary ids of the page's threads, in the page's order. */
void groupings_write(FILE *file, const struct profile *profile, const GArray *threads);
