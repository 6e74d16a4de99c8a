/* Runs instructions on symbols, to learn what they do to the stack and to the saved registers. */
#pragma once

#include "common/arch/registers.h"
#include "worker/arch/x86-64/instruction.h"

#define SLOTS_MAX 24
#define WORD_BYTES 8

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* what `base` was when the path began, plus `offset` */
    VALUE_LOADED, /* what memory held at that sum when the path began, plus `addend` */
};

/* Beside the registers: the stack pointer after it was rounded down, which no rule can name. */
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
    struct value sp_at_call;      /* the last one */
    struct slot slots[SLOTS_MAX]; /* the stack words that this path has written */
    size_t slot_count;
    bool failed;
};

static inline struct value value_of_register(unsigned number)
{
    return (struct value){.kind = VALUE_SUM, .base = number};
}

bool value_is_same(struct value a, struct value b);
/* Whether the two differ by a known constant. */
bool value_is_comparable(struct value a, struct value b);
bool value_is_on_stack(struct value address);
struct value value_plus(struct value value, int64_t addend);

struct path path_start(uint64_t address);
/* NULL when the path has not written there. */
struct slot *path_find_slot(struct path *path, struct value address);

/* For an instruction of FLOW_ON, and for one of FLOW_CALL. Neither moves `address`. */
void path_apply(struct path *path, const struct instruction *instruction);
void path_apply_call(struct path *path);

/* A call that never returns may be followed by another function, whose frame would be taken for
 * this one's. The ABI's alignment gives that away: it is then off by a word. */
bool path_is_aligned_like_call(const struct path *path, struct value sp);
