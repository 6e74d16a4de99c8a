/* A timeline shows activity over time. The range is divided into equal buckets, and there is one
 * track for each process, thread or group that ran. */
#pragma once

#include "client/analysis/process-tree.h"
#include "client/analysis/stalls.h"

#define TIMELINE_MAX_BUCKETS 1000

enum track_kind {
    TRACK_PROCESS,
    TRACK_THREAD,
    TRACK_GROUP, /* one of the groups of --by */
    TRACK_NAME,  /* such a group too, but from the profile's EVENT_TOTALs */
};

enum time_kind {
    TIME_ON_CPU,
    TIME_WAITING,
    TIME_STALLED, /* the waiting that is not idle */
    TIME_KIND_COUNT,
};

struct bucket {
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    int64_t stalled_ns;      /* the part of `off_cpu_ns` that is not idle */
    enum wait_reason reason; /* the reason that has the most of `stalled_ns` */
    /* The average number of busy CPUs, over the time that has data. For TRACK_NAME it is the
     * highest load in any period of the totals, so that spikes stay visible. */
    double load;
    int64_t highlighted_ns; /* the part of `cpu_ns` on highlighted paths */
    /* The colour of the highlight that has over half of `highlighted_ns`. If none has, the colour
     * of any highlight in the bucket. */
    enum colour colour;

    /* private */
    int64_t colour_lead_ns;
};

/* The buckets from `first` to `last`, in which one function had the most time, and over a third of
 * the time. Kernel time counts for the user function that entered the kernel. A stretch of CPU time
 * or of summed waits has enough samples to rule out chance. One timed wait is enough. */
struct stretch {
    uint32_t first;
    uint32_t last;
    uint32_t function; /* for view_function() */
    int64_t function_ns;
    int64_t total_ns;
    bool is_share_firm; /* there are enough samples to print the function's share */
};

struct track {
    const char *name;              /* raw bytes */
    const char *label;             /* the label that all of its processes have, or else `name` */
    const char *container;         /* the container that all of them are in, or NULL */
    const struct process *process; /* NULL if the track covers several processes */
    uint32_t tid;                  /* 0 unless the track is a single thread */
    uint32_t count;                /* the number of processes or threads; 0 for TRACK_NAME */
    bool has_pool;    /* `count` then lacks the pool's threads, and its earlier processes */
    int64_t start_ns; /* the start of the earliest process; 0 if unknown */
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    int64_t stalled_ns;                   /* the part of `off_cpu_ns` that is not idle */
    int64_t reason_ns[WAIT_REASON_COUNT]; /* `stalled_ns`, by reason */
    int64_t highlighted_ns;
    double peak_load;
    GArray *stretches; /* struct stretch of CPU time, in time order */
    GArray *waits;     /* struct stretch of waiting, in time order */
    GArray *stalled;   /* the same without idle waits, and by the program's own functions */

    /* private: only the buckets from the first to the last active one are stored */
    uint32_t first_bucket;
    GArray *buckets;
    GArray *reason_buckets[WAIT_REASON_COUNT]; /* int64_t, from bucket 0; NULL if there is none */
};

struct timeline_mark {
    const char *name; /* raw bytes */
    int64_t time_ns;
    uint32_t pid; /* `pid` and `tid` are 0 for a mark made with profctl, or in a pool */
    uint32_t tid;
    const char *process;    /* its label */
    uint32_t uid;           /* the user who made the mark */
    uint32_t process_entry; /* dictionary ids, or 0 */
    uint32_t thread_entry;
};

/* A long single wait. When many threads of a process stall together, the longest stands for all. */
struct timeline_stall {
    struct stall stall;
    uint32_t pid; /* `pid` and `tid` are 0 in a pool */
    uint32_t tid;
    const char *process; /* its label, as raw bytes */
    const char *thread;  /* its name, as raw bytes; may be empty */
    uint32_t alike; /* the other stalls of the process meanwhile, with this function and reason */
};

/* Time that comes from one level of thinned history. CPU time is exact for each `cell_ns`, counted
 * from the Unix epoch. */
