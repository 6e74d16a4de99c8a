#include "daemon/symbolize/worker/rules/x86-walk.h"

#include <string.h>

#include "daemon/symbolize/worker/rules/x86-instruction.h"

#define INSTRUCTIONS_MAX 4096
#define PENDING_PATHS_MAX 64
#define SLOTS_MAX 24
#define CALL_ALIGNMENT_BYTES 16
#define WORD_BYTES 8
#define PROLOGUE_MAX_BYTES 48

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* what `base` was when the walk began, plus `offset` */
    VALUE_LOADED, /* what memory held at that sum when the walk began, plus `addend` */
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

struct walk {
    const struct elf_file *file;
    GArray *pending;     /* struct path: branches not yet taken */
    GHashTable *visited; /* each address to the stack pointer there, as a struct value */
    bool failed;
};

static const struct value unknown = {.kind = VALUE_UNKNOWN};

static bool is_same(struct value a, struct value b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset && a.addend == b.addend;
}

static bool is_comparable(struct value a, struct value b)
{
    return a.kind == VALUE_SUM && b.kind == VALUE_SUM && a.base == b.base;
}

static struct value plus(struct value value, int64_t addend)
{
    int32_t *term = value.kind == VALUE_SUM ? &value.offset : &value.addend;
    if (value.kind == VALUE_UNKNOWN || __builtin_add_overflow(*term, addend, term))
        return unknown;
    return value;
}

static struct slot *find_slot(struct path *path, struct value address)
{
    for (size_t i = 0; i < path->slot_count; i++)
        if (is_same(path->slots[i].address, address))
            return &path->slots[i];
    return NULL;
}

static bool is_on_stack(struct value address)
{
    return address.kind == VALUE_SUM &&
           (address.base == REGISTER_SP || address.base == REGISTER_FP ||
            address.base == BASE_REALIGNED);
}

static struct value load(struct path *path, struct value address)
{
    if (!is_on_stack(address))
        return unknown;
    const struct slot *slot = find_slot(path, address);
    address.kind = VALUE_LOADED;
    return slot ? slot->content : address;
}

static void store(struct path *path, struct value address, struct value content)
{
    if (!is_on_stack(address))
        return;
    struct slot *slot = find_slot(path, address);
    if (!slot && path->slot_count < SLOTS_MAX)
        slot = &path->slots[path->slot_count++];
    if (slot)
        *slot = (struct slot){address, content};
}

static void push(struct path *path, struct value content)
{
    path->registers[REGISTER_SP] = plus(path->registers[REGISTER_SP], -WORD_BYTES);
    path->failed |= path->slot_count == SLOTS_MAX;
    store(path, path->registers[REGISTER_SP], content);
}

static void pop(struct path *path, unsigned target)
{
    struct value content = load(path, path->registers[REGISTER_SP]);
    path->registers[REGISTER_SP] = plus(path->registers[REGISTER_SP], WORD_BYTES);
    path->registers[target] = content;
}

/* The register that an integer instruction overwrites, of those that name one. Byte operands are
 * left out: without REX, their numbers mean other registers. */
static unsigned overwritten_register(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    unsigned rm = instruction->is_memory ? OPERAND_OTHER : instruction->rm;
    switch (opcode) {
    case 0x00 ... 0x37: /* arithmetic, up to cmp */
        return (opcode & 7) == 1 ? rm : (opcode & 7) == 3 ? instruction->reg : OPERAND_OTHER;
    case 0x81:
    case 0x83:
        return instruction->group == 7 ? OPERAND_OTHER : rm;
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

/* Moves, additions of a constant and the rounding of the stack pointer. False for anything else. */
static bool apply_move(struct path *path, const struct instruction *instruction)
{
    struct value *reg = &path->registers[instruction->reg];
    struct value *rm = &path->registers[instruction->rm];
    struct value address = plus(*rm, instruction->displacement);
    bool is_arithmetic = instruction->opcode == 0x81 || instruction->opcode == 0x83;

    if (instruction->opcode == 0x89 && instruction->is_memory)
        store(path, address, *reg);
    else if (instruction->opcode == 0x89)
        *rm = *reg;
    else if (instruction->opcode == 0x8b)
        *reg = instruction->is_memory ? load(path, address) : *rm;
    else if (instruction->opcode == 0x8d)
        *reg = address;
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 0)
        *rm = plus(*rm, instruction->immediate);
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 5)
        *rm = plus(*rm, -instruction->immediate);
    else if (is_arithmetic && !instruction->is_memory && instruction->group == 4 &&
             instruction->rm == REGISTER_SP && rm->base != BASE_REALIGNED)
        *rm = (struct value){.kind = VALUE_SUM, .base = BASE_REALIGNED};
    else
        return false;
    return true;
}

