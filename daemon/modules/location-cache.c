#include "daemon/modules/location-cache.h"

#include <string.h>

#include "daemon/modules/module-set.h"

/* A JIT keeps using new addresses. This limit leaves memory for the user's other modules. */
#define ANONYMOUS_MAX_LOCATIONS (1u << 17)
/* A location is cold if it is due for eviction. Eviction copies the names of all the others, so it
 * runs only if there are this many cold locations. */
#define COLD_MIN_LOCATIONS 256
#define COLD_MIN_PERCENT 20
/* The memory of one location, with its slots in the hash table and in the pending lookups. */
#define LOCATION_BYTES (sizeof(struct location) + 3 * sizeof(struct location_slot))

void location_cache_clear(struct location_cache *cache)
{
    g_clear_pointer(&cache->rules, rule_table_free);
    g_clear_pointer(&cache->symbols, symbol_pool_free);
    location_table_clear(&cache->locations);
}

size_t location_cache_bytes(const struct location_cache *cache)
{
    return cache->locations.count * LOCATION_BYTES +
           (cache->rules ? rule_table_bytes(cache->rules) : 0) +
           (cache->symbols ? symbol_pool_bytes(cache->symbols) : 0);
}

struct symbol_pool *module_symbol_pool(struct module *module)
{
    if (!module->cache.symbols)
        module->cache.symbols = symbol_pool_new();
    return module->cache.symbols;
}

static bool has_room_for_location(const struct module *module)
{
    if (module->description.kind == MODULE_ANONYMOUS &&
        module->cache.locations.count >= ANONYMOUS_MAX_LOCATIONS)
        return false;
    /* The kernel has no limit: its size bounds its locations, and every user's stacks need them. */
    return module->description.kind == MODULE_KERNEL ||
           module_set_has_room(module->set, module->uid);
}

G_GNUC_NO_INLINE static struct location *add_location(struct module *module, uint64_t offset)
{
    struct location_cache *cache = &module->cache;
    if (module->is_placeholder)
        return NULL;
    if (!has_room_for_location(module)) {
        cache->overflow.module = module;
        location_fail_lookup(&cache->overflow, NEED_RULE);
        location_fail_lookup(&cache->overflow, NEED_NAME);
        return &cache->overflow;
    }

    struct location *location = location_table_add(&cache->locations, offset);
    location->module = module;
    module_charge(module, module->uid);
    location->rule = cache->rules ? rule_table_find(cache->rules, offset) : NULL;
    if (!location->rule)
        location_request_lookup(location, NEED_RULE);
    location_request_lookup(location, NEED_NAME);
    return location;
}

struct location *module_location(struct module *module, uint64_t offset)
{
    struct location *location = location_table_find(&module->cache.locations, offset);
    if (G_UNLIKELY(!location))
        return add_location(module, offset);
    location_touch(location);
    return location;
}

struct location *module_named_location(struct module *module, const struct symbol_info *symbol_info)
{
    uint64_t offset = symbol_info_offset(symbol_info);
    struct location *location = location_table_find(&module->cache.locations, offset);
    if (!location && has_room_for_location(module)) {
        location = location_table_add(&module->cache.locations, offset);
        location->module = module;
        location->rule = unwind_rule_unreadable();
        location->symbol_info = symbol_pool_add_copy(module_symbol_pool(module), symbol_info);
        module_charge(module, module->uid);
    }
    if (location)
        location_touch(location);
    return location;
}

void module_describe_again(struct module *module)
{
    g_autoptr(GPtrArray) locations = location_table_list(&module->cache.locations);
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        memset(location->user_data, 0, sizeof location->user_data);
    }
}

/* In a stream, only a more detailed name may replace a location's name. So generated code gets a
 * new file id, and with it new locations, when an address comes to hold another function. */
static void change_file_id(struct module *module)
{
    module->description.file_id = file_id_mix(module->description.file_id, 1);
}

void location_rename(struct location *location, const struct symbol_info *symbol_info)
{
    const struct symbol_info *old = location->symbol_info;
    location->symbol_info = symbol_info;
    if (old == symbol_info_unknown()) {
        location_notify_named(location);
    } else if (old && old != symbol_info) {
        change_file_id(location->module);
        memset(location->user_data, 0, sizeof location->user_data);
    }
}

/* Whether a lookup failed because the file was out of reach, or there was no room. */
static bool deserves_retry(const struct location *location)
{
    const struct module *module = location->module;
    return module->description.kind == MODULE_FILE &&
           (location->symbol_info == symbol_info_unknown() ||
            (location->rule == unwind_rule_unreadable() &&
             !module->pending[NEED_RULE].is_abandoned) ||
            (symbol_info_awaits_dwarf(location->symbol_info) &&
             !module->pending[NEED_LINES].is_abandoned));
}

static bool is_cold(const struct location *location, unsigned warm_rounds)
{
    bool is_pending = !location->symbol_info || location->awaits_lines ||
                      (!location->rule && location->module->description.kind != MODULE_KERNEL);
    return !is_pending && (location->idle_rounds > warm_rounds || deserves_retry(location));
}

static void evict_cold_locations(struct module *module, unsigned warm_rounds)
{
    struct location_cache *cache = &module->cache;
    g_autoptr(GPtrArray) locations = location_table_list(&cache->locations);
    size_t cold = 0;
    bool has_retries = false;
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        location->idle_rounds += location->idle_rounds < UINT8_MAX;
        if (is_cold(location, warm_rounds)) {
            cold++;
            has_retries |= deserves_retry(location);
        }
    }
    size_t min_cold = module_set_is_short_of_memory(module->set) ? 1 : COLD_MIN_LOCATIONS;
    if (!has_retries && (cold < min_cold || 100 * cold < COLD_MIN_PERCENT * (size_t)locations->len))
        return;

    struct symbol_pool *symbols = symbol_pool_new();
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        if (is_cold(location, warm_rounds))
            location_table_remove(&cache->locations, location);
        else if (location->symbol_info)
            location->symbol_info = symbol_pool_add_copy(symbols, location->symbol_info);
    }
    g_clear_pointer(&cache->symbols, symbol_pool_free);
    cache->symbols = symbols;
}

static bool has_pending_lookups(const struct module *module)
{
    for (enum need need = 0; need < NEED_COUNT; need++)
        if (module->pending[need].is_scheduled)
            return true;
    return false;
}

void location_cache_evict(struct module *module, unsigned warm_rounds)
{
    if (module->pending[NEED_NAME].is_abandoned)
        return;
    if (module->description.kind != MODULE_ANONYMOUS) {
        evict_cold_locations(module, warm_rounds);
    } else if (!has_pending_lookups(module)) {
        change_file_id(module);
        location_cache_clear(&module->cache);
    }
    module_charge(module, module->uid);
}
