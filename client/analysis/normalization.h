/* Decides whether a diff compares total times or times per second. A whole run of a program does a
 * fixed amount of work however long it takes, so runs are compared in total. An arbitrary period
 * (EXTENT_STRETCH) holds more work the longer it is, so two periods are compared per second. */
#pragma once

#include "client/analysis/module-matching.h"

enum per {
    PER_UNSTATED,
    PER_RUN,
    PER_SECOND, /* per second of data, not counting gaps */
};

struct normalization {
    enum per per;
    bool was_stated; /* the user gave --per */
    /* True if totals are compared without --per, although the profiles differ in length and are not
     * both known to be whole runs. */
    bool is_doubtful;
    double scales[SIDE_COUNT]; /* multiplies each side's times before they are compared */
};

struct normalization normalization_choose(const struct view *const views[SIDE_COUNT],
                                          enum per stated);

/* Returns the value as --per spells it. */
const char *per_name(enum per per);
