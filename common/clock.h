/* The daemon counts time from boot, which no clock step or suspend disturbs; users see Unix time.
 */
#pragma once

#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t clock_boot_ns(void);
int64_t clock_unix_ns(void);
/* The CPU time that the calling thread has used. */
int64_t clock_thread_cpu_ns(void);

/* The Unix time of boot, by the wall clock as it is set now. Constant between clock steps. */
int64_t clock_epoch_ns(void);
