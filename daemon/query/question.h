/* What a query wants from history. */
#pragma once

#include "common/selection.h"
#include "daemon/history/index.h"
#include "daemon/history/part.h"
#include "daemon/query/peer.h"

struct question {
    struct stretch range; /* a `since_ns` of 0 means the start of history */
    unsigned contents;    /* a sum of CONTENT_BITs */
    /* request.proto describes these three. */
    uint32_t enough_samples;
    uint32_t enough_regions;
    bool exact;
    /* These two are borrowed, and may be NULL. They only spare reading: a reply must be filtered.
     */
    const struct selection *selection;
    const struct peer *peer;
};
