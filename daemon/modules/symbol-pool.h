/* Owns the symbol infos of one module, with one copy of each function and string. */
#pragma once

#include "daemon/modules/location.h"
#include "proto/worker.pb-c.h"

/* One frame, whose function is all zeros. */
const struct symbol_info *symbol_info_unknown(void);

/* Whether it is from symbols, of a file whose DWARF has not been read. */
bool symbol_info_awaits_dwarf(const struct symbol_info *symbol_info);

struct symbol_pool *symbol_pool_new(void);
void symbol_pool_free(struct symbol_pool *pool);

size_t symbol_pool_bytes(const struct symbol_pool *pool);

/* From another pool. */
const struct symbol_info *symbol_pool_add_copy(struct symbol_pool *pool,
                                               const struct symbol_info *original);

/* The first frame of `symbol`, saying that its DWARF is too large to read. */
const struct symbol_info *symbol_pool_add_too_large(struct symbol_pool *pool,
                                                    const struct symbol_info *symbol);
const struct symbol_info *symbol_pool_add_symbol(struct symbol_pool *pool, const char *name,
                                                 uint64_t address, uint64_t size);
/* Takes a worker's reply, which is foreign input. NULL when it is malformed. */
const struct symbol_info *symbol_pool_add_reply(struct symbol_pool *pool,
                                                const Profd__WorkerSymbolInfo *reply);
