/*
 * Chooses what a query reads. The range is cut into stretches, and each is read from one level. The
 * cuts lie on borders between the coarser side's cells, so nothing is counted twice or left out.
 */
#pragma once

#include "daemon/query/part-finder.h"

struct plan_read {
    struct segment *segment; /* held */
    int64_t shift_ns;
    struct stretch range;
    unsigned contents;
    double ratio;    /* if over 1, samples may be thinned to this as they are read */
    int64_t cell_ns; /* for that thinning */
};

struct plan {
    GArray *reads;         /* struct plan_read; for each content, oldest first */
    GArray *events;        /* the gaps between segments, and which stretches are thinned */
    struct stretch hidden; /* where pools may hide what the selection asks for, if anywhere */
    bool is_complete;      /* false if time ran out, so that the plan must be made again */
};

/* It reads indexes for a limited time. The finder remembers them, so each attempt gets further.
 * Fails only if the question is `exact`, and some of its range has no full detail left. */
struct plan *plan_new(const struct index *index, const struct question *question,
                      struct part_finder *finder, GError **error);
void plan_free(struct plan *plan);

/* Returns the contents that must be read from the segment to give `contents`. */
unsigned plan_stored_contents(const struct segment *segment, unsigned contents);
