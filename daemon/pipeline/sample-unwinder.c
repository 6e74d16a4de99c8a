#include "daemon/pipeline/sample-unwinder.h"

#include <string.h>

#include "daemon/pipeline/location-lookup.h"
#include "daemon/pipeline/pending-queue.h"

#define PENDING_MAX_BYTES (32u << 20)

struct sample_unwinder {
    struct symbolizer *symbolizer;
    struct runtimes *runtimes;
    struct batch_builder *builder;
    struct pending_queue *pending;

    /* The state of the sample that is being unwound. */
    struct unwind_cursor cursor;
    struct frame_list frames;
};

static void on_evicted(void *builder, const struct raw_sample *raw)
{
    batch_builder_lose_sample(builder, raw);
}

struct sample_unwinder *sample_unwinder_new(struct symbolizer *symbolizer,
                                            struct runtimes *runtimes,
                                            struct batch_builder *builder)
{
    struct sample_unwinder *unwinder = g_new0(struct sample_unwinder, 1);
    unwinder->symbolizer = symbolizer;
    unwinder->runtimes = runtimes;
    unwinder->builder = builder;
    unwinder->pending = pending_queue_new(PENDING_MAX_BYTES, on_evicted, builder);
    return unwinder;
}

void sample_unwinder_free(struct sample_unwinder *unwinder)
{
    sample_unwinder_drop_pending(unwinder);
    pending_queue_free(unwinder->pending);
    g_free(unwinder);
}

/* Goes on from `unwinder->cursor`. Returns false if the sample is pending. */
static bool try_to_finish(struct sample_unwinder *unwinder, const struct raw_sample *raw)
{
    const struct user_state *user = raw->captured.user;
    enum unwind_result result = UNWIND_WHOLE;
    if (user) {
        if (!mapping_table_is_ready(raw->mappings))
            return false;
        result =
            location_lookup_unwind(raw, unwinder->runtimes, &unwinder->cursor, &unwinder->frames);
        if (result == UNWIND_PENDING)
            return false;
    }
    int64_t oldest_ns = MIN(raw->time_ns, sample_unwinder_pending_since_ns(unwinder));
    batch_builder_add_sample(unwinder->builder, raw, &unwinder->frames, result == UNWIND_WHOLE,
                             oldest_ns);
    return true;
}

static void save_progress(struct sample_unwinder *unwinder, struct raw_sample *copy)
{
    pending_queue_save_progress(unwinder->pending, copy, &unwinder->cursor, unwinder->frames.frames,
                                unwinder->frames.count);
    raw_sample_await(copy, unwinder->cursor.awaited);
}

static void load_progress(struct sample_unwinder *unwinder, const struct unwind_progress *progress)
{
    unwinder->cursor = progress->cursor;
    unwinder->frames.count = progress->count;
    memcpy(unwinder->frames.frames, progress->frames, progress->count * sizeof(struct frame));
}

void sample_unwinder_submit(struct sample_unwinder *unwinder, const struct raw_sample *raw)
{
    /* Kernel frames are looked up at once: a BPF program may be gone by the time a rule arrives. */
    const struct captured_sample *captured = &raw->captured;
    for (size_t i = 0; i < captured->kernel_frame_count; i++)
        unwinder->frames.frames[i] = (struct frame){
            .location =
                symbolizer_kernel_location(unwinder->symbolizer, captured->kernel_frames[i]),
            .kind = FRAME_KERNEL,
        };
    unwinder->frames.count = captured->kernel_frame_count;
    unwinder->cursor = (struct unwind_cursor){0};
    if (try_to_finish(unwinder, raw))
        return;

    location_lookup_identify_ahead(raw);
    struct raw_sample *copy = pending_queue_add(unwinder->pending, raw);
    if (copy)
        save_progress(unwinder, copy);
    else
        batch_builder_lose_sample(unwinder->builder, raw);
}

void sample_unwinder_resume(struct sample_unwinder *unwinder)
{
    for (const GList *link = sample_unwinder_pending(unwinder), *next = NULL; link; link = next) {
        struct raw_sample *raw = link->data;
        next = link->next;
        if ((raw->awaited && !raw->awaited->rule) || !mapping_table_is_ready(raw->mappings))
            continue;
        load_progress(unwinder, raw->progress);
        if (try_to_finish(unwinder, raw))
            pending_queue_remove(unwinder->pending, raw);
        else
            save_progress(unwinder, raw);
    }
}

void sample_unwinder_drop_pending(struct sample_unwinder *unwinder)
{
    for (const GList *link; (link = sample_unwinder_pending(unwinder));) {
        batch_builder_lose_sample(unwinder->builder, link->data);
        pending_queue_remove(unwinder->pending, link->data);
    }
}

void sample_unwinder_release_locations(struct sample_unwinder *unwinder)
{
    for (const GList *link = sample_unwinder_pending(unwinder); link; link = link->next) {
        struct raw_sample *raw = link->data;
        load_progress(unwinder, raw->progress);
        unwinder->cursor = (struct unwind_cursor){0};
        unwinder->frames.count = raw->captured.kernel_frame_count;
        for (size_t i = 0; i < unwinder->frames.count; i++)
            location_touch(unwinder->frames.frames[i].location);
        save_progress(unwinder, raw);
    }
}

const GList *sample_unwinder_pending(const struct sample_unwinder *unwinder)
{
    return pending_queue_samples(unwinder->pending)->head;
}

size_t sample_unwinder_pending_count(const struct sample_unwinder *unwinder)
{
    return pending_queue_samples(unwinder->pending)->length;
}

int64_t sample_unwinder_pending_since_ns(const struct sample_unwinder *unwinder)
{
    const GList *oldest = sample_unwinder_pending(unwinder);
    return oldest ? ((const struct raw_sample *)oldest->data)->time_ns : INT64_MAX;
}
