/* Recognises the code whose CFI is known to be false. */
#pragma once

#include "worker/rule-writer/rule-reply.h"

/* A row of CFI, and the function that it is in. */
struct cfi_row {
    const struct elf_file *file;
    uint64_t function_start;
    uint64_t function_end;
    uint64_t row_start;
    uint64_t row_end;
    const Profd__Rule *rule;
};

/* Assembly that opens an FDE and describes nothing, as swapcontext does, claims that its return
 * address is always on top of the stack. */
bool bad_cfi_is_empty_fde(const struct cfi_row *code);

/* Whether the function can end by jumping to an exception's handler, as _Unwind_Resume does. */
bool bad_cfi_may_enter_handler(const struct cfi_row *code);

/* Whether such a function is bound to do so from `address`. It then overwrites its saved registers
 * and return address with those of the handler. */
bool bad_cfi_enters_handler(const struct cfi_row *code, uint64_t address);
