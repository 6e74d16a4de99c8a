/* A sample that is not unwound yet, with its process and mappings as they were when it was taken.
 */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/process/process.h"
#include "daemon/runtimes/runtime.h"

/* How far a pending sample has been unwound. It holds a reference to the module of each frame. */
struct unwind_progress {
    struct unwind_cursor cursor;
    size_t count;
    struct frame frames[];
};

struct raw_sample {
    int64_t time_ns;
    uint32_t flags; /* enum sample_flag */
    struct captured_sample captured;
    struct identity *identity;
    int64_t exec_ns; /* as in struct process */
    struct mapping_table *mappings;
    struct module *inherited_code;  /* as in struct process; may be NULL */
    struct runtime_sample *runtime; /* may be NULL */
    uint64_t stack_id;              /* of a wait's stack; 0 in a sample of CPU time */
    uint32_t tid;
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char thread_name[CAPTURE_NAME_BYTES];

    /* The fields below are set only in a copy from raw_sample_copy(). */
    struct unwind_progress *progress;
    struct location *awaited; /* the location whose rule it needs next, if it awaits a rule */
    struct sample_charge *charge;
    size_t bytes;
};

/* The result borrows from both arguments. Its `runtime` is NULL. */
struct raw_sample raw_sample_of(const struct kernel_event *sample, const struct process *process);

/* Counts the memory that a set of copied samples keeps alive. That includes their mapping tables,
 * each counted once: tables are copied on write, so an old one may live only for these samples. A
 * zeroed struct is empty. */
struct sample_charge {
    size_t bytes;
    GHashTable *tables; /* NULL while there are no copies */
};

/* Makes a copy that outlives the ring's record and the process, and adds it to `charge`. */
struct raw_sample *raw_sample_copy(const struct raw_sample *sample, struct sample_charge *charge);
/* Replaces the copy's `progress`. */
void raw_sample_save_progress(struct raw_sample *copy, const struct unwind_cursor *cursor,
                              const struct frame *frames, size_t count);
/* Sets `awaited`, which may be NULL. The copy keeps the location's module alive: its mappings may
 * not, once a new debug file has given them another module. */
void raw_sample_await(struct raw_sample *copy, struct location *location);
/* Recomputes the charge for the copy's mappings, which grow when /proc has been read. */
void raw_sample_update_charge(const struct raw_sample *copy);
/* Wipes the stack bytes, and refunds the charge. */
void raw_sample_free(struct raw_sample *copy);
