/* Whatever a peer makes the daemon hold or do is charged to that peer's user. */
#pragma once

#include <glib.h>

#include "daemon/query/peer.h"

enum resource {
    RESOURCE_CONNECTIONS,
    RESOURCE_QUERIES, /* of history, each of which holds a segment's dictionary */
    RESOURCE_COUNT,
};

struct account;

struct quotas *quotas_new(void);
void quotas_free(struct quotas *quotas);

/* The account is valid while a connection or a query is charged to it. */
struct account *quotas_account(struct quotas *quotas, const struct peer *peer);
uint32_t quotas_used(const struct quotas *quotas, enum resource resource);

/* Charges one, or says which limit has been reached. */
bool account_charge(struct account *account, enum resource resource, GError **error);
void account_refund(struct account *account, enum resource resource);

/* Marks stay in history, so they are charged by their rate and never refunded. */
bool account_charge_mark(struct account *account, GError **error);

/* Bytes that wait to be sent. They are charged as they come, and the caller holds back while the
 * account is over its limit. */
void account_buffer(struct account *account, int64_t change_bytes);
bool account_is_buffer_full(const struct account *account);

/* Charges time that the daemon spent working for the user. */
void account_charge_time(struct account *account, int64_t duration_ns);
/* How long its next piece of work must wait, for it to stay within its share of the daemon. */
int64_t account_delay_ns(const struct account *account);
/* It is so far past its share that work which cannot wait is refused. */
bool account_is_overdrawn(const struct account *account);
