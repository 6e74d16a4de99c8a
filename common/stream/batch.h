/* Samples and events in memory, with ids that refer to a dictionary. A chunk carries one batch. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "common/wait-reason.h"
#include "proto/chunk.pb-c.h"

/* The values of the enums in this file are those in the stream. */
enum sample_flag {
    SAMPLE_INCOMPLETE = 1, /* the user stack does not reach its root */
    SAMPLE_OFF_CPU = 2,    /* a wait, which began at `time_ns` */
    SAMPLE_SUSPENDED = 4,  /* the program had suspended profiling */
    /* The rest are only for waits. */
    SAMPLE_SUMMED = 8,   /* a sum of waits, with the stack of one of them */
    SAMPLE_UNUSUAL = 16, /* the thread had mostly waited elsewhere, or was short-lived */
    SAMPLE_HELD = 32,    /* the thread was uninterruptible, stopped or frozen */
    /* These two are never in a stream. */
    SAMPLE_TRACED = 64, /* in the daemon: timed for a live stream, and not meant for history */
    SAMPLE_IDLE = 128,  /* in a view: the thread was only waiting for work */
};

/* A wait's flags also hold its reason. */
#define SAMPLE_REASON_SHIFT 8
#define SAMPLE_REASON_BITS (15u << SAMPLE_REASON_SHIFT)
#define SAMPLE_STREAM_FLAGS (SAMPLE_REASON_BITS | (SAMPLE_TRACED - 1))

static inline uint32_t wait_flags(enum wait_reason reason)
{
    return SAMPLE_OFF_CPU | (uint32_t)reason << SAMPLE_REASON_SHIFT;
}

static inline enum wait_reason wait_reason_of(uint32_t flags)
{
    return (flags & SAMPLE_REASON_BITS) >> SAMPLE_REASON_SHIFT;
}

/* Returns the word that users see and type, such as "disk". */
const char *wait_reason_name(enum wait_reason reason);

struct sample {
    int64_t time_ns;
    int64_t weight_ns;
    uint32_t thread;
    uint32_t stack;
    uint32_t flags;
    uint32_t stolen_us; /* time that the hypervisor took; not part of `weight_ns` */
    uint32_t span_ms;   /* with SAMPLE_SUMMED: the time that the waits are spread over */
    /* With SAMPLE_SUMMED: about how many waits there were. For CPU time: how many samples this one
     * stands for in thinned history, or 0 if it stands for itself alone. */
    uint32_t count;
};

/* For a sample of CPU time: how many samples of full detail it stands for. */
static inline uint32_t sample_represents(const struct sample *sample)
{
    return MAX(sample->count, 1);
}

/* Returns the time from `time_ns` on over which a wait's weight is spread evenly, or 0 for a sample
 * of CPU time. */
static inline int64_t sample_extent_ns(const struct sample *sample)
{
    return sample->flags & SAMPLE_OFF_CPU ? MAX(sample->weight_ns, sample->span_ms * NS_PER_MS) : 0;
}

/* Cuts a wait to its part inside the range. Returns false, and changes nothing, if it has none. */
bool wait_clip(struct sample *wait, int64_t since_ns, int64_t until_ns);

/* Returns whether the sample lies in the range, which excludes `until_ns`. A wait is cut to its
 * part inside the range. A CPU sample is judged by `time_ns` alone, and keeps its whole weight. */
static inline bool sample_clip(struct sample *sample, int64_t since_ns, int64_t until_ns)
{
    return sample->flags & SAMPLE_OFF_CPU
               ? wait_clip(sample, since_ns, until_ns)
               : sample->time_ns >= since_ns && sample->time_ns < until_ns;
}

/* The kinds of samples that a reader of the daemon's batches may want. */
enum sample_kind {
    SAMPLES_OF_CPU = 1,
    SAMPLES_OF_SWEPT_WAITS = 2, /* the waits that history keeps */
    SAMPLES_OF_TRACED_WAITS = 4,
};

/* `kinds` is a sum of enum sample_kind. */
static inline bool sample_is_of(const struct sample *sample, unsigned kinds)
{
    return kinds & (!(sample->flags & SAMPLE_OFF_CPU) ? SAMPLES_OF_CPU
                    : sample->flags & SAMPLE_TRACED   ? SAMPLES_OF_TRACED_WAITS
                                                      : SAMPLES_OF_SWEPT_WAITS);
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
    EVENT_REGION, /* has `duration_ns`; with a `value`, it stands for that many regions */
    /* These describe the `duration_ns` that starts at `time_ns`. */
    EVENT_TOTAL,   /* `process` used `value` nanoseconds of CPU */
    EVENT_LOSS,    /* `value` items were lost; `cause` is a LossCause */
    EVENT_GAP,     /* there are no samples; `cause` is an enum gap_cause */
    EVENT_THINNED, /* detail was left out; `cause` is an enum thinned_cause */
    EVENT_KIND_COUNT,
};

/* chunk.proto describes these. */
enum thinned_cause {
    THINNED_UNKNOWN,
    THINNED_LEVEL,
    THINNED_SELECTION,
    THINNED_MARKS,
    THINNED_CAUSE_COUNT,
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
/* False for a loss of waits whose kind is not among `kinds`, a sum of enum sample_kind. */
bool event_concerns(const struct event *event, unsigned kinds);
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
/* Appends the samples of `kinds`, a sum of enum sample_kind, and the events that concern them. */
void batch_append_kinds(struct batch *batch, const struct batch *from, unsigned kinds);
void batch_clear(struct batch *batch);
bool batch_is_empty(const struct batch *batch);
void batch_free(struct batch *batch);
DEFINE_SCOPED(batch, batch_free)

#define LOSS_CAUSE_COUNT (PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT + 1)

/* True if a loss with this cause counts samples, rather than marks or kernel records. */
bool loss_cause_counts_samples(uint32_t cause);
/* Returns the cause's JSON key, such as "ring_full". */
const char *loss_cause_name(uint32_t cause);
