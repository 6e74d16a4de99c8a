/* Binaries and their set. */
#include "daemon/symbolize/binary-set.h"

/* Several times the call sites and hot instructions of a browser. Generated code never stops
 * moving, so it has a lower limit. */
#define FILE_MAX_SITES (1u << 20)
#define ANONYMOUS_MAX_SITES (1u << 18)
/* The names that stay must be copied, which is not worth it for less. */
#define COLD_MIN_SITES 256
#define COLD_MIN_PERCENT 20

struct binary_set {
    GPtrArray *binaries;
    uint64_t last_id;
    struct binary_listener listener;
};

static void binary_free(void *pointer)
{
    struct binary *binary = pointer;
    if (binary->source)
        binary->free_source(binary->source);
    for (enum need need = 0; need < NEED_COUNT; need++)
        g_ptr_array_unref(binary->backlogs[need].sites);
    g_clear_pointer(&binary->rules, rule_table_free);
    g_clear_pointer(&binary->namings, naming_pool_free);
    site_table_clear(&binary->sites);
    g_free((char *)binary->description.path);
    g_free((char *)binary->description.build_id);
    g_free(binary);
}

struct binary_set *binary_set_new(struct binary_listener listener)
{
    struct binary_set *set = g_new0(struct binary_set, 1);
    set->binaries = g_ptr_array_new_with_free_func(binary_free);
    set->listener = listener;
    return set;
}

void binary_set_free(struct binary_set *set)
{
    g_ptr_array_unref(set->binaries);
    g_free(set);
}

struct binary *binary_set_add(struct binary_set *set, enum module_kind kind, const char *path)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->set = set;
    binary->id = ++set->last_id;
    binary->description = (struct binary_description){.kind = kind, .path = g_strdup(path)};
    for (enum need need = 0; need < NEED_COUNT; need++)
        binary->backlogs[need].sites = g_ptr_array_new();
    binary->backlogs[NEED_RULE].is_hopeless = kind == MODULE_KERNEL || kind == MODULE_ANONYMOUS;
    g_ptr_array_add(set->binaries, binary);
    return binary_ref(binary);
}

void binary_set_sweep(struct binary_set *set, int64_t now_ns)
{
    for (guint i = set->binaries->len; i-- > 0;) {
        struct binary *binary = set->binaries->pdata[i];
        if (binary->references > 0)
            continue;
        if (!binary->unused_since_ns)
            binary->unused_since_ns = now_ns;
        if (now_ns - binary->unused_since_ns >= binary->linger_ns) {
            set->listener.freed(set->listener.context, binary);
            g_ptr_array_remove_index_fast(set->binaries, i);
        }
    }
}

/* A location is a module and an offset, and is named once. So a new name needs a new module. */
static void become_another_module(struct binary *binary)
{
    binary->description.file_id = file_id_mix(binary->description.file_id, 1);
}

void binary_set_forget_generated(struct binary_set *set)
{
    for (guint i = 0; i < set->binaries->len; i++) {
        struct binary *binary = set->binaries->pdata[i];
        const struct backlog *names = &binary->backlogs[NEED_NAME];
        if (binary->description.kind != MODULE_ANONYMOUS || names->is_claimed || names->is_hopeless)
            continue;
        become_another_module(binary);
        site_table_clear(&binary->sites);
        g_clear_pointer(&binary->namings, naming_pool_free);
    }
}

/* One that lacks anything is in a backlog. */
static bool is_cold(const struct site *site, uint32_t oldest_generation)
{
    return site->generation && site->generation < oldest_generation && site->naming &&
           (site->rule || site->binary->description.kind == MODULE_KERNEL);
}

