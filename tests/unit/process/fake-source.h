/* A process_source whose /proc holds what a test puts there, and whose background reads finish only
 * when the test says so. */
#pragma once

#include "daemon/os/process-source.h"

/* A single-threaded process. */
struct fake_process {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t uid;
    int64_t start_ns;
    const char *name;
    uint64_t code; /* the address of its one executable mapping */
    bool is_stuck; /* in an exec, so that its origin cannot be read */
    struct procfs_label label;
};

struct fake_source {
    GHashTable *processes;
    GQueue reads; /* background reads that have not been delivered */
    GQueue label_reads;
    unsigned waits; /* calls that could have made the event loop wait */
};

/* The result borrows `fake`, and clears it when it is freed. */
struct process_source fake_source_init(struct fake_source *fake);
/* Replaces any process with the same PID. */
void fake_source_put(struct fake_source *fake, struct fake_process process);
void fake_source_remove(struct fake_source *fake, uint32_t pid);
/* Delivers the oldest background read, which saw /proc as it was when the read started. Returns
 * false if there is none. */
bool fake_source_deliver(struct fake_source *fake);
/* The same for the reads of labels, which have a queue of their own. */
bool fake_source_deliver_label(struct fake_source *fake);
