#include "daemon/unwind/expression.h"

#include <dwarf.h>

/* These limits are generous: real expressions have about ten operations, and no loop. */
#define STEPS_MAX 128
#define STACK_MAX_DEPTH 16

/* An error sets a flag, which is checked after each operation. */
struct machine {
    uint64_t stack[STACK_MAX_DEPTH];
    size_t depth;
    size_t next;
    bool failed;
    struct frame_state *state;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < STACK_MAX_DEPTH)
        machine->stack[machine->depth++] = value;
    else
        machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    machine->failed = true;
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, unsigned number, uint64_t offset)
{
    uint64_t value;
    machine->failed |= !frame_state_register(machine->state, number, &value);
    push(machine, value + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t value = 0;
    uint64_t address = pop(machine);
    if (size < 1 || size > sizeof value ||
        !frame_state_read_bytes(machine->state, address, size, &value))
        machine->failed = true;
    push(machine, value);
}

/* Moves the value on top of the stack below the next `count` values. */
static void sink(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count);
    if (machine->failed)
        return;
    uint64_t *place = &machine->stack[machine->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

static uint64_t combine(struct machine *machine, unsigned opcode, uint64_t left, uint64_t right)
{
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == 0)
            break;
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    case DW_OP_mod:
        if (right == 0)
            break;
        return left % right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (int64_t)left >> (right < 64 ? right : 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        break;
    }
    machine->failed = true;
    return 0;
}

static void execute(struct machine *machine, unsigned opcode, uint64_t operand)
{
    uint64_t top;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_consts:
        push(machine, operand);
        break;
    case DW_OP_breg0 ... DW_OP_breg0 + REGISTER_COUNT - 1:
        push_register(machine, opcode - DW_OP_breg0, operand);
        break;
    case DW_OP_call_frame_cfa:
        push_register(machine, REGISTER_CFA, 0);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(machine, opcode == DW_OP_deref ? sizeof top : operand);
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(machine, peek(machine, opcode == DW_OP_pick ? operand : opcode == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operand);
        break;
    case DW_OP_neg:
    case DW_OP_abs:
        top = pop(machine);
        push(machine, opcode == DW_OP_neg || (int64_t)top < 0 ? -top : top);
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        if (opcode == DW_OP_skip || pop(machine))
            machine->next = operand;
        break;
    default:
        top = pop(machine);
        push(machine, combine(machine, opcode, pop(machine), top));
    }
}

bool expression_evaluate(const struct operation *operations, size_t count,
                         struct frame_state *state, uint64_t *result)
{
    struct machine machine = {.state = state};
    for (unsigned step = 0; step < STEPS_MAX && machine.next < count && !machine.failed; step++) {
        const struct operation *operation = &operations[machine.next++];
        execute(&machine, operation->opcode, operation->operand);
    }
    *result = pop(&machine);
    return machine.next == count && !machine.failed;
}
