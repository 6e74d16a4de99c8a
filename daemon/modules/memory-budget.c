#include "daemon/modules/memory-budget.h"

#include <glib.h>
#include <unistd.h>

#include "daemon/os/procfs/process.h"

/* This is 256 MB less the workers' stacks, which their heap limits do not count. */
#define BUDGET_BYTES (240u << 20)
#define DAEMON_GROWTH_BYTES (16u << 20)

void memory_budget_join(struct memory_budget *budget, enum memory_consumer consumer,
                        memory_reclaimer *reclaim, void *context)
{
    budget->consumers[consumer].reclaim = reclaim;
    budget->consumers[consumer].context = context;
}

size_t memory_budget_room(const struct memory_budget *budget, enum memory_consumer consumer)
{
    size_t room = BUDGET_BYTES;
    for (enum memory_consumer earlier = 0; earlier < consumer; earlier++)
        room -= MIN(room, budget->consumers[earlier].held_bytes);
    return room;
}

void memory_budget_hold(struct memory_budget *budget, enum memory_consumer consumer, size_t bytes)
{
    budget->consumers[consumer].held_bytes = bytes;
    for (enum memory_consumer later = consumer + 1; later < MEMORY_CONSUMER_COUNT; later++) {
        size_t room = memory_budget_room(budget, later);
        if (budget->consumers[later].held_bytes > room && budget->consumers[later].reclaim)
            budget->consumers[later].reclaim(budget->consumers[later].context, room);
    }
}

void memory_budget_measure_daemon(struct memory_budget *budget, size_t memfd_bytes)
{
    memory_budget_hold(budget, MEMORY_DAEMON,
                       procfs_read_memory(getpid()).own_bytes + memfd_bytes + DAEMON_GROWTH_BYTES);
}