static void apply(struct path *path, const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (opcode >= 0x50 && opcode <= 0x57) {
        push(path, path->registers[instruction->embedded]);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && instruction->group == 6)) {
        push(path, unknown);
    } else if (opcode >= 0x58 && opcode <= 0x5f) {
        pop(path, instruction->embedded);
    } else if (opcode == 0x9d) {
        pop(path, OPERAND_OTHER);
    } else if (opcode == 0xc9) {
        path->registers[REGISTER_SP] = path->registers[REGISTER_FP];
        pop(path, REGISTER_FP);
    } else if (!instruction->is_wide || !apply_move(path, instruction)) {
        path->registers[overwritten_register(instruction)] = unknown;
    }
    path->registers[OPERAND_OTHER] = unknown;
}

/* A call that never returns is followed by another function, whose frame would be taken for this
 * one's. The ABI's alignment gives that away: it is then off by a word. */
static bool is_aligned_like_call(const struct path *path, struct value sp)
{
    return !is_comparable(sp, path->sp_at_call) ||
           ((int64_t)sp.offset - path->sp_at_call.offset) % CALL_ALIGNMENT_BYTES == 0;
}

static void apply_call(struct path *path)
{
    path->failed |= !is_aligned_like_call(path, path->registers[REGISTER_SP]);
    path->sp_at_call = path->registers[REGISTER_SP];
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (number != REGISTER_SP && !(REGISTERS_CALLEE_SAVED & REGISTER_BIT(number)))
            path->registers[number] = unknown;
}

static void draft_value(struct rule_draft *draft, unsigned target, struct value value)
{
    if (value.kind == VALUE_UNKNOWN || value.base == BASE_REALIGNED || value.addend != 0)
        rule_draft_add(draft, target, PROFD__RECOVERY__METHOD__LOST, 0, 0);
    else
        rule_draft_add(draft, target,
                       value.kind == VALUE_SUM ? PROFD__RECOVERY__METHOD__COMPUTED
                                               : PROFD__RECOVERY__METHOD__STORED,
                       value.base, value.offset);
}

/* A function that realigns its stack may keep the CFA in r10 or r13, or in its frame. A stack
 * pointer from anywhere else is a switch of stacks. */
static bool is_plausible_cfa(struct value cfa)
{
    if (cfa.kind == VALUE_UNKNOWN || cfa.base == BASE_REALIGNED)
        return false;
    if (cfa.kind == VALUE_LOADED)
        return cfa.addend == 0;
    if (cfa.base == REGISTER_R10 || cfa.base == REGISTER_R13)
        return cfa.offset == 0;
    return is_on_stack(cfa) && cfa.offset >= WORD_BYTES;
}

static bool draft_return(struct path *path, struct rule_draft *draft)
{
    struct value sp = path->registers[REGISTER_SP];
    struct value cfa = plus(sp, WORD_BYTES);
    if (!is_plausible_cfa(cfa) || find_slot(path, sp) || !is_aligned_like_call(path, cfa))
        return false;

    rule_draft_init(draft, PROFD__RULE__KIND__CALL);
    draft_value(draft, REGISTER_CFA, cfa);
    rule_draft_add(draft, REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, -WORD_BYTES);
    for (unsigned number = 0; number < REGISTER_IP; number++) {
        struct value value = path->registers[number];
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number) &&
            !is_same(value, (struct value){.kind = VALUE_SUM, .base = number}))
            draft_value(draft, number, value);
    }
    return true;
}

/* A jump through the GOT is a tail call. The first entry of a PLT makes one with two more words on
 * the stack, the second pushed just before. Any other indirect jump may be a switch. */
