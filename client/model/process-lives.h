/* Says which of the dictionary's process entries are the same process. A process gets a new entry
 * whenever it changes, and in each run of the daemon. */
#pragma once

#include "client/model/profile.h"

/* A time is 0 if unknown. */
struct process_life {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t latest_entry; /* dictionary id */
};

struct process_lives {
    /* In order of PID, and then of start. The first stands for dictionary id 0. */
    struct process_life *lives;
    uint32_t count;
    uint32_t *of_entry; /* by dictionary process id: an index of `lives` */
};

struct process_lives *process_lives_new(const struct profile *profile);
void process_lives_free(struct process_lives *lives);
DEFINE_SCOPED(process_lives, process_lives_free)
