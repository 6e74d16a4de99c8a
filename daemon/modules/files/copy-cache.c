#include "daemon/modules/files/copy-cache.h"

#include "common/clock.h"
#include "daemon/os/user-totals.h"

#define CACHE_MAX_BYTES (96u << 20)
/* A copy that has been unused for this long may be evicted for any other. By then, the last samples
 * of a program that has ended have their names. */
#define IDLE_NS (5 * NS_PER_S)
#define COLD_NS (300 * NS_PER_S)

struct copy_cache {
    struct memory_budget *budget;
    struct user_totals totals;
    GQueue charges; /* least recently used first */
};

static void set_bytes(struct copy_cache *cache, struct copy_charge *charge, size_t bytes)
{
    if (charge->bytes)
        g_queue_unlink(&cache->charges, &charge->link);
    user_totals_update(&cache->totals, charge->uid, charge->bytes, bytes);
    charge->bytes = bytes;
    charge->used_ns = clock_boot_ns();
    charge->link.data = charge;
    if (bytes)
        g_queue_push_tail_link(&cache->charges, &charge->link);
    memory_budget_hold(cache->budget, MEMORY_COPIES, cache->totals.bytes);
}

static void reclaim(void *context, size_t room_bytes)
{
    struct copy_cache *cache = context;
    for (GList *link = cache->charges.head, *next; link && cache->totals.bytes > room_bytes;
         link = next) {
        const struct copy_charge *charge = link->data;
        next = link->next;
        if (!charge->jobs)
            charge->evict(charge->owner);
    }
}

struct copy_cache *copy_cache_new(struct memory_budget *budget)
{
    struct copy_cache *cache = g_new(struct copy_cache, 1);
    *cache = (struct copy_cache){.budget = budget};
    user_totals_init(&cache->totals);
    memory_budget_join(budget, MEMORY_COPIES, reclaim, cache);
    return cache;
}

void copy_cache_free(struct copy_cache *cache)
{
    user_totals_clear(&cache->totals);
    g_free(cache);
}

/* Returns the charges to evict to free `excess` bytes, or NULL if too little can be evicted. */
static GPtrArray *choose_victims(const struct copy_cache *cache, const struct copy_charge *wanted,
                                 size_t bytes, size_t excess)
{
    g_autoptr(GPtrArray) victims = g_ptr_array_new();
    size_t share = user_totals_get(&cache->totals, wanted->uid) + bytes;
    int64_t idle_ns = clock_boot_ns() - IDLE_NS;
    for (GList *link = cache->charges.head; link && excess > 0; link = link->next) {
        const struct copy_charge *charge = link->data;
        if (charge != wanted && !charge->jobs &&
            (charge->used_ns < idle_ns || user_totals_get(&cache->totals, charge->uid) > share)) {
            g_ptr_array_add(victims, link->data);
            excess -= MIN(excess, charge->bytes);
        }
    }
    return excess == 0 ? g_steal_pointer(&victims) : NULL;
}

bool copy_cache_charge(struct copy_cache *cache, struct copy_charge *charge, size_t bytes,
                       bool may_evict)
{
    size_t room = MIN(memory_budget_room(cache->budget, MEMORY_COPIES), CACHE_MAX_BYTES);
    if (cache->totals.bytes + bytes > room) {
        g_autoptr(GPtrArray) victims =
            may_evict ? choose_victims(cache, charge, bytes, cache->totals.bytes + bytes - room)
                      : NULL;
        if (!victims)
            return false;
        for (guint i = 0; i < victims->len; i++) {
            const struct copy_charge *victim = victims->pdata[i];
            victim->evict(victim->owner);
        }
    }
    set_bytes(cache, charge, charge->bytes + bytes);
    return true;
}

void copy_cache_refund(struct copy_cache *cache, struct copy_charge *charge, size_t bytes)
{
    if (charge->bytes)
        set_bytes(cache, charge, charge->bytes - MIN(charge->bytes, bytes));
}

void copy_cache_touch(struct copy_cache *cache, struct copy_charge *charge)
{
    copy_cache_refund(cache, charge, 0);
}

void copy_cache_sweep(struct copy_cache *cache, int64_t now_ns)
{
    for (const struct copy_charge *oldest; (oldest = g_queue_peek_head(&cache->charges)) &&
                                           !oldest->jobs && now_ns - oldest->used_ns > COLD_NS;)
        oldest->evict(oldest->owner);
}

size_t copy_cache_bytes(const struct copy_cache *cache)
{
    return cache->totals.bytes;
}
