/* Unwind rules for Go code on x86-64, from the frame sizes in Go's own table. */
#include <dwarf.h>
#include <string.h>

#include "common/runtime-id.h"
#include "worker/arch/arch.h"
#include "worker/arch/x86-64/call-rule.h"

#define MOVE_SP_TO_R12 "\x49\x89\xe4"
#define MOVE_SP_TO_BX "\x48\x89\xe3"
#define ALIGN_BELOW_16_BYTES "\x48\x83\xec\x10\x48\x83\xe4\xf0"
#define ALIGN_BELOW_64_BYTES "\x48\x83\xec\x40\x48\x83\xe4\xf0"
#define SPECIAL_MAX_BYTES 1024
/* Once its frame has this size, crosscall2 has saved its caller's registers and made room for a
 * call. */
#define C_ENTRY_FRAME_BYTES 72

/* Byte offsets in the kernel's ucontext, which lies just above a signal handler's return
 * address. */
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
    SHAPE_INJECTED, /* a signal handler faked a call from the code that it interrupted */
    SHAPE_SIGNAL_HANDLER,
    SHAPE_SIGNAL_RETURN,
    SHAPE_C_ENTRY,
};

struct special {
    const char *name;
    unsigned flags; /* the function must have these flags, which a wrapper of the same name lacks */
    enum shape shape;
    Profd__Rule__GoRole role;
    unsigned sp_register; /* the register in which it saves the stack pointer, or 0 */
};

#define SHAPE(name, flags, shape)                                 \
    {                                                             \
        name, flags, SHAPE_##shape, PROFD__RULE__GO_ROLE__NONE, 0 \
    }
#define ROLE(name, flags, role)                                  \
    {                                                            \
        name, flags, SHAPE_CALL, PROFD__RULE__GO_ROLE__##role, 0 \
    }
#define SAVES_SP(name, sp_register)                                                                \
    {                                                                                              \
        name, GO_WRITES_SP, SHAPE_CALL, PROFD__RULE__GO_ROLE__KEPT_POINTER, REGISTER_##sp_register \
    }

static const struct special special_functions[] = {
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
    SAVES_SP("runtime.nanotime1", R12),
    SAVES_SP("runtime.vgetrandom1", R12),
    SAVES_SP("time.now", R12),
    SAVES_SP("runtime.callCgoMmap", BX),
    SAVES_SP("runtime.callCgoMunmap", BX),
    SAVES_SP("runtime.callCgoSigaction", BX),
};

static struct special classify(const struct go_function *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(special_functions); i++)
        if ((function->flags & special_functions[i].flags) == special_functions[i].flags &&
            g_strcmp0(function->name, special_functions[i].name) == 0)
            return special_functions[i];
    bool is_opaque = function->flags & (GO_TOP_FRAME | GO_WRITES_SP);
    return (struct special){.shape = is_opaque ? SHAPE_STOP : SHAPE_CALL};
}

/* Go code saves no registers for its caller, and unwinding Go frames needs none. */
static void mark_registers_lost(struct rule_builder *builder, register_mask kept)
{
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (REGISTERS_CALLEE_SAVED & ~kept & REGISTER_BIT(number))
            rule_builder_add(builder, number, PROFD__RECOVERY__METHOD__LOST, 0, 0);
}

static void add_stored(struct rule_builder *builder, unsigned target, int64_t offset)
{
    rule_builder_add(builder, target, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, offset);
}

/*
 * Builds a rule that goes from a signal handler straight to the interrupted code. The handler's
 * return address is skipped, because it is the start of a function and follows no call. `context`
 * is the offset of the kernel's ucontext from the stack pointer.
 *
 * If a handler written in C has forwarded the signal, no ucontext is there, and unwinding must
 * stop. So the CFA expression divides the ucontext's address by the result of a check on its
 * content: a failed check is a division by zero.
 */