static bool draft_tail_call(const struct walk *walk, struct path *path,
                            const struct instruction *jump, struct rule_draft *draft)
{
    if (jump->rm != OPERAND_RIP)
        return false;
    struct instruction before;
    if (instruction_decode(walk->file, path->address - 6, &before) &&
        before.next == path->address && before.opcode == 0xff && before.group == 6)
        path->registers[REGISTER_SP] = plus(path->registers[REGISTER_SP], 2 * WORD_BYTES);
    return draft_return(path, draft);
}

/* False when the address was visited before. If the stack pointer differed then, as in a loop that
 * probes the stack, no path can be trusted. */
static bool visit(struct walk *walk, const struct path *path)
{
    const struct value *sp = &path->registers[REGISTER_SP];
    const struct value *earlier =
        g_hash_table_lookup(walk->visited, GSIZE_TO_POINTER(path->address));
    if (earlier) {
        walk->failed |= is_comparable(*earlier, *sp) && earlier->offset != sp->offset;
        return false;
    }
    g_hash_table_insert(walk->visited, GSIZE_TO_POINTER(path->address), g_memdup2(sp, sizeof *sp));
    walk->failed |= g_hash_table_size(walk->visited) > INSTRUCTIONS_MAX;
    return !walk->failed;
}

/* Returns where to go on. A loop is gone round before it is left, so that visit() checks it. */
static uint64_t branch(struct walk *walk, struct path *path, const struct instruction *instruction)
{
    uint64_t target = instruction->next + instruction->immediate;
    path->address = MAX(target, instruction->next);
    if (walk->pending->len < PENDING_PATHS_MAX)
        g_array_append_val(walk->pending, *path);
    return MIN(target, instruction->next);
}

static bool follow(struct walk *walk, struct path *path, struct rule_draft *draft)
{
    struct instruction instruction;
    while (!path->failed && visit(walk, path) &&
           instruction_decode(walk->file, path->address, &instruction)) {
        uint64_t next = instruction.next;
        switch (instruction_flow(&instruction)) {
        case FLOW_ON:
            apply(path, &instruction);
            break;
        case FLOW_CALL:
            apply_call(path);
            break;
        case FLOW_BRANCH:
            next = branch(walk, path, &instruction);
            break;
        case FLOW_JUMP:
            next += instruction.immediate;
            break;
        case FLOW_JUMP_INDIRECT:
            return draft_tail_call(walk, path, &instruction, draft);
        case FLOW_RETURN:
            return draft_return(path, draft);
        case FLOW_END:
            return false;
        }
        path->address = next;
    }
    return false;
}

static struct path start_path(uint64_t address)
{
    struct path path = {.address = address};
    for (unsigned number = 0; number < REGISTER_IP; number++)
        path.registers[number] = (struct value){.kind = VALUE_SUM, .base = number};
    return path;
}

/* A prologue pushes by the stack pointer what the epilogue finds by the frame pointer. To see that
 * these are the same words, relate the two if a straight run leads here from mov %rsp,%rbp. */
static void relate_frame_pointer(const struct elf_file *file, struct path *path)
{
    for (unsigned back = 3; back <= PROLOGUE_MAX_BYTES; back++) {
        uint8_t code[3];
        if (!elf_file_read(file, path->address - back, code, sizeof code) ||
            memcmp(code, "\x48\x89\xe5", sizeof code) != 0)
            continue;

        struct path run = start_path(path->address - back);
        struct instruction instruction;
        while (run.address < path->address && instruction_decode(file, run.address, &instruction) &&
               instruction_flow(&instruction) == FLOW_ON) {
            apply(&run, &instruction);
            run.address = instruction.next;
        }
        struct value sp = run.registers[REGISTER_SP];
        struct value fp = run.registers[REGISTER_FP];
        if (run.address == path->address && is_comparable(sp, fp))
            path->registers[REGISTER_FP] =
                plus(path->registers[REGISTER_SP], (int64_t)fp.offset - sp.offset);
        return;
    }
}

bool walk_to_return(const struct elf_file *file, uint64_t address, bool is_after_call,
                    struct rule_draft *draft)
{
    struct path path = start_path(address);
    if (is_after_call)
        apply_call(&path);
    else
        relate_frame_pointer(file, &path);

    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof path);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct walk walk = {.file = file, .pending = pending, .visited = visited};
    while (!follow(&walk, &path, draft)) {
        if (walk.failed || pending->len == 0)
            return false;
        path = g_array_index(pending, struct path, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
    }
    return true;
}
