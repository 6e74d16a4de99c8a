/* A fake of daemon/pipeline/recorder.c, which needs the kernel. It has every function that the
 * server calls, and samples nothing. */
#pragma once

#include "daemon/pipeline/recorder.h"

struct recorder {
    const struct process_table *processes;
    struct machine_suspension suspension;
    const struct subscriber *subscriber;
    void *context;
    size_t followed_count;
    unsigned cut_count;
    bool has_sweep_readers;

    /* A test sets these to make the server wait. */
    const GArray *waiting;         /* struct sample: the samples that lack unwind rules, or NULL */
    struct dictionary *dictionary; /* of `waiting` */
    bool has_unread_waits;
};
