/* Modules and their set. */
#include "daemon/modules/module-set.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/os/log.h"
#include "daemon/os/user-totals.h"

/* Generated code never stops moving, and must leave room for the rest of its user's code. */
#define ANONYMOUS_MAX_LOCATIONS (1u << 17)
/* The names that stay must be copied, which is not worth it for less. */
#define COLD_MIN_LOCATIONS 256
#define COLD_MIN_PERCENT 20

/* For all modules, with their locations, rules and names. */
#define SET_MAX_BYTES (80u << 20)
/* For one user, with the rules and symbols of the locations that they already have. */
#define USER_MAX_BYTES (72u << 20)
#define SET_CROWDED_BYTES (32u << 20)
/* A module's structs, and the few jobs that it can have queued. Each has a copy of its path. */
#define MODULE_BYTES 1536
#define MODULE_PATHS 4
/* With its slots in the location table, the backlogs and the recorder's list. */
#define LOCATION_BYTES (sizeof(struct location) + 3 * sizeof(struct location_slot))
#define WARNING_PAUSE_NS (600 * NS_PER_S)

struct module_set {
    GPtrArray *modules;
    uint64_t last_id;
    struct module_listener listener;
    struct user_totals totals;
    int64_t next_warning_ns;
};

static size_t fixed_bytes(const struct module *module)
{
    return MODULE_BYTES + MODULE_PATHS * strlen(module->description.path);
}

static void free_source(struct module *module)
{
    if (module->source)
        module->free_source(g_steal_pointer(&module->source));
}

static void module_free(void *pointer)
{
    struct module *module = pointer;
    free_source(module);
    user_totals_update(&module->set->totals, module->first_uid, fixed_bytes(module), 0);
    user_totals_update(&module->set->totals, module->uid, module->charged_bytes, 0);
    for (enum need need = 0; need < NEED_COUNT; need++)
        g_ptr_array_unref(module->pending[need].locations);
    g_clear_pointer(&module->rules, rule_table_free);
    g_clear_pointer(&module->symbol_infos, symbol_pool_free);
    location_table_clear(&module->locations);
    g_free((char *)module->description.path);
    g_free((char *)module->description.build_id);
    g_free((char *)module->description.segments);
    g_free(module);
}

struct module_set *module_set_new(struct module_listener listener)
{
    struct module_set *set = g_new0(struct module_set, 1);
    set->modules = g_ptr_array_new_with_free_func(module_free);
    set->listener = listener;
    user_totals_init(&set->totals);
    return set;
}

void module_set_free(struct module_set *set)
{
    /* Sources hold references to other modules. */
    for (guint i = 0; i < set->modules->len; i++)
        free_source(set->modules->pdata[i]);
    g_ptr_array_unref(set->modules);
    user_totals_clear(&set->totals);
    g_free(set);
}

struct module *module_set_add(struct module_set *set, enum module_kind kind, const char *path,
                              uint32_t uid)
{
    struct module *module = g_new0(struct module, 1);
    module->set = set;
    module->id = ++set->last_id;
    module->description = (struct module_description){.kind = kind, .path = g_strdup(path)};
    for (enum need need = 0; need < NEED_COUNT; need++)
        module->pending[need].locations = g_ptr_array_new();
    module->pending[NEED_RULE].is_abandoned = kind == MODULE_KERNEL || kind == MODULE_ANONYMOUS;
    g_ptr_array_add(set->modules, module);
    module->uid = module->first_uid = uid;
    user_totals_update(&set->totals, uid, 0, fixed_bytes(module));
    return module_ref(module);
}

struct module *module_set_add_unreadable(struct module_set *set, enum module_kind kind,
                                         const char *path, uint32_t uid)
{
    struct module *module = module_set_add(set, kind, path, uid);
    /* Nothing may take it for any other file. */
    module->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), module->id);
    module->description.owner_uid = UID_UNKNOWN;
    for (enum need need = 0; need < NEED_COUNT; need++)
        module->pending[need].is_abandoned = true;
    return module;
}

void module_charge(struct module *module, uint32_t uid)
{
    size_t bytes = module->locations.count * LOCATION_BYTES +
                   (module->rules ? rule_table_bytes(module->rules) : 0) +
                   (module->symbol_infos ? symbol_pool_bytes(module->symbol_infos) : 0);
    user_totals_update(&module->set->totals, module->uid, module->charged_bytes, 0);
    user_totals_update(&module->set->totals, uid, 0, bytes);
    module->uid = uid;
    module->charged_bytes = bytes;
}

