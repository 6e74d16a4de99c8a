/* The symbols of a virtual machine's file, at their addresses in the process. */
#pragma once

#include "common/scoped.h"
#include "proto/jit.pb-c.h"
#include "worker/protocol/jit-symbols.h"

struct vm_symbol {
    uint64_t address; /* 0 if there is no such symbol */
    uint64_t size;
};

/* A malformed list is taken as an empty one. */
struct vm_symbols *vm_symbols_new(const Profd__JitStart *start);
void vm_symbols_free(struct vm_symbols *symbols);
DEFINE_SCOPED(vm_symbols, vm_symbols_free)

/* Finds the symbol called `name`, or else the first whose name starts with it. */
struct vm_symbol vm_symbols_find(const struct vm_symbols *symbols, const char *name);
