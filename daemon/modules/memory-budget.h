/*
 * One budget for the memory of the daemon and its workers: heaps and copies of files, but not pages
 * that the kernel can read again from disk. Each consumer says what it holds. When that leaves too
 * little for the consumers after it in this list, they must give memory back at once.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum memory_consumer {
    MEMORY_DAEMON,
    MEMORY_RULES_WORKER,
    MEMORY_NAMES_WORKER,
    MEMORY_COPIES,
    MEMORY_LINES_WORKER,
    MEMORY_CONSUMER_COUNT,
};

/* Shrinks a consumer to `room_bytes` if it can, and tells the budget. */
typedef void memory_reclaimer(void *context, size_t room_bytes);

/* Starts as zeros. */
struct memory_budget {
    struct {
        size_t held_bytes;
        memory_reclaimer *reclaim;
        void *context;
    } consumers[MEMORY_CONSUMER_COUNT];
};

void memory_budget_join(struct memory_budget *budget, enum memory_consumer consumer,
                        memory_reclaimer *reclaim, void *context);

/* How much it may hold in all. */
size_t memory_budget_room(const struct memory_budget *budget, enum memory_consumer consumer);
/* May call the reclaimers of later consumers. */
void memory_budget_hold(struct memory_budget *budget, enum memory_consumer consumer, size_t bytes);
/* Holds the daemon's heap and `memfd_bytes`, with room to grow until the next call. */
void memory_budget_measure_daemon(struct memory_budget *budget, size_t memfd_bytes);
