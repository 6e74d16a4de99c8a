#include "daemon/modules/module-set.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/os/log.h"
#include "daemon/os/user-totals.h"

/* The memory limit for all modules, with their locations, rules and names. */
#define SET_MAX_BYTES (80u << 20)
/* A user whose modules take this much gets no more rules or symbols, even for existing
 * locations. */
#define USER_MAX_BYTES (72u << 20)
#define SHORT_OF_MEMORY_BYTES (32u << 20)
/* A module's fixed memory is estimated as MODULE_BYTES for its structs and queued jobs, plus
 * MODULE_PATHS copies of its path. */
#define MODULE_BYTES 1536
#define MODULE_PATHS 4
/* A large program shows new addresses for weeks, so a location that has been idle for this many
 * rounds of eviction is dropped. */
#define WARM_ROUNDS 4
#define WARNING_PAUSE_NS (600 * NS_PER_S)

struct module_set {
    GPtrArray *modules;
    uint64_t last_id;
    struct module_listener listener;
    runtime_file_handler *on_runtime_file;
    void *runtime_context;
    struct user_totals totals;
    int64_t next_warning_ns;
};

static size_t fixed_bytes(const struct module *module)
{
    return MODULE_BYTES + MODULE_PATHS * strlen(module->description.path);
}

void module_free_source(struct module *module)
{
    if (module->source)
        module->free_source(g_steal_pointer(&module->source));
}

static void module_free(void *pointer)
{
    struct module *module = pointer;
    module_free_source(module);
    user_totals_update(&module->set->totals, module->first_uid, fixed_bytes(module), 0);
    user_totals_update(&module->set->totals, module->uid, module->cache.charged_bytes, 0);
    for (enum need need = 0; need < NEED_COUNT; need++)
        g_ptr_array_unref(module->pending[need].locations);
    location_cache_clear(&module->cache);
    g_free((char *)module->description.path);
    g_free((char *)module->description.build_id);
    g_free((char *)module->description.segments);
    g_free((char *)module->description.unread_reason);
    g_clear_pointer(&module->runtime_symbols, g_bytes_unref);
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
    /* Each module's `source` is freed first, because it may hold references to other modules. */
    for (guint i = 0; i < set->modules->len; i++)
        module_free_source(set->modules->pdata[i]);
    g_ptr_array_unref(set->modules);
    user_totals_clear(&set->totals);
    g_free(set);
}

void module_set_on_runtime_file(struct module_set *set, runtime_file_handler *handler,
                                void *context)
{
    set->on_runtime_file = handler;
    set->runtime_context = context;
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
    /* A unique file id, so that no reader mistakes the module for another file. */
    module->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), module->id);
    module->description.owner_uid = UID_UNKNOWN;
    for (enum need need = 0; need < NEED_COUNT; need++)
        module->pending[need].is_abandoned = true;
    return module;
}

void module_charge(struct module *module, uint32_t uid)
{
    size_t bytes = location_cache_bytes(&module->cache) +
                   (module->runtime_symbols ? g_bytes_get_size(module->runtime_symbols) : 0);
    user_totals_update(&module->set->totals, module->uid, module->cache.charged_bytes, 0);
    user_totals_update(&module->set->totals, uid, 0, bytes);
    module->uid = uid;
    module->cache.charged_bytes = bytes;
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
    return set->totals.bytes >= SHORT_OF_MEMORY_BYTES;
}

void module_set_sweep(struct module_set *set, int64_t now_ns)
{
    for (guint i = set->modules->len; i-- > 0;) {
        struct module *module = set->modules->pdata[i];
        struct module_refcount *references = &module->references;
        if (references->count > 0)
            continue;
        bool is_evicted = references->unused_since_ns && module_set_is_short_of_memory(set);
        if (!references->unused_since_ns)
            references->unused_since_ns = now_ns;
        if (is_evicted || now_ns - references->unused_since_ns >= module->linger_ns) {
            module_notify_closed(module);
            g_ptr_array_remove_index_fast(set->modules, i);
        }
    }
}

void module_set_evict_locations(struct module_set *set)
{
    unsigned warm_rounds = module_set_is_short_of_memory(set) ? 1 : WARM_ROUNDS;
    for (guint i = 0; i < set->modules->len; i++)
        location_cache_evict(set->modules->pdata[i], warm_rounds);
}

void module_notify_wanted(struct module *module, enum need need)
{
    module->set->listener.wanted(module->set->listener.context, module, need);
}

void module_notify_closed(struct module *module)
{
    module->close_count++;
    module->set->listener.closed(module->set->listener.context, module);
}

void location_notify_named(const struct location *location)
{
    const struct module_listener *listener = &location->module->set->listener;
    listener->named(listener->context, location);
}

void module_set_notify_progress(struct module_set *set)
{
    set->listener.progress(set->listener.context);
}

void module_notify_runtime_file(struct module *module)
{
    if (module->set->on_runtime_file)
        module->set->on_runtime_file(module->set->runtime_context, module);
}
