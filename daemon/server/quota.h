/* Whatever a peer makes the daemon hold or do is charged to that peer's user. */
#pragma once

#include <glib.h>

#include "daemon/query/peer.h"

enum resource {
    RESOURCE_CONNECTIONS,
    RESOURCE_QUERIES, /* history queries; each holds a segment's dictionary in memory */
    RESOURCE_COUNT,
};

struct account;

struct quotas *quotas_new(void);
void quotas_free(struct quotas *quotas);

/* The account is valid while a connection or a query is charged to it. */
struct account *quotas_account(struct quotas *quotas, const struct peer *peer);
uint32_t quotas_used(const struct quotas *quotas, enum resource resource);

/* Charges one unit of the resource, or fails with the limit that has been reached. */
bool account_charge(struct account *account, enum resource resource, GError **error);
void account_refund(struct account *account, enum resource resource);

/* Applies the rate limit on marks. Marks stay in history, so they are never refunded. */
bool account_charge_mark(struct account *account, GError **error);

/* Counts bytes that are waiting to be sent. This cannot fail: the caller must stop producing output
 * while account_is_buffer_full(). */
void account_buffer(struct account *account, int64_t change_bytes);
bool account_is_buffer_full(const struct account *account);

/* Charges time that the daemon spent working for the user. */
void account_charge_time(struct account *account, int64_t duration_ns);
/* Returns how long the user's next work must wait, to stay within the user's share of CPU time. */
int64_t account_delay_ns(const struct account *account);
/* True if the user is so far over that share that work which cannot wait should be refused. */
bool account_is_overdrawn(const struct account *account);
