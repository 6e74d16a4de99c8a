/* Owns the namings of one binary, with one copy of each function and string. */
#pragma once

#include "daemon/modules/module.h"
#include "proto/worker.pb-c.h"

/* One frame, whose function is all zeros. */
const struct naming *naming_unknown(void);

/* Whether it is from symbols, of a file whose DWARF has not been read. */
bool naming_awaits_dwarf(const struct naming *naming);

struct naming_pool *naming_pool_new(void);
void naming_pool_free(struct naming_pool *pool);

size_t naming_pool_bytes(const struct naming_pool *pool);

/* From another pool. */
const struct naming *naming_pool_add_copy(struct naming_pool *pool, const struct naming *original);

/* The first frame of `symbol`, saying that its DWARF is too large to read. */
const struct naming *naming_pool_add_too_large(struct naming_pool *pool,
                                               const struct naming *symbol);
const struct naming *naming_pool_add_symbol(struct naming_pool *pool, const char *name,
                                            uint64_t address, uint64_t size);
/* Takes a worker's reply, which is foreign input. NULL when it is malformed. */
const struct naming *naming_pool_add_reply(struct naming_pool *pool,
                                           const Profd__WorkerNaming *reply);
