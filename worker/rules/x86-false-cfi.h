/* Recognises the code whose CFI is known to be false. */
#pragma once

#include "worker/rules/rule-reply.h"

/* A row of CFI, and the function that it is in. */
struct described_code {
    const struct elf_file *file;
    uint64_t function_start;
    uint64_t function_end;
    uint64_t row_start;
    uint64_t row_end;
    const Profd__Rule *rule;
};

/* Assembly that opens an FDE and describes nothing, as swapcontext does, claims that its return
 * address is always on top of the stack. */
bool false_cfi_is_hollow(const struct described_code *code);

/* Whether the function can end by jumping to an exception's handler, as _Unwind_Resume does. */
bool false_cfi_may_enter_handler(const struct described_code *code);

/* Whether such a function is bound to do so from `address`. It then overwrites its saved registers
 * and return address with those of the handler. */
bool false_cfi_enters_handler(const struct described_code *code, uint64_t address);
