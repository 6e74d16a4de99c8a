/*
 * One budget for the memory of the daemon and its workers. It covers heaps and copies of files, but
 * not pages that the kernel can read again from disk. Each consumer reports how much it holds.
 * Consumers are listed in order of priority: when one grows, the later ones may have to free memory
 * at once.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum memory_consumer {
    MEMORY_DAEMON,
    MEMORY_RULES_WORKER,
    MEMORY_NAMES_WORKER,
    MEMORY_JIT_WORKERS,
    MEMORY_COPIES,
    MEMORY_LINES_WORKER,
    MEMORY_CONSUMER_COUNT,
};

/* Shrinks a consumer to `room_bytes` if possible, and reports the new size with
 * memory_budget_hold(). */
typedef void memory_reclaimer(void *context, size_t room_bytes);

/* All zeros is a budget of which nothing is used. */
struct memory_budget {
    struct {
        size_t held_bytes;
        memory_reclaimer *reclaim;
        void *context;
    } consumers[MEMORY_CONSUMER_COUNT];
};

void memory_budget_join(struct memory_budget *budget, enum memory_consumer consumer,
                        memory_reclaimer *reclaim, void *context);

/* The most that the consumer may hold, including what it holds now. */
size_t memory_budget_room(const struct memory_budget *budget, enum memory_consumer consumer);
/* Reports that the consumer now holds `bytes`. This may call the reclaimers of later consumers. */
void memory_budget_hold(struct memory_budget *budget, enum memory_consumer consumer, size_t bytes);
/* Reports the daemon's heap plus `memfd_bytes`, with a margin for growth until the next call. */
void memory_budget_measure_daemon(struct memory_budget *budget, size_t memfd_bytes);
