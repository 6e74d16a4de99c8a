/*
 * A site is a place in a process's generated or interpreted code, with what a worker has read about
 * it. The worker reads a little after the sample, and by then other code may be at that place. So a
 * reading counts for a sample only with proof that it is of the code that the sample ran.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/jit.pb-c.h"

/* The fields mean what they do in a JitQuestion. */
struct site_key {
    uint64_t kind;
    uint64_t address;
    uint64_t method; /* HotSpot's `function`. V8's is only a hint, and not part of the key. */
    uint64_t code_bytes;
    uint32_t script_id;
    uint32_t literal_id;
    uint32_t source_length;
    uint32_t tid;
};

/* Stands for the values of all counters. It rises with the first, less its masked bits. See
 * worker/jit/hotspot/epoch.h. */
typedef uint64_t epoch_id;
#define EPOCH_UNKNOWN 0
#define EPOCH_ONLY 1 /* where there are no counters */

/* When a site was on a thread's stack. */
struct sighting {
    int64_t time_ns;
    epoch_id epoch;
    /* 0 if an equal epoch is proof enough. Otherwise the reading must also be within this time. */
    int64_t max_distance_ns;
    bool outlives_epoch; /* the code is not freed in the epoch with the next id either */
};

struct site {
    struct site_key key; /* must come first */
    uint64_t hint;       /* for the next question */

    /* From the latest reading that did not fail. */
    bool is_read;
    uint8_t role;
    const struct unwind_rule *rule; /* NULL if the caller cannot be found */
    struct location *location;      /* NULL without a name */
    uint64_t identity;
    int64_t read_ns;     /* when it was asked for */
    epoch_id read_epoch; /* when it was over */

    /* The code is known to have been there throughout this time, and throughout this epoch. */
    int64_t from_ns;
    int64_t until_ns;
    epoch_id proven_epoch;

    int64_t asked_ns; /* when the latest reading was asked for, even if it failed */
    bool is_asked;    /* a reading is queued or under way */
    uint8_t idle_rounds;
};

/* Records a reading that took place between the two times. The caller sets what was read. */
void site_note_reading(struct site *site, uint64_t identity, epoch_id epoch, int64_t asked_ns,
                       int64_t answered_ns);

enum site_verdict {
    SITE_VALID,
    SITE_UNREAD, /* a new reading may count */
    SITE_LOST,   /* a reading after the sample did not count, so no later one will */
};

/* Judges whether the site's reading counts for a sighting, and remembers what that proves. */
enum site_verdict site_judge(struct site *site, struct sighting sighting);
