/* Produces the reply to a HistoryRequest, a step at a time: reads history, filters it for the peer
 * and encodes it. Both functions can block on the disk, so call them only from a task of
 * store_submit(). */
#pragma once

#include "daemon/history/archive.h"
#include "daemon/query/reply-encoder.h"
#include "daemon/query/reply-filter.h"

struct history_query {
    /* The caller fills in these fields, and zeros the rest. Times are Unix time. */
    struct reply_header header; /* a `since_ns` of 0 means the start of history */
    int64_t until_ns;
    enum detail detail;
    enum totals_key totals_key;
    struct reply_filter *filter; /* owned */
    struct event late_samples;   /* an EVENT_LOSS to send first, unless its value is 0 */

    bool has_ended; /* history_query_step() has returned the reply's last record, `End` */
    struct history_cursor *cursor;
    struct reply_encoder *encoder;
};

/* Works for a few milliseconds, and returns the next Records of the reply, which may be none. The
 * caller owns the result. */
GByteArray *history_query_step(struct history_query *query, struct archive *archive);
/* Frees what the query holds, and closes its file. */
void history_query_clear(struct history_query *query);
