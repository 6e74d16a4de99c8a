/* What the rules for generated code share. */
#pragma once

#include "worker/arch/generated.h"
#include "worker/arch/x86-64/path-rule.h"
#include "worker/arch/x86-64/path-search.h"

#define OPCODE_PUSH 0x50
#define OPCODE_POP 0x58
#define OPCODE_RETURN_AND_POP 0xc2
#define OPCODE_LEAVE 0xc9

static inline struct code_source code_of(struct code_place place)
{
    return (struct code_source){.memory = place.memory, .start = place.start, .end = place.end};
}

/* `opcode` is OPCODE_PUSH or OPCODE_POP. */
static inline bool is_stack_operation(const struct instruction *instruction, unsigned opcode,
                                      unsigned operand)
{
    return (instruction->opcode & ~7u) == opcode && instruction->embedded == operand;
}

static inline bool is_register_move(const struct instruction *instruction, unsigned to,
                                    unsigned from)
{
    return instruction->is_wide && !instruction->is_memory &&
           ((instruction->opcode == 0x89 && instruction->rm == to && instruction->reg == from) ||
            (instruction->opcode == 0x8b && instruction->reg == to && instruction->rm == from));
}

/* Lets the path go on tracking what it pushes, after code has moved the stack pointer by an unknown
 * amount. */
static inline void path_rebase_stack(struct path *path)
{
    if (value_is_on_stack(path->registers[REGISTER_SP]))
        return;
    path->registers[REGISTER_SP] = (struct value){.kind = VALUE_SUM, .base = BASE_REALIGNED};
    for (size_t i = path->slot_count; i-- > 0;)
        if (path->slots[i].address.base == BASE_REALIGNED)
            path->slots[i] = path->slots[--path->slot_count];
}

/* Builds the rule of a path that has the return address `depth` bytes above its stack pointer. If
 * the caller's stack pointer is unknown, the rule leaves it as it is. That is enough for a caller
 * that has a frame pointer. */
static inline bool path_build_loose_return(struct path *path, int64_t depth,
                                           struct rule_builder *builder)
{
    struct value slot = value_plus(path->registers[REGISTER_SP], depth);
    struct value cfa = value_plus(slot, WORD_BYTES);
    struct value ip = path_load(path, slot);
    path_build_rule(path, value_is_recoverable(cfa) ? cfa : value_of_register(REGISTER_SP), ip,
                    builder);
    return value_is_recoverable(ip);
}
