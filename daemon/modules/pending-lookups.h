/* The locations of a module that wait for an unwind rule, a symbol or source lines. */
#pragma once

#include <glib.h>

#include "daemon/modules/file-trust.h"
#include "daemon/modules/location.h"

/* What a location can be waiting for. */
enum need {
    NEED_RULE,
    NEED_NAME,  /* a symbol */
    NEED_LINES, /* source lines and inlined frames, for files that have DWARF */
    NEED_COUNT
};

/* The lookups of one need in one module. */
struct pending_lookups {
    GPtrArray *locations;
    /* The module_listener has been told of these lookups and will finish them. It holds a reference
     * to the module until then. */
    bool is_scheduled;
    bool is_abandoned;        /* every lookup of this need fails at once, from now on */
    unsigned failures;        /* attempts in a row that have failed */
    unsigned memory_failures; /* workers in a row that ran out of memory on this module */
    /* No worker loads the file again before this time, unless a client is waiting. */
    int64_t next_load_ns;
    /* The combined trust of the module's debug files, which limits the choice of its worker. */
    struct file_trust debug_trust;
};

/* Queues the lookup, and schedules the module's lookups if they are not scheduled yet. */
void location_request_lookup(struct location *location, enum need need);
/* Gives the location the answer "unknown", unless it has a better one. */
void location_fail_lookup(struct location *location, enum need need);

/* Removes the first `count` pending lookups. Any of them that still has no answer fails. A location
 * that has gained a symbol is queued for its source lines. */
void module_finish_lookups(struct module *module, enum need need, size_t count);
/* If no lookups are pending, drops the module_listener's reference to the module and returns
 * true. */
bool module_unschedule(struct module *module, enum need need);
/* Queues the failed lookups again. With `all_without_lines`, it also queues every location that a
 * debug file could name better. */
void module_retry_lookups(struct module *module, bool all_without_lines);
