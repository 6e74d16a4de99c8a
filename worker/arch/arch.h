/*
 * Everything that the worker needs to know about the processor. Each processor implements these
 * functions in a folder of its own here, and meson chooses the folder. Code outside that folder
 * includes only this header.
 */
#pragma once

#include "worker/elf/go-table.h"
#include "worker/rule-writer/rule-reply.h"

/* Whether the file is code for this processor, in 64-bit mode. Only such files get unwind rules. */
bool arch_is_native(const struct elf_file *file);

/* Caches what reading instructions has shown about a file's functions. It borrows `file`, and reads
 * nothing until it is used. */
struct function_finder *function_finder_new(struct elf_file *file);
void function_finder_free(struct function_finder *finder);
DEFINE_SCOPED(function_finder, function_finder_free)

/* Finds the bounds of the function around `address` by reading instructions. A part of a function
 * that lies apart from the rest counts as a function. */
bool arch_find_function(struct function_finder *finder, uint64_t address, uint64_t *start,
                        uint64_t *end);

/* Adds a rule for `address`, which no CFI describes, by reading the instructions around it. */
void arch_add_no_cfi_rule(struct function_finder *finder, uint64_t address,
                          struct rule_reply *reply);

/* Adds rules if `address` is in the function that makecontext() puts at the bottom of a coroutine's
 * stack. Returns false for any other address. */
bool arch_add_context_rules(struct elf_file *file, uint64_t address, struct rule_reply *reply);

/* Adds the rules of the Go function around `address`. Unlike Go's CFI, Go's own table says which
 * functions are roots or switch stacks. Returns false outside Go code. */
bool arch_add_go_rules(const struct go_table *table, uint64_t address, struct rule_reply *reply);

/* Returns the targets of the direct jumps that leave the `size` bytes of code at `start`, as
 * uint64_t. */
GArray *arch_list_jumps_out(const struct elf_file *file, uint64_t start, uint64_t size);

/* A row of CFI, and the bounds of its function. */
struct cfi_row {
    uint64_t function_start;
    uint64_t function_end;
    uint64_t row_start;
    uint64_t row_end;
    struct rule_builder builder;
};

/* If `row` is of a kind that is known to be wrong, adds a better rule for `address` and returns
 * true. It may then have changed `row`. */
bool arch_replace_bad_cfi(struct function_finder *finder, struct cfi_row *row, uint64_t address,
                          struct rule_reply *reply);

/* The right rule is the row at `row_address`, with a CFA that is `added_bytes` higher, and that is
 * based on `source` instead of the stack pointer. */
struct cfa_correction {
    uint64_t row_address;
    int64_t added_bytes;
    unsigned source;
};

/* Whether the row seems to be of OCaml code, and has a CFA that is based on the stack pointer. */
bool arch_is_ocaml_row(const struct elf_file *file, const struct cfi_row *row);
/* For such a row. Returns false if the CFA at `address` cannot be known. */
bool arch_correct_ocaml_cfa(const struct elf_file *file, const struct cfi_row *row,
                            uint64_t address, struct cfa_correction *correction);

/* Whether libdw reports this callee-saved register as undefined if the CFI omits it. */
bool arch_libdw_omits_register(unsigned number);

/* What a dynamic relocation puts in a slot of the GOT. */
enum slot_kind {
    SLOT_OTHER,
    SLOT_SYMBOL, /* the address of the relocation's symbol */
    SLOT_IFUNC,  /* the result of the ifunc resolver whose address is the addend */
};

enum slot_kind arch_slot_kind(const GElf_Rela *relocation);
/* Returns the size of each stub in the PLT section that starts at `address`, or 0 if the file is
 * for another processor. *header_bytes is the size of a retpoline that comes before the stubs and
 * that they all share, or 0. */
unsigned arch_plt_stub_bytes(const struct elf_file *file, uint64_t address, unsigned *header_bytes);
/* Finds the address of the GOT slot through which the stub at `stub` jumps. */
bool arch_plt_find_slot(const struct elf_file *file, uint64_t stub, uint64_t *slot);

/* Returns the addresses that the ifunc resolver at `start` may return, as uint64_t. */
GArray *arch_ifunc_list_targets(const struct elf_file *file, uint64_t start, uint64_t size);
