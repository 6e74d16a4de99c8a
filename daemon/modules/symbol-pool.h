/* Owns the symbol infos of one module, with one copy of each function and string. */
#pragma once

#include "daemon/modules/location.h"
#include "proto/worker.pb-c.h"

/* The symbol info of an address that cannot be named: one frame, whose function is all zeros. */
const struct symbol_info *symbol_info_unknown(void);

/* Whether the name came from a symbol table, in a file whose DWARF has not been read yet. */
bool symbol_info_awaits_dwarf(const struct symbol_info *symbol_info);

/*
 * The offset of a location that has no address, such as a script's. In a stream, a module and an
 * offset are one location, with one name. So the offset depends on the name alone, and all runs of
 * a script share their stacks.
 */
uint64_t symbol_info_offset(const struct symbol_info *symbol_info);

struct symbol_pool *symbol_pool_new(void);
void symbol_pool_free(struct symbol_pool *pool);

size_t symbol_pool_bytes(const struct symbol_pool *pool);

/* Copies a symbol info that belongs to another pool. */
const struct symbol_info *symbol_pool_add_copy(struct symbol_pool *pool,
                                               const struct symbol_info *original);

/* Copies the first frame of `symbol`, with a note that its DWARF is too large to read. */
const struct symbol_info *symbol_pool_add_too_large(struct symbol_pool *pool,
                                                    const struct symbol_info *symbol);
const struct symbol_info *symbol_pool_add_symbol(struct symbol_pool *pool, const char *name,
                                                 uint64_t address, uint64_t size);
/* Copies from a worker's reply, which is untrusted. Returns NULL if the reply is malformed. */
const struct symbol_info *symbol_pool_add_reply(struct symbol_pool *pool,
                                                const Profd__WorkerSymbolInfo *reply);
