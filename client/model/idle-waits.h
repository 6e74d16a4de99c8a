/*
 * Tells a thread that only waits for work from one that is held up. The kernel cannot: both may
 * wait on a futex. The first of these rules that applies decides:
 *
 *   1. A wait for a CPU, a disk or a page is never idle, and neither is that of a held thread.
 *   2. Some functions are known: accept() waits for work, and pthread_mutex_lock() does not.
 *   3. Any other wait is idle if it is at its thread's resting place. That is the shallowest of the
 *      places where the thread usually waits, since a loop calls its work and not the reverse.
 *      A sleep or a network call that the thread made only once is no such place.
 *
 * The rules see the whole profile, so a view's range and filters do not change their answers.
 */
#pragma once

#include "client/filter/time-spec.h"
#include "client/model/profile.h"
#include "common/clock.h"

/* True if a wait that is reported up to `end_ns` was still open at `time_ns`. History reports an
 * open wait up to its last sweep, which is a moment before the end of a reply. */
static inline bool wait_reaches(int64_t end_ns, int64_t time_ns)
{
    return end_ns + 5 * NS_PER_MS >= time_ns;
}

/* Borrows `profile`. Returns NULL if it has no waits. */
struct idle_waits *idle_waits_new(const struct profile *profile);
void idle_waits_free(struct idle_waits *idle);

/* Returns the wait's flags, with SAMPLE_IDLE if it is idle, and with the reason that its stack
 * shows. `wait` is one of the profile's samples, with its stack not folded. */
uint32_t idle_waits_classify(const struct idle_waits *idle, const struct sample *wait);