static void build_signal(struct rule_builder *builder, int64_t context)
{
    const struct {
        int64_t operand;
        uint8_t opcode;
    } operations[] = {
        {context, DW_OP_breg0 + REGISTER_SP},
        {context + CONTEXT_STATE_POINTER, DW_OP_breg0 + REGISTER_SP},
        {0, DW_OP_deref},
        {context + CONTEXT_STATE, DW_OP_breg0 + REGISTER_SP},
        {0, DW_OP_eq},
        {0, DW_OP_div},
    };
    rule_builder_init(builder, PROFD__RULE__KIND__SIGNAL);
    Profd__Recovery *cfa =
        rule_builder_add(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, 0, 0);
    cfa->opcodes = builder->opcodes;
    cfa->operands = builder->operands;
    cfa->n_opcodes = cfa->n_operands = builder->operation_count = G_N_ELEMENTS(operations);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        builder->opcodes[i] = operations[i].opcode;
        builder->operands[i] = operations[i].operand;
    }
    add_stored(builder, REGISTER_IP, CONTEXT_IP);
    add_stored(builder, REGISTER_SP, CONTEXT_SP);
    add_stored(builder, REGISTER_FP, CONTEXT_FP);
    add_stored(builder, REGISTER_BX, CONTEXT_BX);
    for (unsigned i = 0; i < 4; i++)
        add_stored(builder, REGISTER_R12 + i, CONTEXT_R12 + 8 * i);
}

/* `frame_bytes` is the distance from the stack pointer to the return address, from Go's table.
 * `base` is the register that holds that stack pointer. */
static void build_frame(struct rule_builder *builder, const struct special *special, unsigned base,
                        int64_t frame_bytes)
{
    if (special->shape == SHAPE_SIGNAL_HANDLER || special->shape == SHAPE_SIGNAL_RETURN) {
        build_signal(builder,
                     special->shape == SHAPE_SIGNAL_HANDLER ? frame_bytes + 8 : frame_bytes);
        return;
    }
    rule_builder_init_call(builder, base, frame_bytes + 8);
    builder->rule.runtime = special->role ? RUNTIME_GO : RUNTIME_NONE;
    builder->rule.runtime_role = special->role;
    if (special->shape == SHAPE_INJECTED)
        builder->rule.kind = PROFD__RULE__KIND__SIGNAL;

    bool has_saved_fp = special->shape == SHAPE_C_ENTRY && frame_bytes >= C_ENTRY_FRAME_BYTES;
    if (has_saved_fp)
        add_stored(builder, REGISTER_FP, -16);
    mark_registers_lost(builder, has_saved_fp ? REGISTER_BIT(REGISTER_FP) : 0);
}

/* Returns the address just after the first occurrence of `instructions` in the function, or 0. */
static uint64_t find_code(const struct go_table *table, const struct go_function *function,
                          const char *instructions)
{
    size_t size = 0;
    const uint8_t *code = elf_file_bytes(go_table_file(table), function->start, &size);
    size = MIN(MIN(size, SPECIAL_MAX_BYTES), function->end - function->start);
    const uint8_t *found = code ? memmem(code, size, instructions, strlen(instructions)) : NULL;
    return found ? function->start + (found - code) + strlen(instructions) : 0;
}

/* Adjusts `special` for the details that differ between Go versions, by searching the function's
 * code. Returns the address just after the instruction that copies the stack pointer to
 * `sp_register`, or 0. */
static uint64_t inspect_code(const struct go_table *table, const struct go_function *function,
                             struct special *special)
{
    if (special->role == PROFD__RULE__GO_ROLE__C_CALL) {
        if (find_code(table, function, ALIGN_BELOW_64_BYTES))
            special->role = PROFD__RULE__GO_ROLE__WIDE_C_CALL;
        else if (!find_code(table, function, ALIGN_BELOW_16_BYTES))
            special->shape = SHAPE_STOP;
    }
    if (!special->sp_register)
        return 0;
    uint64_t moved = find_code(
        table, function, special->sp_register == REGISTER_R12 ? MOVE_SP_TO_R12 : MOVE_SP_TO_BX);
    if (!moved)
        special->shape = SHAPE_STOP;
    return moved;
}

bool arch_add_go_rules(const struct go_table *table, uint64_t address, struct rule_reply *reply)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;

    struct special special = classify(&function);
    uint64_t moved = inspect_code(table, &function, &special);
    struct rule_builder builder;
    if (special.shape == SHAPE_ROOT || special.shape == SHAPE_STOP) {
        rule_builder_init(&builder, special.shape == SHAPE_ROOT ? PROFD__RULE__KIND__ROOT
                                                                : PROFD__RULE__KIND__STOP);
        rule_reply_add_addresses(reply, function.start, function.end, &builder);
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
        build_frame(&builder, &special, REGISTER_SP, sizes.value);
        rule_reply_add_addresses(reply, sizes.start, split, &builder);
        if (split < end) {
            build_frame(&builder, &special, special.sp_register, sizes.value);
            rule_reply_add_addresses(reply, split, end, &builder);
        }
    }
    return true;
}
