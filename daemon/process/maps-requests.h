/*
 * Reads /proc/PID/maps off the event loop. The kernel takes the process's mmap lock for it, which a
 * stuck file can hold for ever, and the text can have 65,000 lines.
 */
#pragma once

#include "daemon/capture/kernel-event.h"
#include "daemon/os/blocking-pool.h"
#include "daemon/process/mapping-table.h"

/* What /proc said of a process at some moment since it was asked. */
struct maps_listing {
    uint32_t pid;
    uint32_t tid; /* a thread that was alive */
    int64_t asked_ns;
    struct mapping_table *table; /* pending, for the taker to fill */
    /* struct observed_mapping: the executable ones, lowest first. NULL when time ran out, or a
     * later request took its turn. */
    GArray *mappings;
};

/* Called from the event loop when a listing can be taken. */
typedef void maps_listed(void *context);

struct maps_reader *maps_reader_new(struct blocking_pool *pool);
/* The loop does not run again while `background` exists. */
void maps_reader_free(struct maps_reader *reader);
void maps_reader_listen(struct maps_reader *reader, maps_listed *listed, void *context);

/* Takes the reference to `table`. A stuck process holds up only others of the same `uid`. */
void maps_reader_ask(struct maps_reader *reader, uint32_t pid, uint32_t tid, uint32_t uid,
                     struct mapping_table *table);
/* The earliest listing that has ended, or NULL. */
struct maps_listing *maps_reader_take(struct maps_reader *reader);
void maps_listing_free(struct maps_listing *listing);
