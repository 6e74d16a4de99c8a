#include "daemon/capture/ring-merge.h"

/* A ring's next record. The fronts of all rings form a binary heap, earliest first. */
struct front {
    int64_t time_ns;
    const struct perf_event_header *record;
    struct event_ring *source;
};

static bool front_load(struct front *front, int64_t until_ns)
{
    front->record = ring_peek(front->source->ring);
    if (!front->record)
        return false;
    front->time_ns = decoder_time(front->source->decoder, front->record);
    return front->time_ns <= until_ns;
}

static void sift_down(struct front *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns)
            child++;
        if (heap[at].time_ns <= heap[child].time_ns)
            return;
        struct front later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

void ring_merge(struct event_ring *const *rings, size_t count, int64_t until_ns,
                kernel_event_handler *handler, void *context)
{
    g_autofree struct front *heap = g_new(struct front, count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        /* Releases the first records of a sample whose last record never came. A stack that is
         * larger than the ring would otherwise keep the ring full for ever. */
        if (!ring_peek(rings[i]->ring) && decoder_abandon_parts(rings[i]->decoder, until_ns))
            ring_release(rings[i]->ring);
        heap[size].source = rings[i];
        size += front_load(&heap[size], until_ns);
    }
    for (size_t at = size / 2; at-- > 0;)
        sift_down(heap, size, at);

    while (size) {
        struct event_ring *source = heap->source;
        ring_advance(source->ring, heap->record);
        if (decoder_read(source->decoder, heap->record, handler, context))
            ring_release(source->ring);
        if (!front_load(heap, until_ns))
            *heap = heap[--size];
        sift_down(heap, size, 0);
    }
}
