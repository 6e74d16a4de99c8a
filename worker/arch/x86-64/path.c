#include "worker/arch/x86-64/path.h"

#define CALL_ALIGNMENT_BYTES 16

static const struct value unknown = {.kind = VALUE_UNKNOWN};

bool value_is_same(struct value a, struct value b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset && a.addend == b.addend;
}

bool value_is_comparable(struct value a, struct value b)
{
    return a.kind == VALUE_SUM && b.kind == VALUE_SUM && a.base == b.base;
}

struct value value_plus(struct value value, int64_t addend)
{
    int32_t *term = value.kind == VALUE_SUM ? &value.offset : &value.addend;
    if (value.kind == VALUE_UNKNOWN || (value.kind == VALUE_LOADED_TWICE && addend) ||
        __builtin_add_overflow(*term, addend, term))
        return unknown;
    return value;
}

struct slot *path_find_slot(struct path *path, struct value address)
{
    for (size_t i = 0; i < path->slot_count; i++)
        if (value_is_same(path->slots[i].address, address))
            return &path->slots[i];
    return NULL;
}

bool value_is_on_stack(struct value address)
{
    return address.kind == VALUE_SUM &&
           (address.base == REGISTER_SP || address.base == REGISTER_FP ||
            address.base == BASE_REALIGNED);
}

struct value path_load(struct path *path, struct value address)
{
    bool is_loadable = address.kind == VALUE_SUM || address.kind == VALUE_LOADED;
    if (path->follows_any_pointer ? !is_loadable : !value_is_on_stack(address))
        return unknown;
    const struct slot *slot = path_find_slot(path, address);
    address.kind = address.kind == VALUE_SUM ? VALUE_LOADED : VALUE_LOADED_TWICE;
    return slot ? slot->content : address;
}

static void store(struct path *path, struct value address, struct value content)
{
    struct value sp = path->registers[REGISTER_SP];
    bool is_beside_sp =
        sp.kind != VALUE_UNKNOWN && address.kind == sp.kind && address.base == sp.base;
    if (!value_is_on_stack(address) && !(path->follows_any_pointer && is_beside_sp))
        return;
    struct slot *slot = path_find_slot(path, address);
    if (!slot && path->slot_count < SLOTS_MAX)
        slot = &path->slots[path->slot_count++];
    if (slot)
        *slot = (struct slot){address, content};
}

static void push(struct path *path, struct value content)
{
    path->registers[REGISTER_SP] = value_plus(path->registers[REGISTER_SP], -WORD_BYTES);
    path->failed |= path->slot_count == SLOTS_MAX;
    store(path, path->registers[REGISTER_SP], content);
}

static void pop(struct path *path, unsigned target)
{
    struct value content = path_load(path, path->registers[REGISTER_SP]);
    path->registers[REGISTER_SP] = value_plus(path->registers[REGISTER_SP], WORD_BYTES);
    path->registers[target] = content;
}

/* Returns the register that an integer instruction overwrites, or OPERAND_OTHER. Instructions with
 * byte operands are ignored, because without REX their register numbers mean other registers. */
static unsigned overwritten_register(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    unsigned rm = instruction->is_memory ? OPERAND_OTHER : instruction->rm;
    switch (opcode) {
    case 0x00 ... 0x37: /* add, or, adc, sbb, and, sub, xor */
        return (opcode & 7) == 1 ? rm : (opcode & 7) == 3 ? instruction->reg : OPERAND_OTHER;
    case 0x81:
    case 0x83:
        return instruction->group == 7 ? OPERAND_OTHER : rm;
    case 0xf7: /* not, neg */
        return instruction->group == 2 || instruction->group == 3 ? rm : OPERAND_OTHER;
    case 0xff: /* inc, dec */
        return instruction->group < 2 ? rm : OPERAND_OTHER;
    case OPCODE_ESCAPED + 0x7e: /* movq from a vector register */
        return instruction->is_wide ? rm : OPERAND_OTHER;
    case 0x89:
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
        return rm;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8b:
    case 0x8d:
    case OPCODE_ESCAPED + 0x40 ... OPCODE_ESCAPED + 0x4f:
        return instruction->reg;
    case 0x87:
        return rm == REGISTER_SP ? rm : instruction->reg;
    case 0x91 ... 0x97:
    case 0xb8 ... 0xbf:
        return instruction->embedded;
    default:
        return OPERAND_OTHER;
    }
}

/* Executes a move, an addition of a constant, or the rounding of the stack pointer. Returns false
 * for any other instruction. */
static bool apply_move(struct path *path, const struct instruction *instruction)
{
    struct value *reg = &path->registers[instruction->reg];
    struct value *rm = &path->registers[instruction->rm];
    struct value address = value_plus(*rm, instruction->displacement);
    bool is_arithmetic = instruction->opcode == 0x81 || instruction->opcode == 0x83;

    if (instruction->opcode == 0x89 && instruction->is_memory)
        store(path, address, *reg);
    else if (instruction->opcode == 0x89)
        *rm = *reg;
    else if (instruction->opcode == 0x8b)
        *reg = instruction->is_memory ? path_load(path, address) : *rm;
    else if (instruction->opcode == 0x8d)
        *reg = address;
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 0)
        *rm = value_plus(*rm, instruction->immediate);
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 5)
        *rm = value_plus(*rm, -instruction->immediate);
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 4 &&
             instruction->rm == REGISTER_SP && rm->base != BASE_REALIGNED)
        *rm = (struct value){.kind = VALUE_SUM, .base = BASE_REALIGNED};
    else
        return false;
    return true;
}

void path_apply(struct path *path, const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (opcode >= 0x50 && opcode <= 0x57) {
        push(path, path->registers[instruction->embedded]);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && instruction->group == 6)) {
        push(path, unknown);
    } else if (opcode >= 0x58 && opcode <= 0x5f) {
        pop(path, instruction->embedded);
    } else if (opcode == 0x9d || opcode == 0x8f) {
        pop(path, OPERAND_OTHER);
    } else if (opcode == 0xc9) {
        path->registers[REGISTER_SP] = path->registers[REGISTER_FP];
        pop(path, REGISTER_FP);
    } else if (!instruction->is_wide || !apply_move(path, instruction)) {
        path->registers[overwritten_register(instruction)] = unknown;
    }
    path->registers[OPERAND_OTHER] = unknown;

    struct value *sp = &path->registers[REGISTER_SP];
    if (path->follows_any_pointer && sp->kind == VALUE_UNKNOWN && !path->has_realigned)
        *sp = (struct value){.kind = VALUE_SUM, .base = BASE_REALIGNED};
    path->has_realigned |= sp->base == BASE_REALIGNED;
}

bool path_is_aligned_like_call(const struct path *path, struct value sp)
{
    return !value_is_comparable(sp, path->sp_at_call) ||
           ((int64_t)sp.offset - path->sp_at_call.offset) % CALL_ALIGNMENT_BYTES == 0;
}

void path_apply_call(struct path *path)
{
    path->failed |= !path_is_aligned_like_call(path, path->registers[REGISTER_SP]);
    path->sp_at_call = path->registers[REGISTER_SP];
    path_forget_scratch_registers(path);
}

void path_forget_registers(struct path *path, register_mask registers)
{
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (registers & REGISTER_BIT(number))
            path->registers[number] = unknown;
}

void path_forget_scratch_registers(struct path *path)
{
    path_forget_registers(path, ~(REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP)));
}

struct path path_start(uint64_t address)
{
    struct path path = {.address = address};
    for (unsigned number = 0; number < REGISTER_IP; number++)
        path.registers[number] = value_of_register(number);
    return path;
}
