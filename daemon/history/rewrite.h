/*
 * A rewrite reads a run of ended segments, and writes them as one segment of a level. That indexes
 * raw segments, thins a level into the next, joins small segments, or drops what has expired.
 *
 * The result gets its name only once it is whole and synced, and the inputs are not touched. Its
 * name says which sequence numbers it holds, so after a crash each of them still counts once.
 */
#pragma once

#include "daemon/history/segment.h"

#define REWRITE_MAX_INPUTS 64
/* rewrite_run() returns this plus the position of an input that it could not read. */
#define REWRITE_UNREADABLE 160

struct rewrite {
    struct segment_label label; /* of the result, which has nothing from before `earliest_ns` */
    GPtrArray *inputs;          /* struct segment, held */
    /* The labels of the result and the inputs, for rewrite_run(). Their epochs are as of now. */
    GStrv names;
};

void rewrite_free(struct rewrite *rewrite);

/*
 * `names` is that of a struct rewrite: the result's name, and then each input's label and name.
 * Returns 0, an errno if the result cannot be written, or REWRITE_UNREADABLE and more. Damage in
 * full detail is no failure: the result gets a gap.
 */
int rewrite_run(const char *directory, char *const *names);
