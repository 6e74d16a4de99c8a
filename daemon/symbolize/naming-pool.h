/* Owns the namings of one binary, with one copy of each function and string. */
#pragma once

#include "daemon/symbolize/binary.h"
#include "proto/worker.pb-c.h"

/* One frame, whose function is all zeros. */
const struct naming *naming_unknown(void);

struct naming_pool *naming_pool_new(void);
void naming_pool_free(struct naming_pool *pool);

/* From another pool. */
const struct naming *naming_pool_add_copy(struct naming_pool *pool, const struct naming *original);

/* Both return naming_unknown() once the pool is full. */
const struct naming *naming_pool_add_symbol(struct naming_pool *pool, const char *name,
                                            uint64_t address, uint64_t size);
/* Takes a worker's reply, which is foreign input. NULL when it is malformed. */
const struct naming *naming_pool_add_reply(struct naming_pool *pool,
                                           const Profd__WorkerNaming *reply);
