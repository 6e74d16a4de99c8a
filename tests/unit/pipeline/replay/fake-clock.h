/* Replaces clock_gettime() for the whole test program, so that time passes without sleeping. */
#pragma once

#include <stdint.h>

/* Stops the boot clock and the wall clock: from now on only fake_clock_advance() moves them, so no
 * time limit expires on a busy machine. The wall clock is later than every file's times. */
void fake_clock_start(void);

/* Also moves the monotonic clock, so that the event loop's timers expire. That clock runs by itself
 * too. The kernel does not know of the jump, so the caller must poll the loop. */
void fake_clock_advance(int64_t duration_ns);
