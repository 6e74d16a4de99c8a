/* The tables in which HotSpot describes its own C++ types, for its debugger. */
#pragma once

#include "worker/jit/symbols.h"
#include "worker/memory/process-memory.h"

struct vm_structs *vm_structs_read(struct process_memory *memory, const struct vm_symbols *symbols);
void vm_structs_free(struct vm_structs *structs);
DEFINE_SCOPED(vm_structs, vm_structs_free)

/* For "Type::_field", gives the field's offset, or its address if it is static. For "Type", gives
 * the type's size. Returns false if the tables lack the name. */
bool vm_structs_find(const struct vm_structs *structs, const char *name, uint64_t *value);
