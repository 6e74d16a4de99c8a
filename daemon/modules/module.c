/* Binaries and their set. */
#include "daemon/modules/module-set.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/os/log.h"
#include "daemon/os/user-totals.h"

/* Generated code never stops moving, and must leave room for the rest of its user's code. */
#define ANONYMOUS_MAX_SITES (1u << 17)
/* The names that stay must be copied, which is not worth it for less. */
#define COLD_MIN_SITES 256
#define COLD_MIN_PERCENT 20

/* For all binaries, with their sites, rules and names. */
#define SET_MAX_BYTES (80u << 20)
/* For one user, with the rules and symbols of the sites that they already have. */
#define USER_MAX_BYTES (72u << 20)
#define SET_CROWDED_BYTES (32u << 20)
/* A binary's structs, and the few jobs that it can have queued. Each has a copy of its path. */
#define BINARY_BYTES 1536
#define BINARY_PATHS 4
/* With its slots in the site table, the backlogs and the recorder's list. */
#define SITE_BYTES (sizeof(struct site) + 3 * sizeof(struct site_slot))
#define WARNING_PAUSE_NS (600 * NS_PER_S)

struct binary_set {
    GPtrArray *binaries;
    uint64_t last_id;
    struct binary_listener listener;
    struct user_totals totals;
    int64_t next_warning_ns;
};

static size_t fixed_bytes(const struct binary *binary)
{
    return BINARY_BYTES + BINARY_PATHS * strlen(binary->description.path);
}

static void free_source(struct binary *binary)
{
    if (binary->source)
        binary->free_source(g_steal_pointer(&binary->source));
}

static void binary_free(void *pointer)
{
    struct binary *binary = pointer;
    free_source(binary);
    user_totals_update(&binary->set->totals, binary->first_uid, fixed_bytes(binary), 0);
    user_totals_update(&binary->set->totals, binary->uid, binary->charged_bytes, 0);
    for (enum need need = 0; need < NEED_COUNT; need++)
        g_ptr_array_unref(binary->backlogs[need].sites);
    g_clear_pointer(&binary->rules, rule_table_free);
    g_clear_pointer(&binary->namings, naming_pool_free);
    site_table_clear(&binary->sites);
    g_free((char *)binary->description.path);
    g_free((char *)binary->description.build_id);
    g_free((char *)binary->description.segments);
    g_free(binary);
}

struct binary_set *binary_set_new(struct binary_listener listener)
{
    struct binary_set *set = g_new0(struct binary_set, 1);
    set->binaries = g_ptr_array_new_with_free_func(binary_free);
    set->listener = listener;
    user_totals_init(&set->totals);
    return set;
}

void binary_set_free(struct binary_set *set)
{
    /* Sources hold references to other binaries. */
    for (guint i = 0; i < set->binaries->len; i++)
        free_source(set->binaries->pdata[i]);
    g_ptr_array_unref(set->binaries);
    user_totals_clear(&set->totals);
    g_free(set);
}

struct binary *binary_set_add(struct binary_set *set, enum module_kind kind, const char *path,
                              uint32_t uid)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->set = set;
    binary->id = ++set->last_id;
    binary->description = (struct binary_description){.kind = kind, .path = g_strdup(path)};
    for (enum need need = 0; need < NEED_COUNT; need++)
        binary->backlogs[need].sites = g_ptr_array_new();
    binary->backlogs[NEED_RULE].is_hopeless = kind == MODULE_KERNEL || kind == MODULE_ANONYMOUS;
    g_ptr_array_add(set->binaries, binary);
    binary->uid = binary->first_uid = uid;
    user_totals_update(&set->totals, uid, 0, fixed_bytes(binary));
    return binary_ref(binary);
}

struct binary *binary_set_add_unreadable(struct binary_set *set, enum module_kind kind,
                                         const char *path, uint32_t uid)
{
    struct binary *binary = binary_set_add(set, kind, path, uid);
    /* Nothing may take it for any other file. */
    binary->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), binary->id);
    binary->description.owner_uid = UID_UNKNOWN;
    for (enum need need = 0; need < NEED_COUNT; need++)
        binary->backlogs[need].is_hopeless = true;
    return binary;
}

void binary_charge(struct binary *binary, uint32_t uid)
{
    size_t bytes = binary->sites.count * SITE_BYTES +
                   (binary->rules ? rule_table_bytes(binary->rules) : 0) +
                   (binary->namings ? naming_pool_bytes(binary->namings) : 0);
    user_totals_update(&binary->set->totals, binary->uid, binary->charged_bytes, 0);
    user_totals_update(&binary->set->totals, uid, 0, bytes);
    binary->uid = uid;
    binary->charged_bytes = bytes;
}

bool binary_set_has_room(struct binary_set *set, uint32_t uid)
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

bool binary_has_room_for_symbols(const struct binary *binary)
{
    const struct user_totals *totals = &binary->set->totals;
    return totals->bytes < SET_MAX_BYTES && user_totals_get(totals, binary->uid) < USER_MAX_BYTES;
}

bool binary_set_is_crowded(const struct binary_set *set)
{
    return set->totals.bytes >= SET_CROWDED_BYTES;
}

