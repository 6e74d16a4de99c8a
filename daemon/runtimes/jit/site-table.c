#include "daemon/runtimes/jit/site-table.h"

#include "daemon/modules/rule.h"

#define ALL_SITES_MAX_BYTES (24u << 20)
#define SITES_MAX (1u << 16)
/* A site, with malloc's overhead and its slot in the hash table. */
#define SITE_BYTES (sizeof(struct site) + 32)
#define SMALL_BYTES (SITES_MAX / 16 * SITE_BYTES)
#define WARM_ROUNDS 2

struct site_table {
    GHashTable *sites;
    struct rule_table *rules;
    struct user_totals *totals;
    uint32_t uid;
    size_t charged_bytes;
    size_t asked_count; /* how many sites the last clearing had to keep */

    /* These are NULL without a language. */
    struct module *scripts;
    struct module *stubs;
    struct module *markers;
    const char *language_key;
};

static guint hash_key(const void *pointer)
{
    static uint64_t seed;
    seed = seed ?: (uint64_t)g_random_int() << 32 | g_random_int();
    const struct site_key *key = pointer;
    uint64_t hash = file_id_mix(file_id_mix(seed + key->kind, key->address), key->method);
    hash = file_id_mix(hash, (uint64_t)key->script_id << 32 | key->literal_id);
    hash = file_id_mix(hash, (uint64_t)key->source_length << 32 | key->tid);
    return file_id_mix(hash, key->code_bytes) >> 32;
}

static gboolean equal_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct site_key)) == 0;
}

static struct module *describe(struct module *module, enum language language, uint64_t file_id,
                               uint32_t owner_uid)
{
    module->description.language = language;
    module->description.file_id = file_id;
    module->description.owner_uid = owner_uid;
    return module;
}

struct site_table *site_table_new(struct module_set *modules, struct user_totals *totals,
                                  uint32_t uid, enum language language)
{
    struct site_table *table = g_new(struct site_table, 1);
    *table = (struct site_table){
        .sites = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL),
        .rules = rule_table_new(),
        .totals = totals,
        .uid = uid,
        .language_key = language == LANGUAGE_JAVA ? "java" : "javascript",
    };
    if (!language)
        return table;
    g_autofree char *path = g_strdup_printf("[%s]", table->language_key);
    table->scripts = describe(module_set_add(modules, MODULE_SCRIPT, path, uid), language, 0, uid);
    table->stubs =
        describe(module_set_add_unreadable(modules, MODULE_ANONYMOUS, path, uid), language, 0, uid);
    table->markers = describe(module_set_add_unreadable(modules, MODULE_SCRIPT, path, uid),
                              language, FILE_ID_PLACEHOLDER, 0);
    return table;
}

static void charge(struct site_table *table)
{
    size_t bytes = g_hash_table_size(table->sites) * SITE_BYTES + rule_table_bytes(table->rules);
    user_totals_update(table->totals, table->uid, table->charged_bytes, bytes);
    table->charged_bytes = bytes;
}

void site_table_free(struct site_table *table)
{
    user_totals_update(table->totals, table->uid, table->charged_bytes, 0);
    g_hash_table_unref(table->sites);
    rule_table_free(table->rules);
    g_clear_pointer(&table->scripts, module_unref);
    g_clear_pointer(&table->stubs, module_unref);
    g_clear_pointer(&table->markers, module_unref);
    g_free(table);
}

void site_table_set_file_id(struct site_table *table, uint64_t file_id)
{
    table->scripts->description.file_id = file_id;
}

static gboolean forget_site(void *pointer, void *, void *)
{
    struct site *site = pointer;
    site->is_read = false;
    site->rule = NULL;
    site->location = NULL;
    return !site->is_asked;
}

static bool has_room(const struct site_table *table)
{
    return g_hash_table_size(table->sites) < SITES_MAX &&
           user_totals_has_room(table->totals, table->uid, ALL_SITES_MAX_BYTES);
}

