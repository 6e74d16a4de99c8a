/* The inside of binaries, for this layer alone, and the set that owns them all. */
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

/* The sites that lack one thing. */
struct backlog {
    GPtrArray *sites;
    bool is_claimed; /* someone has been told, holds a reference, and will empty it */
    bool is_hopeless;
    unsigned strikes;     /* failed attempts in a row */
    unsigned shortages;   /* workers in a row that ran out of memory on it */
    int64_t next_load_ns; /* before which no worker loads the file again, unless a reply waits */
};

struct binary {
    struct site_table sites;
    struct binary_description description;
    struct binary_set *set;
    uint64_t id; /* never used twice, and not 0 */
    unsigned references;
    int64_t unused_since_ns; /* as the sweeps saw it; 0 while in use */
    int64_t linger_ns;       /* how long it outlives its last reference */
    bool is_described;       /* the description is final */
    bool is_placeholder;
    bool has_unanswered;      /* sites were given up that may get an answer another time */
    unsigned closings;        /* how often the listener has been told that it is closed */
    bool are_lines_too_large; /* why sites that get no lines have none */
    uint32_t first_uid; /* of the process that it was added for, who is charged for its existence */
    uint32_t uid;       /* who is charged for its sites, rules and names: for a file, the owner */
    size_t charged_bytes;

    struct backlog backlogs[NEED_COUNT];
    struct rule_table *rules;    /* made on first use */
    struct naming_pool *namings; /* likewise */
    struct site overflow;        /* stands for all sites past the limit */

    void *source; /* its maker's state */
    GDestroyNotify free_source;
};

struct binary_listener {
    /* A backlog has gained its first site, and is now claimed. */
    void (*wanted)(void *context, struct binary *binary, enum need need);
    /* No worker may keep its file open: the binary is about to be freed, or has let go of it. */
    void (*closed)(void *context, struct binary *binary);
    /* Sites have gained rules or names. */
    void (*progress)(void *context);
    void *context;
};

struct binary_set *binary_set_new(struct binary_listener listener);
/* Frees every binary, held or not, and tells nobody. */
void binary_set_free(struct binary_set *set);
/* Returns a reference. It is charged to `uid`. */
struct binary *binary_set_add(struct binary_set *set, enum module_kind kind, const char *path,
                              uint32_t uid);
/* Returns a reference to a binary whose sites get neither rules nor names. */
struct binary *binary_set_add_unreadable(struct binary_set *set, enum module_kind kind,
                                         const char *path, uint32_t uid);
/* Whether the user may have more binaries, sites and lines. All binaries share one limit. */
bool binary_set_has_room(struct binary_set *set, uint32_t uid);
/* Whether it is time to forget what can be read again. */
bool binary_set_is_crowded(const struct binary_set *set);
/* Frees those that have lingered long enough; when it is crowded, all that are unused. */
void binary_set_sweep(struct binary_set *set, int64_t now_ns);
/* Drops the sites of anonymous binaries, unless they are being named. */
void binary_set_forget_generated(struct binary_set *set);
/* Drops sites of the others that were last recorded before that, if they could be named again.
 * Sites that got no answer go too, so that they are asked about again. */
void binary_set_forget_cold(struct binary_set *set, uint32_t oldest_generation);

struct naming_pool *binary_namings(struct binary *binary);
/* Names from symbols may take memory that binary_set_has_room() refuses to anything else. */
bool binary_has_room_for_symbols(const struct binary *binary);
/* Brings the charge for its sites, rules and names up to date, and moves it to `uid`. */
void binary_charge(struct binary *binary, uint32_t uid);
/* Queues again the sites that were given up, and with `all_without_lines` those that a debug file
 * could name better. */
void binary_ask_again(struct binary *binary, bool all_without_lines);
void binary_tell_closed(struct binary *binary);
void binary_tell_progress(struct binary *binary);

/* For generated code. What has been recorded under an earlier name keeps that. */
void binary_rename(struct site *site, const struct naming *naming);

/* The first `count` sites of the backlog are done. Those that still lack the thing are given the
 * answer that nothing is known. Those that have gained a name from symbols queue for lines. */
void binary_settle(struct binary *binary, enum need need, size_t count);
/* Ends the claim on a backlog, with its reference, if it is empty. False if it is not. */
bool binary_release_claim(struct binary *binary, enum need need);
