/*
 * Executes one path of instructions symbolically, to learn its effect on the stack and on the
 * callee-saved registers.
 */
#pragma once

#include "common/arch/registers.h"
#include "worker/arch/x86-64/instruction.h"

#define SLOTS_MAX 24
#define WORD_BYTES 8

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,          /* the initial value of the register `base`, plus `offset` */
    VALUE_LOADED,       /* the initial content of memory at `base` + `offset`, plus `addend` */
    VALUE_LOADED_TWICE, /* the initial content of memory at the VALUE_LOADED with the same fields */
};

/* A `base` that stands for the stack pointer after it has moved by an unknown amount, as it does
 * for alignment. It is not a register, so no unwind rule can refer to it. */
#define BASE_REALIGNED (OPERAND_OTHER + 1)

struct value {
    uint8_t kind;
    uint8_t base;
    int32_t offset;
    int32_t addend;
};

struct slot {
    struct value address;
    struct value content;
};

struct path {
    uint64_t address;
    struct value registers[OPERAND_OTHER + 1];
    struct value sp_at_call;      /* the stack pointer at the latest call */
    struct slot slots[SLOTS_MAX]; /* the stack words that this path has written */
    size_t slot_count;
    bool failed;
    bool has_realigned;
    /* Whether any register or stack word may point into the stack. Otherwise only rsp and rbp do.
     */
    bool follows_any_pointer;
};

static inline struct value value_of_register(unsigned number)
{
    return (struct value){.kind = VALUE_SUM, .base = number};
}

bool value_is_same(struct value a, struct value b);
/* Whether the two values differ by a known constant. */
bool value_is_comparable(struct value a, struct value b);
bool value_is_on_stack(struct value address);
struct value value_plus(struct value value, int64_t addend);

struct path path_start(uint64_t address);
/* Returns NULL if the path has not written to that address. */
struct slot *path_find_slot(struct path *path, struct value address);
/* Returns the word at `address`, which is unknown unless that may be on the stack. */
struct value path_load(struct path *path, struct value address);

/* path_apply() executes an instruction of FLOW_NEXT, and path_apply_call() executes a call. Neither
 * changes the path's `address`. */
void path_apply(struct path *path, const struct instruction *instruction);
void path_apply_call(struct path *path);
/* Executes a call in code that need not keep the stack aligned. */
void path_forget_scratch_registers(struct path *path);
void path_forget_registers(struct path *path, register_mask registers);

/* Whether `sp` has the 16-byte alignment that the stack had at the path's latest call. This detects
 * a path that has run past a call that never returns, and on into the next function: the alignment
 * is then off by one word. */
bool path_is_aligned_like_call(const struct path *path, struct value sp);
