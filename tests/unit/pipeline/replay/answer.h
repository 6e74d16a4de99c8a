/* Turns samples and events into text that a test can compare. Lines are sorted. Times are in
 * milliseconds from `origin_ns`, PIDs are the recorded ones, and paths have no directory. */
#pragma once

#include "daemon/history/store.h"

struct answer {
    /* "PID/NAME FUNCTION:LINE;FUNCTION:LINE... COUNTx WEIGHTms", root first. Flags, such as
     * "[incomplete]", come before the root. A frame without a name is "?". */
    char *stacks;
    /* "TIME KIND PID/NAME DETAILS", each once. */
    char *events;
    uint64_t samples;
    uint64_t stolen_us;
    uint64_t lost_samples;
    unsigned segments;
};

/* All of history from the boot time `since_ns` on. */
struct answer *answer_read(struct store *store, int64_t origin_ns, int64_t since_ns);
void answer_free(struct answer *answer);
DEFINE_SCOPED(answer, answer_free)

/* Appends a line for each sample, "TIME PID/NAME FUNCTION:LINE;... WEIGHTms", and for each event.
 */
void answer_append_batch(GString *text, const struct dictionary *dictionary,
                         const struct batch *batch, int64_t origin_ns);
