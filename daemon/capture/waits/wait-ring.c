#include "daemon/capture/waits/wait-ring.h"

#include <bpf/libbpf.h>
#include <string.h>

#include "common/error.h"

struct wait_ring {
    struct ring_buffer *buffer;
    struct wait_ring_reader reader;
    GQueue records; /* copies, queued so that they can be merged with other rings in time order */
    size_t queued_bytes;
    GPtrArray *parts; /* by capture_record.writer: a GPtrArray of CAPTURE_PART records */
};

static void record_free(void *pointer)
{
    struct capture_record *record = pointer;
    if (record->kind == CAPTURE_PART)
        explicit_bzero(record + 1, record->stack_bytes);
    g_free(record);
}

/* libbpf keeps reading for as long as records arrive. To stop it, this callback returns an error
 * once a refresh has read WAIT_RING_BYTES. */
static int queue_record(void *context, void *bytes, size_t size)
{
    struct wait_ring *ring = context;
    g_queue_push_tail(&ring->records, g_memdup2(bytes, size));
    ring->queued_bytes += size;
    return ring->queued_bytes < WAIT_RING_BYTES ? 0 : -EAGAIN;
}

struct wait_ring *wait_ring_new(int fd, struct wait_ring_reader reader, GError **error)
{
    g_autofree struct wait_ring *ring = g_new0(struct wait_ring, 1);
    ring->reader = reader;
    ring->buffer = ring_buffer__new(fd, queue_record, ring, NULL);
    if (!ring->buffer)
        return error_from_errno(error, "cannot map the ring for waits");
    ring->parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    return g_steal_pointer(&ring);
}

void wait_ring_free(struct wait_ring *ring)
{
    ring_buffer__free(ring->buffer);
    g_queue_clear_full(&ring->records, record_free);
    g_ptr_array_unref(ring->parts);
    g_free(ring);
}

void wait_ring_refresh(struct wait_ring *ring)
{
    ring->queued_bytes = 0;
    ring_buffer__consume(ring->buffer);
}

/* Runtime data has no time of its own, and is due at once. */
static int64_t time_of(const struct capture_record *record)
{
    if (record->kind == CAPTURE_RUNTIME_DATA)
        return 0;
    return (int64_t)(record->kind == WAIT_END ? ((const struct wait_end *)record)->until_ns
                                              : record->tick_ns + record->weight_ns);
}

/* Returns the CAPTURE_PART records received so far for the same stack as `record`. Drops those of
 * an earlier stack that the same CPU, or the iterator, never finished. */
static GPtrArray *parts_of(struct wait_ring *ring, const struct capture_record *record)
{
    while (ring->parts->len <= record->writer)
        g_ptr_array_add(ring->parts, g_ptr_array_new_with_free_func(record_free));
    GPtrArray *parts = ring->parts->pdata[record->writer];
    if (parts->len && time_of(parts->pdata[0]) != time_of(record))
        g_ptr_array_set_size(parts, 0);
    return parts;
}

static size_t read_kernel_frames(const struct capture_record *record, uint64_t *frames)
{
    const uint64_t *returns = (const void *)(record + 1);
    size_t count = 0;
    for (size_t i = 0; i < MIN(record->stack_bytes / sizeof *returns, WAIT_KERNEL_FRAMES_MAX); i++)
        if (returns[i])
            frames[count++] = returns[i] - 1;
    return count;
}

static void read_stack(struct wait_ring *ring, struct capture_record *record)
{
    record->task.process_name[CAPTURE_NAME_BYTES - 1] = 0;
    record->task.thread_name[CAPTURE_NAME_BYTES - 1] = 0;
    uint64_t frames[WAIT_KERNEL_FRAMES_MAX];
    struct kernel_event stack = {
        .kind = KERNEL_EVENT_WAIT_STACK,
        .time_ns = time_of(record),
        .pid = record->task.pid,
        .tid = record->task.tid,
        .task = &record->task,
        .sample.kernel_frames = frames,
        .sample.kernel_frame_count = read_kernel_frames(record, frames),
    };
    if (!(record->flags & CAPTURE_HAS_USER_STACK)) {
        ring->reader.on_stack(ring->reader.context, record, &stack);
        return;
    }

    GPtrArray *parts = parts_of(ring, record);
    g_autofree struct stack_run *runs = g_new(struct stack_run, parts->len);
    for (size_t i = 0; i < parts->len; i++) {
        const struct capture_record *part = parts->pdata[i];
        runs[i] =
            (struct stack_run){part->stack_address, (const void *)(part + 1), part->stack_bytes};
    }
    struct user_state user = {.runs = runs, .run_count = parts->len};
    user_state_read_record(&user, record, (const uint8_t *)(record + 1) + record->stack_bytes);
    stack.sample.user = &user;
    ring->reader.on_stack(ring->reader.context, record, &stack);
    g_ptr_array_set_size(parts, 0);
}

static void read_runtime_data(struct wait_ring *ring, const struct capture_runtime_data *data,
                              int64_t time_ns)
{
    struct kernel_event event = {.time_ns = time_ns};
    kernel_event_set_runtime_data(&event, data, data + 1);
    ring->reader.on_runtime_data(ring->reader.context, &event);
}

void wait_ring_read(struct wait_ring *ring, int64_t until_ns)
{
    while (ring->records.head && time_of(ring->records.head->data) <= until_ns) {
        struct capture_record *record = g_queue_pop_head(&ring->records);
        if (record->kind == CAPTURE_PART) {
            g_ptr_array_add(parts_of(ring, record), record);
            continue;
        }
        if (record->kind == WAIT_END)
            ring->reader.on_end(ring->reader.context, (const void *)record);
        else if (record->kind == CAPTURE_RUNTIME_DATA)
            read_runtime_data(ring, (const void *)record, until_ns);
        else
            read_stack(ring, record);
        g_free(record);
    }
}
