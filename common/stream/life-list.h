/*
 * Groups lifecycle events by process, for the compact form of a chunk. A life is a few numbers and
 * a list of steps. Most brief processes of one program take the same steps, so a stream carries
 * each list, or shape, only once. See Lives in chunk.proto.
 */
#pragma once

#include "common/stream/chunk-table.h"

#define LIFE_MAX_STEPS 64
/* Views show milliseconds, and take execs within 50 microseconds for the same. The unit is a power
 * of two, so that the low bytes of the times in Processes are constant. */
#define LIFE_TIME_UNIT_BITS 15
#define LIFE_TIME_UNIT_NS (1 << LIFE_TIME_UNIT_BITS)

/* Rounds down to a whole unit, but not to below the format's range. */
static inline int64_t life_time_in_units(int64_t time_ns)
{
    return MAX(time_ns >> LIFE_TIME_UNIT_BITS, -(TIME_MAX_NS >> LIFE_TIME_UNIT_BITS));
}

/* Its ids are the dictionary's, and its times are in LIFE_TIME_UNIT_NS. */
struct life {
    struct life_row row; /* without its shape */
    size_t step_count;
    struct step_row steps[LIFE_MAX_STEPS];
    uint64_t delays[LIFE_MAX_STEPS]; /* of the steps that are not STEP_AT_ONCE */
};

/* Whether a step can express the event. */
bool life_can_hold(const struct dictionary *dictionary, const struct event *event);

/* Takes those of `events` that life_can_hold(), and adds `shift_ns` to their times. Borrows its
 * arguments. */
struct life_list *life_list_new(const struct dictionary *dictionary, const GArray *events,
                                int64_t shift_ns);
void life_list_free(struct life_list *lives);
DEFINE_SCOPED(life_list, life_list_free)

/* Returns the lives in order of start, then NULL. A result is valid until the next call. A process
 * with too many steps for one life has several. */
const struct life *life_list_next(struct life_list *lives);
