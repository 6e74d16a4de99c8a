#include "worker/rules/cfi-row.h"

#include <dwarf.h>
#include <stdlib.h>

#include "worker/arch/arch.h"

/* true_start() reads at most this many rows, because libdw executes an FDE from its beginning for
 * every row. */
#define WALK_MAX_ROWS 16

#define BRANCH_BYTES 3

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

/* Whether `operation` pushes a register that the unwinder follows, plus an offset. */
static bool read_register(const Dwarf_Op *operation, unsigned *number, int64_t *offset)
{
    bool is_extended = operation->atom == DW_OP_bregx || operation->atom == DW_OP_regx;
    uint64_t found = is_extended ? operation->number : (uint64_t)operation->atom - DW_OP_breg0;
    if (found >= REGISTER_COUNT)
        return false;
    *number = found;
    *offset = (int64_t)(is_extended ? operation->number2 : operation->number);
    return true;
}

/* Converts a branch's distance in bytes to the index of its target. A branch past the last
 * operation ends the expression. Returns -1 for an invalid target. */
static int64_t branch_target(struct expression expression, const Dwarf_Op *branch)
{
    int64_t target = (int64_t)branch->offset + BRANCH_BYTES + (int16_t)branch->number;
    for (size_t i = 0; i < expression.count; i++)
        if ((int64_t)expression.operations[i].offset == target)
            return (int64_t)i;
    bool is_end = target > (int64_t)expression.operations[expression.count - 1].offset;
    return is_end ? (int64_t)expression.count : -1;
}

static void translate_operation(struct expression expression, const Dwarf_Op *operation,
                                uint32_t *opcode, int64_t *operand)
{
    unsigned number;
    *opcode = operation->atom;
    *operand = (int64_t)operation->number;
    if (read_register(operation, &number, operand)) {
        *opcode = DW_OP_breg0 + number;
    } else if (*opcode >= DW_OP_lit0 && *opcode <= DW_OP_lit31) {
        *operand = *opcode - DW_OP_lit0;
        *opcode = DW_OP_consts;
    } else if (*opcode >= DW_OP_const1u && *opcode <= DW_OP_consts) {
        *opcode = DW_OP_consts;
    } else if (*opcode == DW_OP_skip || *opcode == DW_OP_bra) {
        *operand = branch_target(expression, operation);
    }
}

/* Recognises an expression that is just a register or the CFA plus an offset, as nearly all are. */
static bool read_sum(struct expression expression, unsigned *base, int64_t *offset)
{
    const Dwarf_Op *first = expression.operations;
    if (first->atom != DW_OP_call_frame_cfa)
        return expression.count == 1 && read_register(first, base, offset);

    *base = REGISTER_CFA;
    *offset = 0;
    if (expression.count != 2)
        return expression.count == 1;
    if (first[1].atom != DW_OP_plus_uconst)
        return read_register(&first[1], base, offset);
    *offset = (int64_t)first[1].number;
    return true;
}

static void add_expression(struct rule_builder *builder, unsigned target,
                           Profd__Recovery__Method method, struct expression expression)
{
    unsigned base;
    int64_t offset;
    if (expression.count == 0 ||
        expression.count > RULE_MAX_OPERATIONS - builder->operation_count) {
        rule_builder_add(builder, target, PROFD__RECOVERY__METHOD__LOST, 0, 0);
        return;
    }
    if (read_sum(expression, &base, &offset)) {
        rule_builder_add(builder, target, method, base, offset);
        return;
    }

    Profd__Recovery *recovery = rule_builder_add(builder, target, method, 0, 0);
    recovery->opcodes = builder->opcodes + builder->operation_count;
    recovery->operands = builder->operands + builder->operation_count;
    recovery->n_opcodes = recovery->n_operands = expression.count;
    builder->operation_count += expression.count;
    for (size_t i = 0; i < expression.count; i++)
        translate_operation(expression, &expression.operations[i], &recovery->opcodes[i],
                            &recovery->operands[i]);
}

enum column {
    COLUMN_ADDED,
    COLUMN_UNDEFINED,
    COLUMN_SAME,
    COLUMN_BROKEN,
};

