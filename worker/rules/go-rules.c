#include "worker/rules/go-rules.h"

#include <dwarf.h>

#include "common/runtime-id.h"
#include <string.h>

#define MOVE_SP_TO_R12 "\x49\x89\xe4"
#define MOVE_SP_TO_BX "\x48\x89\xe3"
#define ALIGN_BELOW_16_BYTES "\x48\x83\xec\x10\x48\x83\xe4\xf0"
#define ALIGN_BELOW_64_BYTES "\x48\x83\xec\x40\x48\x83\xe4\xf0"
#define SPECIAL_MAX_BYTES 1024
/* With this much pushed, crosscall2 has saved its caller's registers and made room for a call. */
#define C_ENTRY_FRAME_BYTES 72

/* In the kernel's ucontext, which a handler finds above its return address. */
enum context_field {
    CONTEXT_R12 = 72,
    CONTEXT_FP = 120,
    CONTEXT_BX = 128,
    CONTEXT_SP = 160,
    CONTEXT_IP = 168,
    CONTEXT_STATE_POINTER = 224,
    CONTEXT_STATE = 448,
};

enum shape {
    SHAPE_CALL,
    SHAPE_ROOT,
    SHAPE_STOP,
    SHAPE_INJECTED, /* a signal handler made up the call, from whatever it interrupted */
    SHAPE_SIGNAL_HANDLER,
    SHAPE_SIGNAL_RETURN,
    SHAPE_C_ENTRY,
};

struct special {
    const char *name;
    unsigned flags; /* they tell it from a wrapper of the same name */
    enum shape shape;
    Profd__Rule__GoRole role;
    unsigned keeper; /* the register that keeps the stack pointer */
};

#define SHAPE(name, flags, shape)                                 \
    {                                                             \
        name, flags, SHAPE_##shape, PROFD__RULE__GO_ROLE__NONE, 0 \
    }
#define ROLE(name, flags, role)                                  \
    {                                                            \
        name, flags, SHAPE_CALL, PROFD__RULE__GO_ROLE__##role, 0 \
    }
#define KEEPS(name, keeper)                                                                   \
    {                                                                                         \
        name, GO_WRITES_SP, SHAPE_CALL, PROFD__RULE__GO_ROLE__KEPT_POINTER, REGISTER_##keeper \
    }

static const struct special specials[] = {
    SHAPE("runtime.goexit", GO_ASSEMBLY, ROOT),
    SHAPE("runtime.mstart", GO_ASSEMBLY, ROOT),
    SHAPE("runtime.rt0_go", GO_ASSEMBLY, ROOT),
    SHAPE("runtime.asyncPreempt", GO_ASSEMBLY, INJECTED),
    SHAPE("runtime.sigpanic0", GO_ASSEMBLY, INJECTED),
    SHAPE("runtime.sigpanic", 0, INJECTED),
    SHAPE("runtime.sigtramp", GO_ASSEMBLY, SIGNAL_HANDLER),
    SHAPE("runtime.sigreturn", GO_ASSEMBLY, SIGNAL_RETURN),
    SHAPE("runtime.sigreturn__sigaction", GO_ASSEMBLY, SIGNAL_RETURN),
    SHAPE("crosscall2", GO_ASSEMBLY, C_ENTRY),
    ROLE("runtime.systemstack", GO_WRITES_SP, SYSTEM_STACK),
    ROLE("runtime.asmcgocall", GO_WRITES_SP, C_CALL),
    ROLE("runtime.cgocallback", GO_WRITES_SP, CALLBACK),
    ROLE("runtime.morestack", GO_WRITES_SP, STACK_GROWTH),
    ROLE("runtime.mcall", GO_WRITES_SP, YIELD),
    ROLE("runtime.schedule", 0, SCHEDULER),
    KEEPS("runtime.nanotime1", R12),
    KEEPS("runtime.vgetrandom1", R12),
    KEEPS("time.now", R12),
    KEEPS("runtime.callCgoMmap", BX),
    KEEPS("runtime.callCgoMunmap", BX),
    KEEPS("runtime.callCgoSigaction", BX),
};

static struct special classify(const struct go_function *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(specials); i++)
        if ((function->flags & specials[i].flags) == specials[i].flags &&
            g_strcmp0(function->name, specials[i].name) == 0)
            return specials[i];
    bool is_opaque = function->flags & (GO_TOP_FRAME | GO_WRITES_SP);
    return (struct special){.shape = is_opaque ? SHAPE_STOP : SHAPE_CALL};
}

/* Go keeps no register for its caller, and its frames need none. */
static void lose_registers(struct rule_draft *draft, register_mask kept)
{
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (REGISTERS_CALLEE_SAVED & ~kept & REGISTER_BIT(number))
            rule_draft_add(draft, number, PROFD__RECOVERY__METHOD__LOST, 0, 0);
}

static void add_stored(struct rule_draft *draft, unsigned target, int64_t offset)
{
    rule_draft_add(draft, target, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, offset);
}

/*
 * Leads from a handler straight to what it interrupted: its return address is the very start of a
 * function, and no call. The CFA is the context's address divided by whether it looks like one, so
 * the step fails when a handler written in C has passed the signal on.
 */
