/* Makes the content of a level from that of a finer level, or of the same one. Times are Unix time.
 * Nothing in this folder does I/O. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* `batch` has all the samples and events of the range, except EVENT_TOTALs. Above level 0, it gains
 * one of those for each process and cell. */
void thinning_apply(struct batch *batch, struct dictionary *dictionary, unsigned level,
                    int64_t since_ns, int64_t until_ns);

/* Removes all that lies before `since_ns`, and the events of processes that had ended by then. */
void thinning_forget_before(struct batch *batch, const struct dictionary *dictionary,
                            int64_t since_ns);
