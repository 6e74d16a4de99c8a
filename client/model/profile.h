/* A whole stream of samples in memory, from a file or from the daemon. Moments are Unix time. */
#pragma once

#include "client/filter/pattern.h"
#include "common/stream/batch.h"
#include "common/stream/dictionary.h"
#include "proto/stream.pb-c.h"

/* Of everything taken in so far, before any filter: enough for a progress line. */
struct profile_totals {
    uint64_t samples;
    uint64_t incomplete;
    uint64_t lost;
    int64_t cpu_ns;
};

/* The numbers are those of the stream's Extent. */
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

    /* What the stream covers. Until its End, `until_ns` is just past the latest sample. */
    int64_t since_ns;
    int64_t until_ns;

    bool started; /* its Header has come, which gives the next six fields */
    char *host;
    GBytes *boot_id;
    uint32_t cpu_count;
    uint32_t frequency_hz;
    bool own_processes_only;
    bool wall;

    enum extent extent; /* from a file's Header, or set by whoever asked the daemon */

    /* How a file was saved. */
    GPtrArray *patterns; /* struct pattern *: collapses and highlights, which every view applies */
    int64_t left_out_ns; /* by --hide and --focus */

    bool from_file; /* not from the daemon: anyone may have written what it claims */

    bool ended;   /* its End has come: nothing is missing */
    bool is_live; /* it goes on growing, so no End is due */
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

/* Frees the samples. Existing views keep their summaries, paths and stacks. */
void profile_drop_samples(struct profile *profile);

/* Assigns the sample at `index` to another dictionary thread. Existing views become invalid. */
void profile_set_sample_thread(struct profile *profile, guint index, uint32_t thread);

/*
 * Takes in a stream's next Record, and skips one of a kind that it does not know. A Failure becomes
 * ERROR_FAILED with the daemon's message; other errors are ERROR_TOO_NEW and ERROR_DAMAGED. After
 * an error the profile still holds all that came before.
 */
bool profile_add_record(struct profile *profile, const Profd__Record *record, GError **error);

/* Lets a profile that has ended take in the Records of a stream that begins where it ends. `next`
 * has taken in that stream's Header. */
void profile_continue(struct profile *profile, const struct profile *next);

/* The memory that one profile may take: about 30 million samples, or less under an rlimit. Past it,
 * adding fails. */
#define PROFILE_MAX_BYTES ((size_t)960 << 20)
