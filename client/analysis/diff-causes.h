/*
 * Says which processes account for a diff's change, and through which call paths. A cause is a root
 * of the diff, or one label of a root where a few labels explain what the root did. Only changes
 * beyond sampling noise are named.
 */
#pragma once

#include "client/analysis/diff-paths.h"
#include "client/model/view-labels.h"

#define CAUSES_MAX 3

enum cause_kind {
    CAUSE_GREW,
    CAUSE_SHRANK,
    CAUSE_APPEARED, /* it has no samples on the old side */
    CAUSE_VANISHED,
    CAUSE_MOVED, /* its total is within noise, but some paths grew and others shrank */
};

struct cause {
    enum cause_kind kind;
    uint32_t root;         /* a diff node */
    const char *label;     /* NULL if the cause is a whole root that has several labels */
    const char *container; /* the container that has most of the change, or NULL */
    struct change change;
    struct changed_paths paths;
};

enum diff_verdict {
    DIFF_UNCHANGED, /* there are no causes, and the total is within the noise of a row */
    DIFF_EXPLAINED,
    DIFF_SPREAD,    /* the causes, if any, have under half of the total's change */
    DIFF_CANCELLED, /* growth and shrinkage leave the total about the same */
};

/* The strings live as long as the diff's views. */
struct diff_causes {
    enum diff_verdict verdict;
    struct cause causes[CAUSES_MAX]; /* the largest first */
    unsigned count;
    /* True for a side whose lost and suspended samples could make up half of the first cause, or
     * else of the total's change. */
    bool lacks_samples[SIDE_COUNT];
};

/* `labels` are those of the diff's views, with LABELS_WITH_STACKS. */
struct diff_causes diff_causes_find(const struct diff *diff,
                                    struct view_labels *const labels[SIDE_COUNT]);
