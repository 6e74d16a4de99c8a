#include "daemon/modules/workers/worker-memory.h"

#include <glib.h>

#include "common/clock.h"

/* A raised limit lasts at least this long. */
#define GROWN_MIN_NS (30 * NS_PER_S)

static size_t mebibytes(unsigned count)
{
    return (size_t)count << 20;
}

static size_t next_limit(const struct worker_memory *memory, size_t room_bytes)
{
    if (memory->starts_small)
        return WORKER_SMALL_BYTES;
    return CLAMP(room_bytes, mebibytes(memory->sizes->least_mib),
                 MAX(memory->grown_bytes, mebibytes(memory->sizes->usual_mib)));
}

void worker_memory_choose_limit(struct worker_memory *memory, size_t room_bytes)
{
    memory->load_count = 0;
    memory->limit_bytes = next_limit(memory, room_bytes);
}

enum memory_outlook worker_memory_note_exhausted(struct worker_memory *memory, size_t room_bytes)
{
    size_t largest = mebibytes(memory->sizes->largest_mib);
    if (memory->starts_small || memory->load_count > 1) {
        memory->starts_small = false;
        return MEMORY_RETRY_NOW;
    }
    if (memory->limit_bytes >= largest) {
        memory->grown_bytes = 0;
        return MEMORY_NEVER_ENOUGH;
    }
    memory->grown_bytes = MIN(memory->limit_bytes * 3 / 2, largest);
    memory->grown_ns = clock_boot_ns();
    if (next_limit(memory, room_bytes) > memory->limit_bytes + mebibytes(1))
        return MEMORY_RETRY_NOW;
    memory->grown_bytes = 0;
    return MEMORY_RETRY_LATER;
}

bool worker_memory_shrink(struct worker_memory *memory, int64_t now_ns, size_t used_bytes)
{
    if (!memory->grown_bytes || now_ns - memory->grown_ns < GROWN_MIN_NS ||
        used_bytes >= mebibytes(memory->sizes->usual_mib) / 2)
        return false;
    memory->grown_bytes = 0;
    return true;
}
