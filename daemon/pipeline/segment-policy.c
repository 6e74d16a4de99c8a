#include "daemon/pipeline/segment-policy.h"

#include "common/clock.h"

/* A segment is full when it reaches any of these. */
#define FULL_NS (120 * NS_PER_S)
#define FULL_ROWS 500000
#define FULL_DICTIONARY_BYTES (12u << 20)
/* A segment with this many samples is full after half of FULL_NS. A query decodes whole segments,
 * so large ones would make it slow. */
#define BUSY_SAMPLES 90000

/* A full segment ends without its names after this long, or when it grows to either size. It must
 * fit in memory to be thinned. */
#define NAMES_GRACE_NS (60 * NS_PER_S)
#define MAX_ROWS 1200000
#define DICTIONARY_MAX_BYTES (24u << 20)
/* After this long, a full segment stops waiting for source lines. That leaves the rest of
 * NAMES_GRACE_NS to find a moment when no symbol is missing. */
#define LINES_GRACE_NS (40 * NS_PER_S)

void segment_policy_update(struct segment_policy *policy, const struct interner *interner,
                           int64_t now_ns)
{
    int64_t max_ns = policy->samples >= BUSY_SAMPLES ? FULL_NS / 2 : FULL_NS;
    bool is_full = now_ns - policy->since_ns >= max_ns ||
                   policy->samples + policy->events >= FULL_ROWS ||
                   dictionary_bytes(interner_dictionary(interner)) >= FULL_DICTIONARY_BYTES;
    if (is_full && !policy->full_since_ns)
        policy->full_since_ns = now_ns;
}

enum segment_action segment_policy_action(const struct segment_policy *policy,
                                          const struct interner *interner, int64_t now_ns)
{
    if (!policy->full_since_ns)
        return SEGMENT_CONTINUE;
    int64_t overdue_ns = now_ns - policy->full_since_ns;
    bool has_names = overdue_ns > LINES_GRACE_NS
                         ? interner_has_all_symbols(interner)
                         : interner_unnamed_since_ns(interner, true) == INT64_MAX;
    if (has_names || overdue_ns > NAMES_GRACE_NS || policy->samples + policy->events >= MAX_ROWS ||
        dictionary_bytes(interner_dictionary(interner)) >= DICTIONARY_MAX_BYTES)
        return SEGMENT_END;
    return SEGMENT_AWAIT_NAMES;
}