static void forget_cold_sites(struct binary *binary, uint32_t oldest_generation)
{
    g_autoptr(GPtrArray) sites = site_table_list(&binary->sites);
    size_t cold = 0;
    for (guint i = 0; i < sites->len; i++)
        cold += is_cold(sites->pdata[i], oldest_generation);
    if (cold < COLD_MIN_SITES || 100 * cold < COLD_MIN_PERCENT * (size_t)sites->len)
        return;

    struct naming_pool *namings = naming_pool_new();
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (is_cold(site, oldest_generation))
            site_table_remove(&binary->sites, site);
        else if (site->naming)
            site->naming = naming_pool_add_copy(namings, site->naming);
    }
    g_clear_pointer(&binary->namings, naming_pool_free);
    binary->namings = namings;
}

void binary_set_forget_cold(struct binary_set *set, uint32_t oldest_generation)
{
    for (guint i = 0; i < set->binaries->len; i++) {
        struct binary *binary = set->binaries->pdata[i];
        if (binary->description.kind != MODULE_ANONYMOUS &&
            !binary->backlogs[NEED_NAME].is_hopeless)
            forget_cold_sites(binary, oldest_generation);
    }
}

struct binary *binary_ref(struct binary *binary)
{
    binary->references++;
    binary->unused_since_ns = 0;
    return binary;
}

void binary_unref(struct binary *binary)
{
    g_assert(binary->references > 0);
    binary->references--;
}

const struct binary_description *binary_describe(const struct binary *binary)
{
    return &binary->description;
}

struct naming_pool *binary_namings(struct binary *binary)
{
    if (!binary->namings)
        binary->namings = naming_pool_new();
    return binary->namings;
}

static void give_up(struct site *site, enum need need)
{
    enum module_kind kind = site->binary->description.kind;
    if (need == NEED_NAME && !site->naming)
        site->naming = naming_unknown();
    if (need == NEED_RULE && !site->rule && kind != MODULE_KERNEL) {
        site->rule = kind == MODULE_ANONYMOUS ? unwind_rule_absent() : unwind_rule_unreadable();
        site->binary->is_described = true;
    }
}

static void want(struct site *site, enum need need)
{
    struct binary *binary = site->binary;
    struct backlog *backlog = &binary->backlogs[need];
    if (backlog->is_hopeless) {
        give_up(site, need);
        return;
    }
    g_ptr_array_add(backlog->sites, site);
    if (!backlog->is_claimed) {
        backlog->is_claimed = true;
        binary->set->listener.wanted(binary->set->listener.context, binary_ref(binary), need);
    }
}

G_GNUC_NO_INLINE static struct site *add_site(struct binary *binary, uint64_t offset)
{
    bool is_anonymous = binary->description.kind == MODULE_ANONYMOUS;
    if (binary->sites.count >= (is_anonymous ? ANONYMOUS_MAX_SITES : FILE_MAX_SITES)) {
        binary->overflow.binary = binary;
        give_up(&binary->overflow, NEED_RULE);
        give_up(&binary->overflow, NEED_NAME);
        return &binary->overflow;
    }

    struct site *site = site_table_add(&binary->sites, offset);
    site->binary = binary;
    site->rule = binary->rules ? rule_table_find(binary->rules, offset) : NULL;
    if (!site->rule)
        want(site, NEED_RULE);
    want(site, NEED_NAME);
    return site;
}

struct site *binary_site(struct binary *binary, uint64_t offset)
{
    struct site *site = site_table_find(&binary->sites, offset);
    return G_LIKELY(site) ? site : add_site(binary, offset);
}

void binary_rename(struct site *site, const struct naming *naming)
{
    if (site->naming && site->naming != naming) {
        become_another_module(site->binary);
        site->generation = 0;
    }
    site->naming = naming;
}

void binary_settle(struct binary *binary, enum need need, size_t count)
{
    GPtrArray *sites = binary->backlogs[need].sites;
    for (size_t i = 0; i < count; i++)
        give_up(sites->pdata[i], need);
    g_ptr_array_remove_range(sites, 0, count);
    if (count > 0)
        binary->set->listener.progress(binary->set->listener.context);
}

bool binary_release_claim(struct binary *binary, enum need need)
{
    struct backlog *backlog = &binary->backlogs[need];
    if (backlog->sites->len > 0)
        return false;
    backlog->is_claimed = false;
    binary_unref(binary);
    return true;
}
