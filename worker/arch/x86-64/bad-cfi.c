#include "worker/arch/x86-64/bad-cfi.h"

#include "worker/arch/x86-64/path.h"

#define EMPTY_FDE_SCAN_BYTES 512
#define HANDLER_SEARCH_MAX_INSTRUCTIONS 128

static bool moves_stack_pointer(const struct elf_file *file, uint64_t start, uint64_t end)
{
    struct path path = path_start(start);
    struct instruction instruction;
    for (uint64_t here = start; here < end && instruction_decode(file, here, &instruction);
         here = instruction.next) {
        path_apply(&path, &instruction);
        if (!value_is_same(path.registers[REGISTER_SP], value_of_register(REGISTER_SP)))
            return true;
    }
    return false;
}

bool bad_cfi_is_empty_fde(const struct cfi_row *code)
{
    const Profd__Rule *rule = code->rule;
    uint64_t start = code->function_start;
    return code->row_start <= start && code->row_end >= code->function_end &&
           rule->kind == PROFD__RULE__KIND__CALL && rule->n_recoveries == 2 &&
           rule->recoveries[0]->source == REGISTER_SP &&
           rule->recoveries[0]->offset == WORD_BYTES &&
           moves_stack_pointer(code->file, start,
                               MIN(code->function_end, start + EMPTY_FDE_SCAN_BYTES));
}

/* It saves the two registers that take the exception to the handler, which no other one needs. */
bool bad_cfi_may_enter_handler(const struct cfi_row *code)
{
    uint32_t saved = 0;
    for (size_t i = 0; i < code->rule->n_recoveries; i++)
        saved |= REGISTER_BIT(code->rule->recoveries[i]->target);
    return code->rule->kind == PROFD__RULE__KIND__CALL && saved & REGISTER_BIT(REGISTER_AX) &&
           saved & REGISTER_BIT(REGISTER_DX) && !(saved & REGISTER_BIT(REGISTER_CX));
}

/* mov %rcx,%rsp or jmp *%rcx */
static bool jumps_to_handler(const struct instruction *instruction)
{
    if (instruction->is_memory)
        return false;
    if (instruction->opcode == 0x89)
        return instruction->reg == REGISTER_CX && instruction->rm == REGISTER_SP;
    return instruction_flow(instruction) == FLOW_JUMP_INDIRECT && instruction->rm == REGISTER_CX;
}

bool bad_cfi_enters_handler(const struct cfi_row *code, uint64_t address)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    uint64_t pending[HANDLER_SEARCH_MAX_INSTRUCTIONS + 2] = {address};
    for (size_t count = 1; count > 0;) {
        uint64_t here = pending[--count];
        if (!g_hash_table_add(visited, GSIZE_TO_POINTER(here)))
            continue;
        struct instruction instruction;
        if (here < code->function_start || here >= code->function_end ||
            g_hash_table_size(visited) > HANDLER_SEARCH_MAX_INSTRUCTIONS ||
            !instruction_decode(code->file, here, &instruction))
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
