/*
 * A retpoline is a call whose callee never goes back to it. The callee overwrites the return
 * address or discards it, and then returns. So the call really is an indirect jump, or a return.
 */
#pragma once

#include "worker/arch/x86-64/path.h"

/* Like instruction_flow(), but gives FLOW_JUMP_INDIRECT or FLOW_RETURN for a retpoline's call. */
enum flow retpoline_flow(const struct elf_file *file, const struct instruction *instruction);

struct retpoline {
    uint64_t call;
    unsigned pushed_bytes; /* by how much the stack has grown since just before the call */
    /* For a jump: its target, in terms of the registers at the address. Otherwise it is unknown. */
    struct value target;
};

/* Finds the retpoline whose call or callee has an instruction at `address`. */
bool retpoline_find(const struct elf_file *file, uint64_t address, struct retpoline *retpoline);

/* Quickly tests the code from `start` to `end` for a retpoline as compilers write it. */
bool retpoline_is_in(const struct elf_file *file, uint64_t start, uint64_t end);
