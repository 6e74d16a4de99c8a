/* A level's segment is divided into parts, by content and by program. Each has its own dictionary,
 * so a query decodes only the parts that it needs. stream.proto describes their index. */
#pragma once

#include "common/stream/batch.h"
#include "proto/stream.pb-c.h"

/* The values are those of Index.Part.Content. */
enum content {
    CONTENT_NOTES,
    CONTENT_CPU,
    CONTENT_WAITS,
    CONTENT_LIFECYCLE,
    CONTENT_REGIONS,
    CONTENT_TOTALS,
    CONTENT_COUNT,
};

/* A set of contents is a sum of these. */
#define CONTENT_BIT(content) (1u << (content))

static inline enum content content_of_sample(const struct sample *sample)
{
    return sample->flags & SAMPLE_OFF_CPU ? CONTENT_WAITS : CONTENT_CPU;
}

static inline enum content content_of_event(const struct event *event)
{
    if (event->kind == EVENT_REGION || event->kind == EVENT_TOTAL)
        return event->kind == EVENT_REGION ? CONTENT_REGIONS : CONTENT_TOTALS;
    return event_is_lifecycle(event) ? CONTENT_LIFECYCLE : CONTENT_NOTES;
}

/* Where a part lies in its file. */
struct part_place {
    uint64_t offset;
    uint32_t chunk_count;
};

/* What a segment's Header says about the machine. */
struct machine {
    char *host;
    uint32_t cpu_count;
    uint32_t frequency_hz;
};
