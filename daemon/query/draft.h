/* Lists the segments that cover a stretch of time at some level. It reads no file. */
#pragma once

#include "daemon/history/index.h"

struct draft_read {
    struct segment *segment; /* borrowed */
    struct stretch range;
};

struct draft {
    GArray *reads;  /* struct draft_read, oldest first */
    GArray *events; /* the gaps between segments, and which stretches are thinned */
    /* Where the wanted level had expired or was lost, and only a coarser one is left. */
    struct stretch coarser;
};

struct draft *draft_new(void);
void draft_free(struct draft *draft);
DEFINE_SCOPED(draft, draft_free)

/* Appends the range at `level`, or at finer levels where that has not been made yet. Where only a
 * coarser level is left, it takes that if `falls_back` is true, and else has a gap. */
void draft_add(struct draft *draft, const struct index *index, struct stretch range, unsigned level,
               bool falls_back);
/* Adds an EVENT_THINNED, unless the level is 0. */
void draft_note_thinned(struct draft *draft, struct stretch stretch, unsigned level);
