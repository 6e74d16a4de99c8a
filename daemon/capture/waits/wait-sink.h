/*
 * Where waits go. A stack is sent once, under an id. Any number of waits may then refer to that id,
 * until it is released.
 */
#pragma once

#include "common/stream/batch.h"
#include "daemon/capture/kernel-event.h"

struct wait_sink {
    kernel_event_handler *handler;
    void *context;
    uint64_t last_stack_id;
};

static inline uint64_t wait_sink_new_id(struct wait_sink *sink)
{
    return ++sink->last_stack_id;
}

static inline void wait_sink_send(struct wait_sink *sink, const struct kernel_event *event)
{
    sink->handler(sink->context, event);
}

static inline void wait_sink_release(struct wait_sink *sink, uint64_t stack_id)
{
    wait_sink_send(sink,
                   &(struct kernel_event){.kind = KERNEL_EVENT_WAIT_RELEASE, .stack_id = stack_id});
}

static inline void wait_sink_lose(struct wait_sink *sink, uint32_t cause, uint64_t count)
{
    if (count)
        wait_sink_send(sink,
                       &(struct kernel_event){.kind = KERNEL_EVENT_LOSS, .loss = {cause, count}});
}

/* Returns a wait's flags, as in struct sample. */
static inline uint32_t wait_cause_flags(struct wait_cause cause)
{
    return wait_flags(cause.reason) | (cause.is_held ? SAMPLE_HELD : 0);
}
