/* Gathers what a batch says about each process. A process has a new dictionary entry whenever it
 * changes, and all of them share one life. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"
#include "common/stream/intern-table.h"

struct life {
    int64_t start_ns;
    uint32_t pid;
    uint32_t pool;    /* a pool's entry, since pools have no start or PID to tell them apart */
    int64_t exit_ns;  /* INT64_MAX if the batch has no exit */
    int64_t exec_ns;  /* of its last program; its start if it had no exec */
    double busy_ns;   /* its CPU time, stalls and regions, or just over its busiest child's */
    uint32_t program; /* its entry at `exec_ns` */
    bool has_start;   /* the batch has its EVENT_START */
    bool is_pooled;   /* for the caller to set */
};

struct lives {
    struct intern_table table; /* struct life */
    uint32_t *of_entry;        /* by process entry: an id in `table` */
};

struct lives *lives_new(const struct batch *batch, const struct dictionary *dictionary);
void lives_free(struct lives *lives);
DEFINE_SCOPED(lives, lives_free)

/* The entry must have been in the dictionary at lives_new(). */
static inline struct life *lives_find(const struct lives *lives, uint32_t process)
{
    return intern_table_entry(&lives->table, lives->of_entry[process]);
}
