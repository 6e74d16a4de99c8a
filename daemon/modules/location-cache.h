/* One module's cache of the addresses that have been seen on stacks, with their rules and names. */
#pragma once

#include "daemon/modules/location-table.h"
#include "daemon/modules/rule-table.h"
#include "daemon/modules/symbol-pool.h"

/* All zeros is an empty cache. */
struct location_cache {
    struct location_table locations;
    struct rule_table *rules;    /* NULL until a worker has sent some */
    struct symbol_pool *symbols; /* NULL until module_symbol_pool() is called */
    struct location overflow;    /* stands for every location that there was no room for */
    size_t charged_bytes;
};

void location_cache_clear(struct location_cache *cache);
size_t location_cache_bytes(const struct location_cache *cache);

/*
 * Finds or adds the location; this runs for every frame. A new location is queued for its rule and
 * its name. Both are set within the workers' time limits, though the answer may be "unknown".
 * Returns NULL if the module is a placeholder.
 */
struct location *module_location(struct module *module, uint64_t offset);
struct symbol_pool *module_symbol_pool(struct module *module);

/* Finds or adds the location that has this name, in a module of scripts or stubs whose offsets mean
 * nothing. It copies `symbol_info`. Returns NULL if there is no room. */
struct location *module_named_location(struct module *module,
                                       const struct symbol_info *symbol_info);
/* Call it when the description of a module has changed, so that later samples have the new one. */
void module_describe_again(struct module *module);

/* Renames a location of generated code, whose addresses are reused. Samples that were already
 * stored keep the old name, if there was one. */
void location_rename(struct location *location, const struct symbol_info *symbol_info);

/*
 * Runs one round of eviction. It drops the locations that have been idle for more than
 * `warm_rounds` rounds. It also drops those whose lookups failed, so that they are tried again. A
 * location with a pending lookup is kept. A module of generated code loses all its locations,
 * unless any lookup is pending. Pointers to symbol infos become invalid.
 */
void location_cache_evict(struct module *module, unsigned warm_rounds);
