/* The inside of binaries, for this layer alone, and the set that owns them all. */
#pragma once

#include "daemon/symbolize/naming-pool.h"
#include "daemon/symbolize/site-table.h"
#include "daemon/unwind/rule-table.h"

enum need {
    NEED_RULE,
    NEED_NAME,
    NEED_COUNT
};

/* The sites that lack one thing. */
struct backlog {
    GPtrArray *sites;
    bool is_claimed; /* someone has been told, holds a reference, and will empty it */
    bool is_hopeless;
    unsigned strikes; /* failed attempts in a row */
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
    void (*freed)(void *context, struct binary *binary);
    /* Sites have gained rules or names. */
    void (*progress)(void *context);
    void *context;
};

struct binary_set *binary_set_new(struct binary_listener listener);
/* Frees every binary, held or not, and tells nobody. */
void binary_set_free(struct binary_set *set);
/* Returns a reference. */
struct binary *binary_set_add(struct binary_set *set, enum module_kind kind, const char *path);
/* Frees those that have lingered long enough. */
void binary_set_sweep(struct binary_set *set, int64_t now_ns);
/* Drops the sites of anonymous binaries, unless they are being named or could not be again. */
void binary_set_forget_generated(struct binary_set *set);
/* Drops sites of the others that were last recorded before that, if they could be named again. */
void binary_set_forget_cold(struct binary_set *set, uint32_t oldest_generation);

struct naming_pool *binary_namings(struct binary *binary);

/* For generated code. What has been recorded under an earlier name keeps that. */
void binary_rename(struct site *site, const struct naming *naming);

/* The first `count` sites of the backlog are done. Those that still lack the thing are given the
 * answer that nothing is known. */
void binary_settle(struct binary *binary, enum need need, size_t count);
/* Ends the claim on a backlog, with its reference, if it is empty. False if it is not. */
bool binary_release_claim(struct binary *binary, enum need need);

/* Folds `value` into a hash that is the same in every run. */
static inline uint64_t file_id_mix(uint64_t id, uint64_t value)
{
    id = (id ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return id ^ (id >> 29);
}