bool module_set_has_room(struct module_set *set, uint32_t uid)
{
    if (user_totals_has_room(&set->totals, uid, SET_MAX_BYTES))
        return true;
    if (clock_boot_ns() >= set->next_warning_ns) {
        set->next_warning_ns = clock_boot_ns() + WARNING_PAUSE_NS;
        log_line(LOG_WARNING,
                 "the code of user %u has used up its share of profd's memory: stacks end at its "
                 "new files and addresses",
                 uid);
    }
    return false;
}

bool module_has_room_for_symbols(const struct module *module)
{
    const struct user_totals *totals = &module->set->totals;
    return totals->bytes < SET_MAX_BYTES && user_totals_get(totals, module->uid) < USER_MAX_BYTES;
}

bool module_set_is_short_of_memory(const struct module_set *set)
{
    return set->totals.bytes >= SET_CROWDED_BYTES;
}

void module_set_sweep(struct module_set *set, int64_t now_ns)
{
    for (guint i = set->modules->len; i-- > 0;) {
        struct module *module = set->modules->pdata[i];
        if (module->references.count > 0)
            continue;
        bool is_evicted = module->references.unused_since_ns && module_set_is_short_of_memory(set);
        if (!module->references.unused_since_ns)
            module->references.unused_since_ns = now_ns;
        if (is_evicted || now_ns - module->references.unused_since_ns >= module->linger_ns) {
            module_notify_closed(module);
            g_ptr_array_remove_index_fast(set->modules, i);
        }
    }
}

/* A location is a module and an offset, and is named once. So a new name needs a new module. */
static void become_another_module(struct module *module)
{
    module->description.file_id = file_id_mix(module->description.file_id, 1);
}

void module_set_forget_generated(struct module_set *set)
{
    for (guint i = 0; i < set->modules->len; i++) {
        struct module *module = set->modules->pdata[i];
        const struct pending_lookups *names = &module->pending[NEED_NAME];
        if (module->description.kind != MODULE_ANONYMOUS || names->is_scheduled)
            continue;
        become_another_module(module);
        location_table_clear(&module->locations);
        g_clear_pointer(&module->symbol_infos, symbol_pool_free);
        module_charge(module, module->uid);
    }
}

/* Its file was out of reach, or there was no room. */
static bool is_unanswered(const struct location *location)
{
    return location->module->description.kind == MODULE_FILE &&
           (location->symbol_info == symbol_info_unknown() ||
            (location->rule == unwind_rule_unreadable() &&
             !location->module->pending[NEED_RULE].is_abandoned) ||
            (symbol_info_awaits_dwarf(location->symbol_info) &&
             !location->module->pending[NEED_LINES].is_abandoned));
}

/* One that lacks anything is in a backlog. */
static bool is_cold(const struct location *location, uint32_t oldest_generation)
{
    return location->generation && location->symbol_info && !location->awaits_lines &&
           (location->rule || location->module->description.kind == MODULE_KERNEL) &&
           (location->generation < oldest_generation || is_unanswered(location));
}

static void forget_cold_locations(struct module *module, uint32_t oldest_generation)
{
    g_autoptr(GPtrArray) locations = location_table_list(&module->locations);
    size_t cold = 0;
    bool has_failed_lookups = false;
    for (guint i = 0; i < locations->len; i++) {
        if (is_cold(locations->pdata[i], oldest_generation)) {
            cold++;
            has_failed_lookups |= is_unanswered(locations->pdata[i]);
        }
    }
    size_t min_locations = module_set_is_short_of_memory(module->set) ? 1 : COLD_MIN_LOCATIONS;
    if (!has_failed_lookups &&
        (cold < min_locations || 100 * cold < COLD_MIN_PERCENT * (size_t)locations->len))
        return;

    struct symbol_pool *symbol_infos = symbol_pool_new();
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        if (is_cold(location, oldest_generation))
            location_table_remove(&module->locations, location);
        else if (location->symbol_info)
            location->symbol_info = symbol_pool_add_copy(symbol_infos, location->symbol_info);
    }
    g_clear_pointer(&module->symbol_infos, symbol_pool_free);
    module->symbol_infos = symbol_infos;
    module_charge(module, module->uid);
}

void module_set_forget_cold(struct module_set *set, uint32_t oldest_generation)
{
    for (guint i = 0; i < set->modules->len; i++) {
        struct module *module = set->modules->pdata[i];
        if (module->description.kind != MODULE_ANONYMOUS &&
            !module->pending[NEED_NAME].is_abandoned)
            forget_cold_locations(module, oldest_generation);
    }
}

const struct module_description *module_describe(const struct module *module)
{
    return &module->description;
}

bool module_is_placeholder(const struct module *module)
{
    return module->is_placeholder;
}

void module_notify_closed(struct module *module)
{
    module->close_count++;
    module->set->listener.closed(module->set->listener.context, module);
}

