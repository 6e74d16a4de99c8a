/* A sample that has not been unwound, with all that it needs from the moment when it was taken. */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/process/process.h"

struct raw_sample {
    int64_t time_ns;
    uint32_t flags; /* enum sample_flag */
    struct captured_sample captured;
    struct identity *identity;
    struct mapping_table *mappings;
    struct module *inherited_code; /* as in struct process; may be NULL */
    /* Of its kernel frames, or NULL until they are looked up. A copy holds their modules: a BPF
     * program may be gone, or another at its address, when the sample has done waiting. */
    struct location *const *kernel_locations;
    uint32_t tid;
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char thread_name[CAPTURE_NAME_BYTES];

    /* Of a copy only. */
    struct location *awaited; /* whose rule it needs next; NULL for its mappings or their files */
    struct sample_charge *charge;
    size_t bytes;
};

/* Borrows from both arguments. */
struct raw_sample raw_sample_of(const struct kernel_event *sample, const struct process *process);

/* What some copies keep alive. A process that maps something while a copy holds its mappings gets
 * a table of its own, so each table is charged too, once. Starts as zeros. */
struct sample_charge {
    size_t bytes;
    GHashTable *tables; /* NULL while there are no copies */
};

/* A copy that outlives the ring's record and the process. */
struct raw_sample *raw_sample_copy(const struct raw_sample *sample, struct sample_charge *charge);
/* Its mappings grow when /proc has been read for them. */
void raw_sample_update_charge(const struct raw_sample *copy);
/* Wipes the stack bytes, and refunds the charge. */
void raw_sample_free(struct raw_sample *copy);
