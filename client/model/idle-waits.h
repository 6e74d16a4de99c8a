/*
 * Tells a thread that only waits for work from one that is held up. The kernel cannot: both may
 * wait on a futex. The first of these rules that applies decides:
 *
 *   1. A wait for a CPU, a disk or a page is never idle, and neither is that of a held thread.
 *   2. Some functions are known: accept() waits for work, and pthread_mutex_lock() does not.
 *   3. Any other wait is idle if it is at its thread's resting place. That is the shallowest of the
 *      places where the thread usually waits, since a loop calls its work and not the reverse.
 *
 * The rules see the whole profile, so a view's range and filters do not change their answers.
 */
#pragma once

#include "client/model/profile.h"

/* Borrows `profile`. Returns NULL if it has no waits. */
struct idle_waits *idle_waits_new(const struct profile *profile);
void idle_waits_free(struct idle_waits *idle);

/* `wait` is one of the profile's samples, with its stack not folded. */
bool idle_waits_include(const struct idle_waits *idle, const struct sample *wait);
