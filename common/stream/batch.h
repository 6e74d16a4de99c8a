/* Samples and events in memory, with ids that refer to a dictionary. A chunk carries one batch. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"
#include "proto/chunk.pb-c.h"

/* The values of the enums in this file are those in the stream. */
enum sample_flag {
    SAMPLE_INCOMPLETE = 1, /* the user stack does not reach its root */
    SAMPLE_OFF_CPU = 2,    /* a wait, which began at `time_ns` */
    SAMPLE_SUSPENDED = 4,  /* the program had suspended profiling */
};

struct sample {
    int64_t time_ns;
    int64_t weight_ns;
    uint32_t thread;
    uint32_t stack;
    uint32_t flags;
    uint32_t stolen_us; /* time that the hypervisor took; not part of `weight_ns` */
};

/* Returns whether the sample lies in the range, which excludes `until_ns`. A wait is cut to its
 * part inside the range. A CPU sample is judged by `time_ns` alone, and keeps its whole weight. */
static inline bool sample_clip(struct sample *sample, int64_t since_ns, int64_t until_ns)
{
    if (!(sample->flags & SAMPLE_OFF_CPU))
        return sample->time_ns >= since_ns && sample->time_ns < until_ns;
    int64_t start_ns = MAX(sample->time_ns, since_ns);
    int64_t end_ns = MIN(sample->time_ns + sample->weight_ns, until_ns);
    if (end_ns <= start_ns)
        return false;
    sample->time_ns = start_ns;
    sample->weight_ns = end_ns - start_ns;
    return true;
}

enum event_kind {
    EVENT_UNKNOWN, /* a kind from a later release; ignore it */
    /* Lifecycle events of `process`. They may lie outside a stream's range, and may be repeated. */
    EVENT_START,
    EVENT_EXEC, /* `process` is the process after the exec */
    EVENT_EXIT,
    EVENT_LOAD,      /* `name` is a path; `value` is 1 if the true time is earlier and unknown */
    EVENT_FIRST_RUN, /* the first sample with the file `name` on its stack */
    EVENT_CONNECT,   /* the process's libprofd connected to the daemon */
    /* Annotations that `thread` of `process` made. A mark from profctl has no thread or process,
     * and its `value` is the uid of its author. */
    EVENT_MARK,
    EVENT_REGION, /* has `duration_ns` */
    /* These describe the `duration_ns` that starts at `time_ns`. */
    EVENT_TOTAL, /* `process` used `value` nanoseconds of CPU */
    EVENT_LOSS,  /* `value` items were lost; `cause` is a LossCause */
    EVENT_GAP,   /* there are no samples; `cause` is an enum gap_cause */
    EVENT_KIND_COUNT,
};

enum gap_cause {
    GAP_UNKNOWN,
    GAP_NOT_RUNNING,
    GAP_BEFORE_HISTORY, /* never recorded, or deleted by retention */
    GAP_DAMAGED,
    GAP_SUSPENDED,
    GAP_NEWER_FORMAT,
    GAP_CAUSE_COUNT,
};

struct event {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t value;
    uint32_t kind; /* enum event_kind */
    uint32_t cause;
    uint32_t process;
    uint32_t thread;
    uint32_t name;      /* string */
    uint32_t stolen_us; /* in an EVENT_TOTAL: the sum over its samples */
};

/* Whether the event is a step in the life of a process: a start, exec, exit, load, first run or
 * connection. */
bool event_is_lifecycle(const struct event *event);
/* Adds CPU time and stolen time to an EVENT_TOTAL. */
void event_add_to_total(struct event *total, uint64_t cpu_ns, uint32_t stolen_us);

/* Part of a source file, as it read when the profile was saved. */
struct source_text {
    GBytes *text;
    uint32_t module;
    uint32_t file; /* string */
    uint32_t first_line;
    bool newer_than_module;
};

struct batch {
    GArray *samples; /* struct sample, mostly but not strictly in time order */
    GArray *events;  /* struct event */
    GArray *sources; /* struct source_text, which owns its text */
};

struct batch *batch_new(void);
/* Applies sample_clip() to each sample, and removes the samples that are outside the range. */
void batch_clip_samples(struct batch *batch, int64_t since_ns, int64_t until_ns);
void batch_clear(struct batch *batch);
bool batch_is_empty(const struct batch *batch);
void batch_free(struct batch *batch);
DEFINE_SCOPED(batch, batch_free)

#define LOSS_CAUSE_COUNT (PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD + 1)

/* True if a loss with this cause counts samples, rather than marks or kernel records. */
bool loss_cause_counts_samples(uint32_t cause);
/* Returns the cause's JSON key, such as "ring_full". */
const char *loss_cause_name(uint32_t cause);