static void draft_signal(struct rule_draft *draft, int64_t context)
{
    const struct operation operations[] = {
        {context, DW_OP_breg0 + REGISTER_SP},
        {context + CONTEXT_STATE_POINTER, DW_OP_breg0 + REGISTER_SP},
        {0, DW_OP_deref},
        {context + CONTEXT_STATE, DW_OP_breg0 + REGISTER_SP},
        {0, DW_OP_eq},
        {0, DW_OP_div},
    };
    rule_draft_init(draft, PROFD__RULE__KIND__SIGNAL);
    Profd__Recovery *cfa =
        rule_draft_add(draft, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, 0, 0);
    cfa->opcodes = draft->opcodes;
    cfa->operands = draft->operands;
    cfa->n_opcodes = cfa->n_operands = draft->operation_count = G_N_ELEMENTS(operations);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        draft->opcodes[i] = operations[i].opcode;
        draft->operands[i] = operations[i].operand;
    }
    add_stored(draft, REGISTER_IP, CONTEXT_IP);
    add_stored(draft, REGISTER_SP, CONTEXT_SP);
    add_stored(draft, REGISTER_FP, CONTEXT_FP);
    add_stored(draft, REGISTER_BX, CONTEXT_BX);
    for (unsigned i = 0; i < 4; i++)
        add_stored(draft, REGISTER_R12 + i, CONTEXT_R12 + 8 * i);
}

/* `base` is the register that holds the stack pointer of which the table speaks. */
static void draft_frame(struct rule_draft *draft, const struct special *special, unsigned base,
                        int64_t frame_bytes)
{
    if (special->shape == SHAPE_SIGNAL_HANDLER || special->shape == SHAPE_SIGNAL_RETURN) {
        draft_signal(draft, special->shape == SHAPE_SIGNAL_HANDLER ? frame_bytes + 8 : frame_bytes);
        return;
    }
    rule_draft_init_call(draft, base, frame_bytes + 8);
    draft->rule.runtime = special->role ? RUNTIME_GO : RUNTIME_NONE;
    draft->rule.runtime_role = special->role;
    if (special->shape == SHAPE_INJECTED)
        draft->rule.kind = PROFD__RULE__KIND__SIGNAL;

    bool has_saved_fp = special->shape == SHAPE_C_ENTRY && frame_bytes >= C_ENTRY_FRAME_BYTES;
    if (has_saved_fp)
        add_stored(draft, REGISTER_FP, -16);
    lose_registers(draft, has_saved_fp ? REGISTER_BIT(REGISTER_FP) : 0);
}

/* The address just after the first of these instructions, or 0. */
static uint64_t find_code(const struct go_table *table, const struct go_function *function,
                          const char *instructions)
{
    size_t size = 0;
    const uint8_t *code = elf_file_bytes(go_table_file(table), function->start, &size);
    size = MIN(MIN(size, SPECIAL_MAX_BYTES), function->end - function->start);
    const uint8_t *found = code ? memmem(code, size, instructions, strlen(instructions)) : NULL;
    return found ? function->start + (found - code) + strlen(instructions) : 0;
}

/* What varies between versions is read from the code. Returns the address from which a register
 * keeps the stack pointer, or 0. */
static uint64_t inspect(const struct go_table *table, const struct go_function *function,
                        struct special *special)
{
    if (special->role == PROFD__RULE__GO_ROLE__C_CALL) {
        if (find_code(table, function, ALIGN_BELOW_64_BYTES))
            special->role = PROFD__RULE__GO_ROLE__WIDE_C_CALL;
        else if (!find_code(table, function, ALIGN_BELOW_16_BYTES))
            special->shape = SHAPE_STOP;
    }
    if (!special->keeper)
        return 0;
    uint64_t moved = find_code(table, function,
                               special->keeper == REGISTER_R12 ? MOVE_SP_TO_R12 : MOVE_SP_TO_BX);
    if (!moved)
        special->shape = SHAPE_STOP;
    return moved;
}

bool go_rules_add(const struct go_table *table, uint64_t address, struct rule_reply *reply)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;

    struct special special = classify(&function);
    uint64_t moved = inspect(table, &function, &special);
    struct rule_draft draft;
    if (special.shape == SHAPE_ROOT || special.shape == SHAPE_STOP) {
        rule_draft_init(&draft, special.shape == SHAPE_ROOT ? PROFD__RULE__KIND__ROOT
                                                            : PROFD__RULE__KIND__STOP);
        rule_reply_add_addresses(reply, function.start, function.end, &draft);
        return true;
    }

    int32_t moved_frame_bytes = -1;
    struct go_values sizes = go_table_frame_sizes(table, &function);
    while (go_values_next(&sizes) && sizes.start < function.end) {
        uint64_t end = MIN(sizes.end, function.end);
        if (moved >= sizes.start && moved < end)
            moved_frame_bytes = sizes.value;
        if ((address < sizes.start || address >= end) && !rule_reply_has_room(reply))
            continue;
        uint64_t split = sizes.value == moved_frame_bytes ? MAX(moved, sizes.start) : end;
        draft_frame(&draft, &special, REGISTER_SP, sizes.value);
        rule_reply_add_addresses(reply, sizes.start, split, &draft);
        if (split < end) {
            draft_frame(&draft, &special, special.keeper, sizes.value);
            rule_reply_add_addresses(reply, split, end, &draft);
        }
    }
    return true;
}
