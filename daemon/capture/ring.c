#include "daemon/capture/ring.h"

#include <string.h>
#include <sys/mman.h>

#include "common/error.h"

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t bytes;
    uint64_t head;
    uint64_t position;
    /* A copy of the record that wraps around the ring's end. No second record can wrap until this
     * one is released. */
    uint64_t wrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct ring *ring_new(int fd, size_t bytes, GError **error)
{
    size_t page_bytes = getpagesize();
    void *memory = mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return error_from_errno(error, "cannot map a ring of %zu KiB", bytes >> 10);
    /* A child process must never hold other users' stacks. */
    madvise(memory, page_bytes + bytes, MADV_DONTFORK);

    struct ring *ring = g_malloc(sizeof *ring);
    ring->control = memory;
    ring->data = (const uint8_t *)memory + page_bytes;
    ring->bytes = bytes;
    ring->head = ring->position = 0;
    return ring;
}

void ring_free(struct ring *ring)
{
    munmap(ring->control, getpagesize() + ring->bytes);
    g_free(ring);
}

size_t ring_refresh(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return ring->bytes - (ring->head - ring->control->data_tail);
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
    if (ring->position == ring->head)
        return NULL;
    size_t offset = ring->position & (ring->bytes - 1);
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    size_t before_end = ring->bytes - offset;
    if (record->size <= before_end)
        return record;

    memcpy(ring->wrapped, record, before_end);
    memcpy((uint8_t *)ring->wrapped + before_end, ring->data, record->size - before_end);
    return (const void *)ring->wrapped;
}

void ring_advance(struct ring *ring, const struct perf_event_header *record)
{
    g_assert(record->size >= sizeof *record);
    ring->position += record->size;
}

void ring_release(struct ring *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}
