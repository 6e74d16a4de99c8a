/* The daemon counts time from boot, because setting the clock or suspending the machine does not
 * disturb that count. Users see Unix time. */
#pragma once

#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t clock_boot_ns(void);
int64_t clock_unix_ns(void);
/* The CPU time that the calling thread has used. */
int64_t clock_thread_cpu_ns(void);

/* Returns the Unix time of boot, according to the wall clock as it is set now. The result changes
 * only when the wall clock is stepped. */
int64_t clock_epoch_ns(void);
