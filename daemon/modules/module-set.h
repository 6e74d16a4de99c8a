/* The inside of modules, for this layer alone, and the set that owns them all. */
#pragma once

#include "daemon/modules/file-id.h"
#include "daemon/modules/location-table.h"
#include "daemon/modules/rule-table.h"
#include "daemon/modules/symbol-pool.h"

enum need {
    NEED_RULE,
    NEED_NAME,  /* from symbols, for files */
    NEED_LINES, /* for files that have DWARF */
    NEED_COUNT
};

/* The locations that lack one thing. */
struct pending_lookups {
    GPtrArray *locations;
    bool is_scheduled; /* someone has been told, holds a reference, and will empty it */
    bool is_abandoned;
    unsigned failures;        /* failed attempts in a row */
    unsigned memory_failures; /* workers in a row that ran out of memory on it */
    int64_t next_load_ns; /* before which no worker loads the file again, unless a reply waits */
};

struct module {
    struct module_refcount references; /* must come first */
    struct location_table locations;
    struct module_description description;
    struct module_set *set;
    uint64_t id;       /* never used twice, and not 0 */
    int64_t linger_ns; /* how long it outlives its last reference */
    bool is_described; /* the description is final */
    bool is_placeholder;
    bool has_failed_lookups;  /* locations were given up that may get an answer another time */
    unsigned close_count;     /* how often the listener has been told that it is closed */
    bool are_lines_too_large; /* why locations that get no lines have none */
    uint32_t first_uid; /* of the process that it was added for, who is charged for its existence */
    uint32_t uid; /* who is charged for its locations, rules and names: for a file, the owner */
    size_t charged_bytes;

    struct pending_lookups pending[NEED_COUNT];
    struct rule_table *rules;         /* made on first use */
    struct symbol_pool *symbol_infos; /* likewise */
    struct location overflow;         /* stands for all locations past the limit */

    void *source; /* its maker's state */
    GDestroyNotify free_source;
};

struct module_listener {
    /* A backlog has gained its first location, and is now claimed. */
    void (*wanted)(void *context, struct module *module, enum need need);
    /* No worker may keep its file open: the module is about to be freed, or has let go of it. */
    void (*closed)(void *context, struct module *module);
    /* Locations have gained rules or names. */
    void (*progress)(void *context);
    void *context;
};

struct module_set *module_set_new(struct module_listener listener);
/* Frees every module, held or not, and tells nobody. */
void module_set_free(struct module_set *set);
/* Returns a reference. It is charged to `uid`. */
struct module *module_set_add(struct module_set *set, enum module_kind kind, const char *path,
                              uint32_t uid);
/* Returns a reference to a module whose locations get neither rules nor names. */
struct module *module_set_add_unreadable(struct module_set *set, enum module_kind kind,
                                         const char *path, uint32_t uid);
/* Whether the user may have more modules, locations and lines. All modules share one limit. */
bool module_set_has_room(struct module_set *set, uint32_t uid);
/* Whether it is time to forget what can be read again. */
bool module_set_is_short_of_memory(const struct module_set *set);
/* Frees those that have lingered long enough; when it is crowded, all that are unused. */
void module_set_sweep(struct module_set *set, int64_t now_ns);
/* Drops the locations of anonymous modules, unless they are being named. */
void module_set_forget_generated(struct module_set *set);
/* Drops locations of the others that were last recorded before that, if they could be named again.
 * Locations that got no answer go too, so that they are asked about again. */
void module_set_forget_cold(struct module_set *set, uint32_t oldest_generation);

struct symbol_pool *module_symbol_pool(struct module *module);
/* Names from symbols may take memory that binary_set_has_room() refuses to anything else. */
bool module_has_room_for_symbols(const struct module *module);
/* Brings the charge for its locations, rules and names up to date, and moves it to `uid`. */
void module_charge(struct module *module, uint32_t uid);
/* Queues again the locations that were given up, and with `all_without_lines` those that a debug
 * file could name better. */
void module_retry_lookups(struct module *module, bool all_without_lines);
void module_notify_closed(struct module *module);
void module_notify_progress(struct module *module);

/* For generated code. What has been recorded under an earlier name keeps that. */
void location_rename(struct location *location, const struct symbol_info *symbol_info);

/* The first `count` locations of the backlog are done. Those that still lack the thing are given
 * the answer that nothing is known. Those that have gained a name from symbols queue for lines. */
void module_finish_lookups(struct module *module, enum need need, size_t count);
/* Ends the claim on a backlog, with its reference, if it is empty. False if it is not. */
bool module_unschedule(struct module *module, enum need need);
