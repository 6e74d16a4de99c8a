/* A compiled Java method, which HotSpot calls an nmethod, and what it records about its code. */
#pragma once

#include "worker/jit/answer.h"
#include "worker/jit/hotspot/code-cache.h"

struct nmethod {
    const struct jvm *jvm;
    uint64_t method;
    uint32_t compile_id;
    uint64_t code_start;
    uint64_t entry; /* up to here, the code builds no frame; 0 if it is entered in a loop */
    uint64_t stubs_start;
    /* A return address is replaced with one of these when its frame is to be deoptimized. */
    uint64_t deopt_handlers[2];
    int32_t original_pc_offset; /* where in the frame that return address is kept */

    uint64_t records; /* the PcDescs, by address */
    uint64_t record_count;
    uint64_t scopes;
    uint64_t metadata;
};

struct nmethod nmethod_read(const struct jvm *jvm, const struct code_blob *blob);

/* A scope is a method and a bytecode, with a link to the scope that it is inlined into. Returns the
 * scope that is recorded for exactly `address`, or 0. */
uint32_t nmethod_scope_at(const struct nmethod *nmethod, uint64_t address);
/* Returns the scope of the first record after `address`, or 0. */
uint32_t nmethod_scope_after(const struct nmethod *nmethod, uint64_t address);

/* Adds the frames of a scope. Returns false unless they end at the compiled method. */
bool nmethod_add_frames(const struct nmethod *nmethod, uint32_t scope, struct answer *answer);