void binary_set_sweep(struct binary_set *set, int64_t now_ns)
{
    for (guint i = set->binaries->len; i-- > 0;) {
        struct binary *binary = set->binaries->pdata[i];
        if (binary->references > 0)
            continue;
        bool is_evicted = binary->unused_since_ns && binary_set_is_crowded(set);
        if (!binary->unused_since_ns)
            binary->unused_since_ns = now_ns;
        if (is_evicted || now_ns - binary->unused_since_ns >= binary->linger_ns) {
            binary_tell_closed(binary);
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
        if (binary->description.kind != MODULE_ANONYMOUS || names->is_claimed)
            continue;
        become_another_module(binary);
        site_table_clear(&binary->sites);
        g_clear_pointer(&binary->namings, naming_pool_free);
        binary_charge(binary, binary->uid);
    }
}

/* Its file was out of reach, or there was no room. */
static bool is_unanswered(const struct site *site)
{
    return site->binary->description.kind == MODULE_FILE &&
           (site->naming == naming_unknown() ||
            (site->rule == unwind_rule_unreadable() &&
             !site->binary->backlogs[NEED_RULE].is_hopeless) ||
            (naming_awaits_dwarf(site->naming) && !site->binary->backlogs[NEED_LINES].is_hopeless));
}

/* One that lacks anything is in a backlog. */
static bool is_cold(const struct site *site, uint32_t oldest_generation)
{
    return site->generation && site->naming && !site->awaits_lines &&
           (site->rule || site->binary->description.kind == MODULE_KERNEL) &&
           (site->generation < oldest_generation || is_unanswered(site));
}

static void forget_cold_sites(struct binary *binary, uint32_t oldest_generation)
{
    g_autoptr(GPtrArray) sites = site_table_list(&binary->sites);
    size_t cold = 0;
    bool has_unanswered = false;
    for (guint i = 0; i < sites->len; i++) {
        if (is_cold(sites->pdata[i], oldest_generation)) {
            cold++;
            has_unanswered |= is_unanswered(sites->pdata[i]);
        }
    }
    size_t min_sites = binary_set_is_crowded(binary->set) ? 1 : COLD_MIN_SITES;
    if (!has_unanswered && (cold < min_sites || 100 * cold < COLD_MIN_PERCENT * (size_t)sites->len))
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
    binary_charge(binary, binary->uid);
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

bool binary_is_placeholder(const struct binary *binary)
{
    return binary->is_placeholder;
}

void binary_tell_closed(struct binary *binary)
{
    binary->closings++;
    binary->set->listener.closed(binary->set->listener.context, binary);
}

void binary_tell_progress(struct binary *binary)
{
    binary->set->listener.progress(binary->set->listener.context);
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
    if (need == NEED_LINES && site->awaits_lines) {
        site->awaits_lines = false;
        if (site->binary->are_lines_too_large)
            site->naming = naming_pool_add_too_large(binary_namings(site->binary), site->naming);
    }
    if (need == NEED_RULE && !site->rule && kind != MODULE_KERNEL)
        site->rule = kind == MODULE_ANONYMOUS ? unwind_rule_absent() : unwind_rule_unreadable();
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

static void want_lines(struct site *site)
{
    site->awaits_lines = true;
    want(site, NEED_LINES);
}

static bool has_room_for_site(const struct binary *binary)
{
    if (binary->description.kind == MODULE_ANONYMOUS && binary->sites.count >= ANONYMOUS_MAX_SITES)
        return false;
    /* The kernel's sites are bounded by its size, and are part of everybody's stacks. */
    return binary->description.kind == MODULE_KERNEL ||
           binary_set_has_room(binary->set, binary->uid);
}

G_GNUC_NO_INLINE static struct site *add_site(struct binary *binary, uint64_t offset)
{
    if (binary->is_placeholder)
        return NULL;
    if (!has_room_for_site(binary)) {
        binary->overflow.binary = binary;
        give_up(&binary->overflow, NEED_RULE);
        give_up(&binary->overflow, NEED_NAME);
        return &binary->overflow;
    }

    struct site *site = site_table_add(&binary->sites, offset);
    site->binary = binary;
    binary_charge(binary, binary->uid);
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

void binary_ask_again(struct binary *binary, bool all_without_lines)
{
    if (!binary->has_unanswered && !all_without_lines)
        return;
    binary->has_unanswered = false;
    g_autoptr(GPtrArray) sites = site_table_list(&binary->sites);
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->rule == unwind_rule_unreadable()) {
            site->rule = NULL;
            want(site, NEED_RULE);
        }
        if (!site->naming || site->awaits_lines || binary->backlogs[NEED_NAME].is_hopeless)
            continue;
        if (naming_awaits_dwarf(site->naming)) {
            site->generation = 0;
            want_lines(site);
        } else if (site->naming == naming_unknown() ||
                   (all_without_lines &&
                    site->naming->frames[0].function->debug_info == DEBUG_INFO_ABSENT)) {
            site->naming = NULL;
            site->generation = 0;
            want(site, NEED_NAME);
        }
    }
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
    for (size_t i = 0; i < count; i++) {
        struct site *site = sites->pdata[i];
        give_up(site, need);
        if (need == NEED_NAME && naming_awaits_dwarf(site->naming))
            want_lines(site);
    }
    g_ptr_array_remove_range(sites, 0, count);
    binary_charge(binary, binary->uid);
    if (count > 0)
        binary_tell_progress(binary);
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
