/* A reply cannot wait for ever for unwind rules, so it counts the samples that it goes without. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/reply-filter.h"

/* How long a reply waits for unwind rules and names, and how often it checks for them. */
#define SYMBOLIZE_WAIT_MAX_NS (5 * NS_PER_S)
#define SYMBOLIZE_POLL_US 2000

/* The EVENT_LOSS of those that pass `filter`, whose value is 0 if there are none. Times count from
 * boot. Restarts the filter, on the recorder's dictionary. */
struct event late_samples_count(struct recorder *recorder, struct reply_filter *filter,
                                int64_t since_ns, int64_t until_ns, bool with_waits);
