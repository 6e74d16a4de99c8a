/* Time against the clock: a range cut into equal buckets, and a track for whoever ran in it. */
#pragma once

#include "client/analysis/process-tree.h"

#define TIMELINE_MAX_BUCKETS 1000

enum track_kind {
    TRACK_PROCESS,
    TRACK_THREAD,
    TRACK_NAME, /* all processes of one name, from the profile's EVENT_TOTALs */
};

struct bucket {
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    /* How many CPUs were busy while there was data. From totals it is the most in any 10 s, so that
     * spikes show. */
    double load;
    int64_t highlighted_ns; /* the part of `cpu_ns` on highlighted paths */
    enum colour colour;     /* of one of those: the one with most of their time, if any has */

    /* private */
    int64_t colour_lead_ns;
};

/* Buckets `first` to `last`, in which one function led, with over a third of the time. Time in the
 * kernel counts for the function that entered it. On a CPU there are enough samples that chance
 * does not explain that; waits are timed, so one is enough. */
struct stretch {
    uint32_t first;
    uint32_t last;
    uint32_t function; /* the view's */
    int64_t function_ns;
    int64_t total_ns;
    bool is_share_firm; /* there are enough samples to give the function's share as a figure */
};

struct track {
    const char *name;              /* raw bytes */
    const struct process *process; /* NULL unless it is within one process */
    uint32_t tid;                  /* 0 unless it is one thread's */
    uint32_t count;   /* of its processes or threads: several if brief; 0 from totals */
    int64_t start_ns; /* of its first process; 0 when unknown */
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    int64_t highlighted_ns;
    double peak_load;
    GArray *stretches; /* struct stretch, by time: on a CPU */
    GArray *waits;     /* the same, of waiting */

    /* private: only the buckets from its first activity to its last are kept */
    uint32_t first_bucket;
    GArray *buckets;
};

struct timeline_mark {
    const char *name; /* raw bytes */
    int64_t time_ns;
    uint32_t pid; /* 0 for a mark from profctl, as is `tid` */
    uint32_t tid;
    const char *process;
    uint32_t uid; /* of whoever made it */
};

struct timeline {
    enum track_kind kind;
    struct range range; /* the view's, less what lies before history began */
    int64_t bucket_ns;
    uint32_t bucket_count;
    int64_t *data_ns; /* by bucket: how much of it lies in no gap */
    int64_t brief_ns; /* processes or threads of one name that lasted less share a track */
    struct track *total;
    int64_t stolen_ns; /* of names: what the hypervisor stole, by their totals */
    GPtrArray *tracks; /* struct track: the most time first, or for names the highest peak */
    GArray *marks;     /* struct timeline_mark, by time */
    GArray *gaps;      /* struct event: the gaps that touch the range */
    GArray *losses;    /* struct event */
    /* Around the total's highest load, and short enough to read its samples. Empty if idle. */
    struct range peak;
    struct process_tree *process_tree; /* NULL for names */
};

/* Borrows `view`. It has at most `bucket_count` buckets, from 1 to TIMELINE_MAX_BUCKETS. */
struct timeline *timeline_new(const struct view *view, enum track_kind kind, uint32_t bucket_count);
/* Likewise, with one bucket, and a track for every thread however brief. */
struct timeline *timeline_new_of_every_thread(const struct view *view);
void timeline_free(struct timeline *timeline);
DEFINE_SCOPED(timeline, timeline_free)

/* The bucket that holds a moment, or the nearest. */
uint32_t timeline_bucket_at(const struct timeline *timeline, int64_t time_ns);
/* Index `bucket_count` gives the range's end. */
int64_t timeline_bucket_start_ns(const struct timeline *timeline, uint32_t index);
struct range timeline_bucket_range(const struct timeline *timeline, uint32_t index);

struct bucket track_bucket(const struct track *track, uint32_t index);

/* How many tracks, from the first, take in all with at least that part of the total's time. */
guint timeline_count_above(const struct timeline *timeline, double min_percent);
