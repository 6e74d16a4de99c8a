/* Recognises x86-64 code that contradicts its CFI. */
#include "worker/arch/x86-64/no-cfi.h"
#include "worker/arch/x86-64/path.h"
#include "worker/arch/x86-64/retpoline.h"

#define FDE_SCAN_MAX_BYTES (64u << 10)
#define HANDLER_SEARCH_MAX_INSTRUCTIONS 128

static bool is_unmoved(const struct path *path)
{
    return value_is_same(path->registers[REGISTER_SP], value_of_register(REGISTER_SP));
}

static bool moves_stack_pointer(const struct elf_file *file, uint64_t start, uint64_t end)
{
    struct path path = path_start(start);
    struct instruction instruction;
    for (uint64_t here = start;
         here < end && is_unmoved(&path) && instruction_decode(file, here, &instruction);
         here = instruction.next)
        path_apply(&path, &instruction);
    return !is_unmoved(&path);
}

/* An FDE with one row claims that the return address is always at one distance from the stack
 * pointer. That cannot hold throughout code that moves the stack pointer. Assembly often has such
 * an FDE: an empty one, or one that describes an interpreter's frame and also covers its helpers.
 */
static bool has_too_few_rows(const struct elf_file *file, const struct cfi_row *row)
{
    const Profd__Rule *rule = &row->builder.rule;
    uint64_t start = row->function_start;
    return row->row_start <= start && row->row_end >= row->function_end &&
           rule->kind == PROFD__RULE__KIND__CALL && rule->recoveries[0]->source == REGISTER_SP &&
           rule->recoveries[1]->source == REGISTER_CFA &&
           moves_stack_pointer(file, start, MIN(row->function_end, start + FDE_SCAN_MAX_BYTES));
}

/* Whether the only row of an FDE can be right at `address`. It is taken to describe code that is
 * jumped to, until that code moves the stack pointer. Code that is called has one more word on the
 * stack. An empty FDE describes nothing. */
static bool only_row_applies(struct function_finder *finder, const struct cfi_row *row,
                             uint64_t address)
{
    uint64_t here;
    uint64_t end;
    struct path path = path_start(0);
    if (function_finder_bounds(finder, address, &here, &end) && here >= row->function_start)
        path.registers[REGISTER_SP].offset = -WORD_BYTES;
    else
        here = row->function_start;
    if (row->builder.recoveries[0].offset == WORD_BYTES || address - here > FDE_SCAN_MAX_BYTES)
        return false;

    struct instruction instruction;
    for (; instruction_decode(function_finder_file(finder), here, &instruction);
         here = instruction.next) {
        if (instruction.next > address)
            return is_unmoved(&path);
        path_apply(&path, &instruction);
        if (instruction_flow(&instruction) >= FLOW_JUMP)
            path = path_start(0);
    }
    return false;
}

/* Whether the function can end by jumping to an exception handler, as _Unwind_Resume does. Only
 * such functions save rax and rdx, which carry the exception to the handler, without saving rcx. */
static bool may_enter_handler(const struct cfi_row *row)
{
    const Profd__Rule *rule = &row->builder.rule;
    register_mask saved = 0;
    for (size_t i = 0; i < rule->n_recoveries; i++)
        saved |= REGISTER_BIT(rule->recoveries[i]->target);
    return rule->kind == PROFD__RULE__KIND__CALL && saved & REGISTER_BIT(REGISTER_AX) &&
           saved & REGISTER_BIT(REGISTER_DX) && !(saved & REGISTER_BIT(REGISTER_CX));
}

/* Matches mov %rcx,%rsp and jmp *%rcx. */
static bool jumps_to_handler(const struct instruction *instruction)
{
    if (instruction->is_memory)
        return false;
    if (instruction->opcode == 0x89)
        return instruction->reg == REGISTER_CX && instruction->rm == REGISTER_SP;
    return instruction_flow(instruction) == FLOW_JUMP_INDIRECT && instruction->rm == REGISTER_CX;
}

/* Whether every path from `address` ends in the jump to the handler. Such a path overwrites the
 * saved registers and the return address with the handler's, so the CFI no longer applies. */
static bool must_enter_handler(const struct elf_file *file, const struct cfi_row *row,
                               uint64_t address)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    uint64_t pending[HANDLER_SEARCH_MAX_INSTRUCTIONS + 2] = {address};
    for (size_t count = 1; count > 0;) {
        uint64_t here = pending[--count];
        if (!g_hash_table_add(visited, GSIZE_TO_POINTER(here)))
            continue;
        struct instruction instruction;
        if (here < row->function_start || here >= row->function_end ||
            g_hash_table_size(visited) > HANDLER_SEARCH_MAX_INSTRUCTIONS ||
            !instruction_decode(file, here, &instruction))
            return false;
        if (jumps_to_handler(&instruction))
            continue;
        enum flow flow = instruction_flow(&instruction);
        if (flow > FLOW_JUMP)
            return false;
        if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
            pending[count++] = instruction.next + instruction.immediate;
        if (flow != FLOW_JUMP)
            pending[count++] = instruction.next;
    }
    return true;
}

bool arch_replace_bad_cfi(struct function_finder *finder, struct cfi_row *row, uint64_t address,
                          struct rule_reply *reply)
{
    const struct elf_file *file = function_finder_file(finder);
    if (has_too_few_rows(file, row)) {
        no_cfi_add_rule(finder, address,
                        only_row_applies(finder, row, address) ? &row->builder : NULL, reply);
        return true;
    }
    /* GCC's CFI takes a retpoline's frame for the function's, from the retpoline on. */
    if (retpoline_is_in(file, row->function_start, row->function_end)) {
        no_cfi_add_rule(finder, address, NULL, reply);
        return true;
    }
    if (!may_enter_handler(row))
        return false;

    /* The lookup may be for code interrupted at `address`, or for a caller whose call instruction
     * ends there and returns to `address` + 1. Each case gets a rule. */
    struct rule_builder stop;
    rule_builder_init(&stop, PROFD__RULE__KIND__STOP);
    const struct rule_builder *after_call =
        must_enter_handler(file, row, address + 1) ? &stop : &row->builder;
    struct rule_builder *interrupted =
        must_enter_handler(file, row, address) ? &stop : &row->builder;
    interrupted->rule.after_call = rule_reply_intern(reply, after_call) + 1;
    rule_reply_add_addresses(reply, address, address + 1, interrupted);
    return true;
}

/* libdw's defaults for x86-64 leave out rbx. */
bool arch_libdw_omits_register(unsigned number)
{
    return number == REGISTER_BX;
}
