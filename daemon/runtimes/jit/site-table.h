/* The sites of one process, and the modules that hold their names. */
#pragma once

#include "daemon/modules/module-set.h"
#include "daemon/os/user-totals.h"
#include "daemon/runtimes/jit/site.h"

/* A frame that stands for what could not be read. */
enum marker {
    MARKER_UNNAMED,
    MARKER_FRAMES_MISSING,
    MARKER_VIRTUAL_THREAD,
    MARKER_COUNT,
};

/* The sites are charged to `uid` in `totals`, which all tables share. Without a `language`, sites
 * have no names. */
struct site_table *site_table_new(struct module_set *modules, struct user_totals *totals,
                                  uint32_t uid, enum language language);
void site_table_free(struct site_table *table);

/* See `file_id` in chunk.proto. */
void site_table_set_file_id(struct site_table *table, uint64_t file_id);

/* Returns false if the table cannot take more. It may free every site that is not asked for. */
bool site_table_make_room(struct site_table *table);
/* Finds or adds a site. Returns NULL if there is no room. A site that is not asked for is valid
 * only until the next call. */
struct site *site_table_get(struct site_table *table, const struct site_key *key);

/* Copies the rule and the name of a worker's answer, which is untrusted. Returns false if it is
 * malformed. */
bool site_table_fill(struct site_table *table, struct site *site, const Profd__JitAnswer *answer);

struct location *site_table_marker(struct site_table *table, enum marker marker);
/* The module of the markers. */
struct module *site_table_markers(const struct site_table *table);

/* Drops the sites that have been idle for a few calls, and marks the others' locations as in use.
 */
void site_table_evict(struct site_table *table);
