/* A reply cannot wait forever for unwind rules. The samples that are still not unwound when it ends
 * are late, and are reported as a loss. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/reply-filter.h"

/* How long a reply waits for unwind rules and names, and how often it checks for them. */
#define SYMBOLIZE_WAIT_MAX_NS (5 * NS_PER_S)
#define SYMBOLIZE_POLL_US 2000

/* Returns an EVENT_LOSS for the late samples in the range that pass `filter`. Its value is 0 if
 * there are none. Times count from boot. Afterwards `filter` caches ids of the recorder's
 * dictionary, so call reply_filter_restart() before using it with another. */
struct event late_samples_count(struct recorder *recorder, struct reply_filter *filter,
                                int64_t since_ns, int64_t until_ns);