static enum column add_column(struct rule_builder *builder, Dwarf_Frame *frame, int column,
                              unsigned target)
{
    Dwarf_Op memory[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(frame, column, memory, &operations, &count) != 0)
        return COLUMN_BROKEN;
    if (count == 0)
        return operations ? COLUMN_UNDEFINED : COLUMN_SAME;

    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    struct expression expression = {operations, count - is_value};
    if (target == REGISTER_SP && is_value && count == 2 && operations->atom == DW_OP_call_frame_cfa)
        return COLUMN_SAME;
    is_value |= operations->atom == DW_OP_regx;
    add_expression(builder, target,
                   is_value ? PROFD__RECOVERY__METHOD__COMPUTED : PROFD__RECOVERY__METHOD__STORED,
                   expression);
    return COLUMN_ADDED;
}

static void add_registers(struct rule_builder *builder, Dwarf_Frame *frame)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (number == REGISTER_IP)
            continue;
        enum column column = add_column(builder, frame, (int)number, number);
        bool is_lost = column == COLUMN_UNDEFINED && !arch_libdw_omits_register(number) &&
                       REGISTERS_CALLEE_SAVED & REGISTER_BIT(number);
        if (is_lost || column == COLUMN_BROKEN)
            rule_builder_add(builder, number, PROFD__RECOVERY__METHOD__LOST, 0, 0);
    }
}

/* OCaml marks the functions that switch stacks as signal frames, so that debuggers go on past them.
 * They are called like any other function, and have their return address where a call puts it. */
static void correct_signal_mark(struct rule_builder *builder)
{
    const Profd__Recovery *address = &builder->recoveries[1];
    if (address->n_opcodes || address->source != REGISTER_CFA ||
        address->offset != FRAME_RETURN_ADDRESS_OFFSET - FRAME_CALLER_SP_OFFSET)
        return;
    builder->rule.kind = PROFD__RULE__KIND__CALL;
    builder->rule.is_trampoline = false;
}

static void translate_frame(struct rule_builder *builder, Dwarf_Frame *frame, int return_column,
                            bool is_signal)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0)
        count = 0;
    rule_builder_init(builder, is_signal ? PROFD__RULE__KIND__SIGNAL : PROFD__RULE__KIND__CALL);
    builder->rule.is_trampoline = is_signal;
    builder->rule.is_trusted = true;
    add_expression(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED,
                   (struct expression){operations, count});

    /* An undefined return address marks a root, but only if the CFI keeps the return address in its
     * usual column. Any other column is undefined simply because the CFI does not mention it. */
    enum column column = add_column(builder, frame, return_column, REGISTER_IP);
    if (column == COLUMN_ADDED) {
        correct_signal_mark(builder);
        add_registers(builder, frame);
    } else if (column == COLUMN_UNDEFINED && return_column == REGISTER_RETURN_ADDRESS) {
        rule_builder_init(builder, PROFD__RULE__KIND__ROOT);
    } else {
        rule_builder_init(builder, PROFD__RULE__KIND__STOP);
    }
}

/* After DW_CFA_restore_state, libdw reports the start of an earlier row. It reports the ends of
 * rows correctly, so this walks forward row by row to find the true start. */
static uint64_t true_start(Dwarf_CFI *cfi, uint64_t start, uint64_t address)
{
    for (unsigned row = 0; row < WALK_MAX_ROWS && start < address; row++) {
        Dwarf_Frame *frame;
        Dwarf_Addr end;
        if (dwarf_cfi_addrframe(cfi, start, &frame) != 0)
            break;
        dwarf_frame_info(frame, NULL, &end, NULL);
        free(frame);
        if (end > address)
            return start;
        start = end;
    }
    return address;
}

bool cfi_row_read(Dwarf_CFI *cfi, uint64_t address, struct rule_builder *builder, uint64_t *start,
                  uint64_t *end)
{
    Dwarf_Frame *frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;

    bool is_signal;
    Dwarf_Addr row_start;
    Dwarf_Addr row_end;
    int return_column = dwarf_frame_info(frame, &row_start, &row_end, &is_signal);
    translate_frame(builder, frame, return_column, is_signal);
    free(frame);
    *start = true_start(cfi, row_start, address);
    *end = row_end;
    return row_end > address;
}
