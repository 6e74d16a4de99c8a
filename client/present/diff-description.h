/* Phrases that say how two profiles are compared. The text and HTML outputs share them. */
#pragma once

#include "client/analysis/diff.h"

/* Returns a sentence that says whether totals or rates are compared, and why. The caller frees
 * it. */
char *diff_description_normalization(const struct diff *diff);

/* Returns a phrase for each reason why the profiles may not be comparable. The phrases are not
 * escaped. */
GStrv diff_description_warnings(const struct diff *diff);

/* Returns the unit of the diff's times: "ms" or "ms/s". */
const char *diff_description_unit(const struct diff *diff);