void module_notify_progress(struct module *module)
{
    module->set->listener.progress(module->set->listener.context);
}

struct symbol_pool *module_symbol_pool(struct module *module)
{
    if (!module->symbol_infos)
        module->symbol_infos = symbol_pool_new();
    return module->symbol_infos;
}

static void give_up(struct location *location, enum need need)
{
    enum module_kind kind = location->module->description.kind;
    if (need == NEED_NAME && !location->symbol_info)
        location->symbol_info = symbol_info_unknown();
    if (need == NEED_LINES && location->awaits_lines) {
        location->awaits_lines = false;
        if (location->module->are_lines_too_large)
            location->symbol_info = symbol_pool_add_too_large(module_symbol_pool(location->module),
                                                              location->symbol_info);
    }
    if (need == NEED_RULE && !location->rule && kind != MODULE_KERNEL)
        location->rule = kind == MODULE_ANONYMOUS ? unwind_rule_absent() : unwind_rule_unreadable();
}

static void want(struct location *location, enum need need)
{
    struct module *module = location->module;
    struct pending_lookups *pending = &module->pending[need];
    if (pending->is_abandoned) {
        give_up(location, need);
        return;
    }
    g_ptr_array_add(pending->locations, location);
    if (!pending->is_scheduled) {
        pending->is_scheduled = true;
        module->set->listener.wanted(module->set->listener.context, module_ref(module), need);
    }
}

static void want_lines(struct location *location)
{
    location->awaits_lines = true;
    want(location, NEED_LINES);
}

static bool has_room_for_location(const struct module *module)
{
    if (module->description.kind == MODULE_ANONYMOUS &&
        module->locations.count >= ANONYMOUS_MAX_LOCATIONS)
        return false;
    /* The kernel's locations are bounded by its size, and are part of everybody's stacks. */
    return module->description.kind == MODULE_KERNEL ||
           module_set_has_room(module->set, module->uid);
}

G_GNUC_NO_INLINE static struct location *add_location(struct module *module, uint64_t offset)
{
    if (module->is_placeholder)
        return NULL;
    if (!has_room_for_location(module)) {
        module->overflow.module = module;
        give_up(&module->overflow, NEED_RULE);
        give_up(&module->overflow, NEED_NAME);
        return &module->overflow;
    }

    struct location *location = location_table_add(&module->locations, offset);
    location->module = module;
    module_charge(module, module->uid);
    location->rule = module->rules ? rule_table_find(module->rules, offset) : NULL;
    if (!location->rule)
        want(location, NEED_RULE);
    want(location, NEED_NAME);
    return location;
}

struct location *module_location(struct module *module, uint64_t offset)
{
    struct location *location = location_table_find(&module->locations, offset);
    return G_LIKELY(location) ? location : add_location(module, offset);
}

void module_retry_lookups(struct module *module, bool all_without_lines)
{
    if (!module->has_failed_lookups && !all_without_lines)
        return;
    module->has_failed_lookups = false;
    g_autoptr(GPtrArray) locations = location_table_list(&module->locations);
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        if (location->rule == unwind_rule_unreadable()) {
            location->rule = NULL;
            want(location, NEED_RULE);
        }
        if (!location->symbol_info || location->awaits_lines ||
            module->pending[NEED_NAME].is_abandoned)
            continue;
        if (symbol_info_awaits_dwarf(location->symbol_info)) {
            location->generation = 0;
            want_lines(location);
        } else if (location->symbol_info == symbol_info_unknown() ||
                   (all_without_lines &&
                    location->symbol_info->frames[0].function->debug_info == DEBUG_INFO_ABSENT)) {
            location->symbol_info = NULL;
            location->generation = 0;
            want(location, NEED_NAME);
        }
    }
}

void location_rename(struct location *location, const struct symbol_info *symbol_info)
{
    if (location->symbol_info && location->symbol_info != symbol_info) {
        become_another_module(location->module);
        location->generation = 0;
    }
    location->symbol_info = symbol_info;
}

void module_finish_lookups(struct module *module, enum need need, size_t count)
{
    GPtrArray *locations = module->pending[need].locations;
    for (size_t i = 0; i < count; i++) {
        struct location *location = locations->pdata[i];
        give_up(location, need);
        if (need == NEED_NAME && symbol_info_awaits_dwarf(location->symbol_info))
            want_lines(location);
    }
    g_ptr_array_remove_range(locations, 0, count);
    module_charge(module, module->uid);
    if (count > 0)
        module_notify_progress(module);
}

bool module_unschedule(struct module *module, enum need need)
{
    struct pending_lookups *pending = &module->pending[need];
    if (pending->locations->len > 0)
        return false;
    pending->is_scheduled = false;
    module_unref(module);
    return true;
}
