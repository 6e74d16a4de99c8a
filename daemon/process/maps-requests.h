/*
 * Tracks the background reads of /proc/PID/maps. At most one read for each process is under way,
 * and one more waits behind it, so a process that keeps asking cannot fill the blocking pool.
 */
#pragma once

#include "daemon/os/process-source.h"
#include "daemon/process/mapping-table.h"

struct maps_request {
    struct process_query query;
    int64_t asked_ns;
    struct mapping_table *base; /* pending; whoever takes the finished request fills it */
    /* The result: struct procfs_mapping, lowest first. NULL if the read ran out of time, or a later
     * request for the same process replaced this one. */
    GArray *mappings;
};

/* Borrows `source`. `on_finished` is called from the event loop when a request can be taken. */
struct maps_requests *maps_requests_new(const struct process_source *source,
                                        void (*on_finished)(void *context), void *context);
void maps_requests_free(struct maps_requests *requests);

/* Takes ownership of the reference to `base`. */
void maps_requests_add(struct maps_requests *requests, struct process_query query,
                       struct mapping_table *base);
/* Returns the request that finished first, or NULL. The caller frees it. */
struct maps_request *maps_requests_take(struct maps_requests *requests);
void maps_request_free(struct maps_request *request);
