/* A profile is a whole stream held in memory, read from a file or from the daemon. All times in it
 * are Unix time. */
#pragma once

#include "client/filter/pattern.h"
#include "client/model/sample-merger.h"
#include "common/stream/batch.h"
#include "common/stream/dictionary.h"
#include "proto/stream.pb-c.h"

/* Counts of everything read so far, before any filter, for the progress line. */
struct profile_totals {
    uint64_t samples;
    uint64_t incomplete;
    uint64_t lost;
    int64_t cpu_ns;
};

/* Whether a profile covers a whole run of a program, or an arbitrary period of time. The values are
 * those of the protobuf enum Extent. */
enum extent {
    EXTENT_UNKNOWN,
    EXTENT_RUN,
    EXTENT_STRETCH,
    EXTENT_COUNT,
};

struct profile {
    struct dictionary *dictionary;
    struct batch *batch; /* every sample, event and source */
    struct profile_totals totals;

    /* The time that the stream covers. Until the stream's final record (End) arrives, `until_ns` is
     * just after the latest sample. */
    int64_t since_ns;
    int64_t until_ns;
    int64_t first_sample_ns; /* of CPU time; 0 if there is none */

    bool started; /* the Header record has arrived, and has set the next seven fields */
    char *host;
    GBytes *boot_id;
    uint32_t cpu_count;
    uint32_t frequency_hz;
    bool own_processes_only;
    bool wall;
    bool stalls; /* its waits are history's, of which only the long ones are timed one by one */

    bool wants_waits; /* set before reading: keep the waits of a segment of history */
    /* Set before reading, and owned by the profile: see sample-merger.h. It may be NULL. */
    struct sample_merger *merger;
    bool is_exact; /* set before reading: --exact forbade a thinned answer */

    enum extent extent; /* from a file's Header, or set by the code that asked the daemon */

    /* These fields record the patterns that a file was saved with. */
    GPtrArray *patterns; /* struct pattern *: collapses, skips and highlights, for every view */
    int64_t left_out_ns; /* the time that --hide and --focus removed */

    bool from_file; /* not from the daemon, so its contents are untrusted */

    bool ended;   /* the End record has arrived, so nothing is missing */
    bool is_live; /* the profile keeps growing, so it is normal that `ended` is false */
    uint32_t unnamed_locations;

    /* private */
    struct chunk_reader *reader;
    int64_t epoch_ns;
    int64_t weight_ns;
    size_t source_bytes;
    size_t max_bytes;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_SCOPED(profile, profile_free)

/* What one element of the array of samples adds to the figures about sampling. */
struct sample_figures {
    uint64_t samples;
    uint64_t dropped;       /* by thinning, which gave their weight to these */
    double squared_weights; /* the sum of each weight squared, in ns²: the variance of their sum */
    double thinning_variance; /* the part of `squared_weights` that full detail would not have */
};

/* `sample` is the one at `index`, and may have been clipped. */
static inline struct sample_figures profile_sample_figures(const struct profile *profile,
                                                           guint index, const struct sample *sample)
{
    if (profile->merger && !(sample->flags & SAMPLE_OFF_CPU))
        return (struct sample_figures){
            .samples = sample_represents(sample),
            .squared_weights = sample_merger_squared_weights(profile->merger, index),
        };
    double squared = (double)sample->weight_ns * (double)sample->weight_ns;
    uint32_t count = sample->flags & SAMPLE_OFF_CPU ? 1 : sample_represents(sample);
    return (struct sample_figures){1, count - 1, squared,
                                   count > 1 ? squared - squared / count : 0};
}

/* Frees the samples. Existing views keep their summaries, paths and stacks. */
void profile_drop_samples(struct profile *profile);

/* Assigns the sample at `index` to another dictionary thread. Existing views become invalid. */
void profile_set_sample_thread(struct profile *profile, guint index, uint32_t thread);

/*
 * Adds the stream's next Record, and skips a Record of an unknown kind. A Failure record gives
 * ERROR_FAILED with the daemon's message, and so does reaching the memory limit. The other errors
 * are ERROR_TOO_NEW and ERROR_DAMAGED. After an error, the profile still holds everything that came
 * before.
 */
bool profile_add_record(struct profile *profile, const Profd__Record *record, GError **error);

/* Reopens a profile that has ended, so that it accepts the Records of a following stream. `next` is
 * a profile that has read the Header of that stream. */
void profile_continue(struct profile *profile, const struct profile *next);

/* The most memory that a profile may use, which is about 30 million samples. An rlimit can lower
 * it. Beyond the limit, profile_add_record() fails. */
#define PROFILE_MAX_BYTES ((size_t)1200 << 20)