struct thinned_period {
    struct range range;
    int64_t cell_ns;
};

struct peak {
    struct range range;
    double load;
};

struct timeline {
    enum track_kind kind;
    struct range range; /* the view's range, without any time before history began */
    int64_t bucket_ns;
    uint32_t bucket_count;
    int64_t *data_ns; /* for each bucket, the time that lies outside gaps */
    int64_t brief_ns; /* shorter-lived processes or threads with one name share a track */
    GArray *thinned;  /* struct thinned_period, in time order and outside gaps */
    /* The longest cell of `thinned` or period of the totals. It is 0 for samples in full detail. */
    int64_t period_ns;
    struct track *total;
    int64_t stolen_ns; /* for TRACK_NAME: the time that the hypervisor took */
    /* struct track, by CPU time plus stalled time (for TRACK_NAME, by peak load), highest first */
    GPtrArray *tracks;
    bool has_exact_waits; /* the profile is a recording that timed every wait, and not history */
    GArray *marks;        /* struct timeline_mark, in time order */
    GArray *gaps;         /* struct event: the gaps that overlap the range */
    GArray *losses;       /* struct event */
    GArray *stalls;       /* struct timeline_stall, the longest first; see timeline_find_stalls() */
    /* The time around the highest total load, and no shorter than a cell of thinned history. Empty
     * if nothing ran. */
    struct range peak;
    int64_t peak_period_ns; /* the time that the highest load is an average over */
    /* For TRACK_NAME, if `peak_period_ns` is less than `period_ns`: the busiest of the longest
     * periods. Otherwise its load is 0. */
    struct peak long_peak;
    struct process_tree *process_tree; /* NULL for TRACK_NAME */

    /* private */
    struct track **track_of_thread;
};

/* Borrows `view`. The timeline has at most `bucket_count` buckets, which is clamped to between 1
 * and TIMELINE_MAX_BUCKETS. */
struct timeline *timeline_new(const struct view *view, enum track_kind kind, uint32_t bucket_count);
/* Like timeline_new() for TRACK_NAME, but the CPU time comes from the EVENT_TOTALs of `totals`,
 * which it borrows. The view gives the waits, and all else. */
struct timeline *timeline_new_of_totals(const struct view *view, const struct profile *totals,
                                        uint32_t bucket_count);
/* Like timeline_new(), but with one bucket, and with a separate track for every thread however
 * brief. */
struct timeline *timeline_new_of_every_thread(const struct view *view);
void timeline_free(struct timeline *timeline);
DEFINE_SCOPED(timeline, timeline_free)

/* Fills `stalls`, which is empty until then, with up to `max` of at least `min_ns`. */
void timeline_find_stalls(struct timeline *timeline, const struct view *view, guint max,
                          int64_t min_ns);

/* Returns the bucket that holds `time_ns`, or the nearest bucket. */
uint32_t timeline_bucket_at(const struct timeline *timeline, int64_t time_ns);
/* An `index` of `bucket_count` gives the end of the range. */
int64_t timeline_bucket_start_ns(const struct timeline *timeline, uint32_t index);
struct range timeline_bucket_range(const struct timeline *timeline, uint32_t index);

/* Returns the track that has the samples of a dictionary thread, or NULL. */
struct track *timeline_track_of(const struct timeline *timeline, uint32_t thread);

struct bucket track_bucket(const struct track *track, uint32_t index);
int64_t track_time_ns(const struct track *track, enum time_kind kind, uint32_t index);
/* Returns the track's `stretches`, `waits` or `stalled`. */
GArray *track_stretches(const struct track *track, enum time_kind kind);
/* Returns the part of a bucket's `stalled_ns` that has this reason. */
int64_t track_reason_ns(const struct track *track, enum wait_reason reason, uint32_t index);

/* Returns how many of `tracks` to show, counted from the first, so that every track with at least
 * `min_percent` of the total time is included. Idle waits count only with `has_exact_waits`. */
guint timeline_count_above(const struct timeline *timeline, double min_percent);
