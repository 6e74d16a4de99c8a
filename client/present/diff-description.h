/* Phrases that say how two profiles are compared. The text and HTML outputs share them. */
#pragma once

#include "client/analysis/diff.h"

/* A sentence on whether totals or rates are compared, and why. The caller frees it. */
char *diff_description_normalization(const struct diff *diff);

/* Each way in which the two sides may not be comparable, as a phrase of raw text. */
GStrv diff_description_warnings(const struct diff *diff);

/* Of its times: "ms" or "ms/s". */
const char *diff_description_unit(const struct diff *diff);