static void clear(struct site_table *table)
{
    g_hash_table_foreach_remove(table->sites, forget_site, NULL);
    table->asked_count = g_hash_table_size(table->sites);
    rule_table_free(table->rules);
    table->rules = rule_table_new();
    charge(table);
}

/* A full table starts again. A small one does not, or no sample would ever have all its sites. */
bool site_table_make_room(struct site_table *table)
{
    if (!has_room(table) && table->charged_bytes > SMALL_BYTES + table->asked_count * SITE_BYTES)
        clear(table);
    return has_room(table);
}

struct site *site_table_get(struct site_table *table, const struct site_key *key)
{
    struct site *site = g_hash_table_lookup(table->sites, key);
    if (G_LIKELY(site)) {
        site->idle_rounds = 0;
        return site;
    }
    if (!site_table_make_room(table))
        return NULL;
    site = g_new(struct site, 1);
    *site = (struct site){.key = *key};
    g_hash_table_add(table->sites, site);
    charge(table);
    return site;
}

static struct location *add_location(struct module *module, Profd__JitFrame *const *frames,
                                     size_t count)
{
    g_autofree struct named_function *functions = g_new(struct named_function, count);
    g_autofree struct symbol_info *symbol_info =
        g_malloc(sizeof *symbol_info + count * sizeof symbol_info->frames[0]);
    symbol_info->count = count;
    for (size_t i = 0; i < count; i++) {
        const Profd__JitFrame *frame = frames[i];
        functions[i] = (struct named_function){
            .name = frame->name,
            .signature = frame->signature,
            .file = frame->file,
            .line = frame->function_line,
            .line_count = frame->line_count,
            .debug_info = *frame->file ? DEBUG_INFO_PRESENT : DEBUG_INFO_ABSENT,
        };
        symbol_info->frames[i] = (struct named_frame){&functions[i], frame->file, frame->line};
    }
    return module_named_location(module, symbol_info);
}

bool site_table_fill(struct site_table *table, struct site *site, const Profd__JitAnswer *answer)
{
    if (answer->n_frames > INLINE_MAX_DEPTH || (unsigned)answer->role > UINT8_MAX ||
        (answer->n_frames && !table->scripts))
        return false;
    site->role = answer->role;
    site->rule = answer->rule ? rule_table_intern(table->rules, answer->rule) : NULL;
    site->location = NULL;
    if (answer->n_frames)
        site->location = add_location(*answer->frames[0]->file ? table->scripts : table->stubs,
                                      answer->frames, answer->n_frames);
    charge(table);
    return !answer->rule || site->rule;
}

struct location *site_table_marker(struct site_table *table, enum marker marker)
{
    static const char *const texts[MARKER_COUNT] = {"unnamed", "frames missing", "virtual thread"};
    struct location *location = location_table_find(&table->markers->cache.locations, marker);
    if (location)
        return location;
    g_autofree char *name = g_strdup_printf("[%s: %s]", table->language_key, texts[marker]);
    location = location_table_add(&table->markers->cache.locations, marker);
    location->module = table->markers;
    location->symbol_info = symbol_pool_add_symbol(module_symbol_pool(table->markers), name, 0, 0);
    return location;
}

struct module *site_table_markers(const struct site_table *table)
{
    return table->markers;
}

static gboolean evict_site(void *pointer, void *, void *)
{
    struct site *site = pointer;
    if (!site->is_asked && ++site->idle_rounds > WARM_ROUNDS)
        return true;
    if (site->location)
        location_touch(site->location);
    return false;
}

void site_table_evict(struct site_table *table)
{
    g_hash_table_foreach_remove(table->sites, evict_site, NULL);
    /* Rules are freed only all at once. */
    if (rule_table_bytes(table->rules) > 4 * SITE_BYTES * g_hash_table_size(table->sites))
        clear(table);
    charge(table);
}
