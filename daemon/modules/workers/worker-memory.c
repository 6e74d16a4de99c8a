#include "daemon/modules/workers/worker-memory.h"

#include <glib.h>

#include "common/clock.h"

/* Left over, so that the worker does not have to end as soon as anything else grows. */
#define SPARE_BYTES (12u << 20)
#define GROWN_MIN_NS (30 * NS_PER_S)

static size_t mebibytes(unsigned count)
{
    return (size_t)count << 20;
}

static size_t wanted_bytes(const struct worker_memory *memory)
{
    return MAX(memory->grown_bytes, mebibytes(memory->sizes->usual_mib));
}

static size_t choose_limit(const struct worker_memory *memory)
{
    size_t room = memory_budget_room(memory->budget, memory->sizes->consumer);
    return CLAMP(room - MIN(room, SPARE_BYTES), mebibytes(memory->sizes->least_mib),
                 wanted_bytes(memory));
}

size_t worker_memory_acquire(struct worker_memory *memory)
{
    memory->loads = 0;
    memory->limit_bytes = choose_limit(memory);
    memory_budget_hold(memory->budget, memory->sizes->consumer, memory->limit_bytes);
    return memory->limit_bytes;
}

void worker_memory_release(struct worker_memory *memory)
{
    memory->limit_bytes = 0;
    memory_budget_hold(memory->budget, memory->sizes->consumer, 0);
}

bool worker_memory_is_reclaimable(const struct worker_memory *memory)
{
    return memory->limit_bytes > mebibytes(memory->sizes->least_mib);
}

enum shortage worker_memory_note_shortage(struct worker_memory *memory)
{
    size_t largest = mebibytes(memory->sizes->largest_mib);
    if (memory->loads > 1)
        return SHORTAGE_CURABLE;
    if (memory->limit_bytes >= largest) {
        memory->grown_bytes = 0;
        return SHORTAGE_PERMANENT;
    }
    memory->grown_bytes = MIN(memory->limit_bytes * 3 / 2, largest);
    memory->grown_ns = clock_boot_ns();
    if (choose_limit(memory) > memory->limit_bytes + mebibytes(1))
        return SHORTAGE_CURABLE;
    memory->grown_bytes = 0;
    return SHORTAGE_FOR_NOW;
}

bool worker_memory_shrink(struct worker_memory *memory, int64_t now_ns, size_t used_bytes)
{
    if (!memory->grown_bytes || now_ns - memory->grown_ns < GROWN_MIN_NS ||
        used_bytes >= mebibytes(memory->sizes->usual_mib) / 2)
        return false;
    memory->grown_bytes = 0;
    return true;
}
