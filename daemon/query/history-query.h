/* Produces the reply to a HistoryRequest, a step at a time: reads history, filters it for the peer
 * and encodes it. Steps and freeing can block on the disk, so do them only in a task of
 * store_submit(). */
#pragma once

#include "common/stream/detail.h"
#include "daemon/history/archive.h"
#include "daemon/query/question.h"
#include "daemon/query/reply-encoder.h"
#include "daemon/query/reply-filter.h"

struct history_query {
    /* history_query_init() sets these. The caller then adds the rest of the header, and the loss.
     */
    struct question question;
    struct reply_header header;
    struct reply_filter *filter;
    struct event late_samples; /* an EVENT_LOSS to send first, unless its value is 0 */

    bool has_ended; /* history_query_step() has returned the reply's last record */

    /* private */
    struct peer peer;
    bool merges_totals;
    enum totals_key totals_key;
    struct process_limit *process_limit; /* or NULL */
    int64_t progress_us;                 /* monotonic: when a Progress is due, or 0 for never */
    bool has_sent_samples;
    struct history_cursor *cursor;
    struct reply_encoder *encoder;
};

/* `range` replaces the request's. The query must not be moved afterwards. */
void history_query_init(struct history_query *query, const Profd__HistoryRequest *request,
                        const struct peer *peer, struct stretch range);
/* Works for a few milliseconds, and returns the next Records of the reply, which may be none. The
 * caller owns the result. */
GByteArray *history_query_step(struct history_query *query, struct archive *archive);
/* Frees what the query holds, and closes its file. */
void history_query_clear(struct history_query *query);
