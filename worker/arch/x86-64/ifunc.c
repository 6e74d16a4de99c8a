/* Reads an x86-64 ifunc resolver, to find the functions that it chooses among. */
#include "worker/arch/arch.h"
#include "worker/arch/x86-64/instruction.h"

/* The resolvers of glibc have up to 400 bytes. */
#define RESOLVER_MAX_BYTES 2048

#define OPCODE_STORE 0x89
#define OPCODE_LEA 0x8d
#define OPCODE_MOVE_CONSTANT 0xb8 /* plus the register's number */

static bool takes_address(const struct elf_file *file, const struct instruction *instruction,
                          uint64_t *address)
{
    if (instruction->opcode == OPCODE_LEA && instruction->rm == OPERAND_RIP) {
        *address = instruction->next + instruction->displacement;
        return true;
    }
    *address = instruction->immediate;
    return file->header.e_type == ET_EXEC && (instruction->opcode & ~7u) == OPCODE_MOVE_CONSTANT;
}

/* Whether the instruction may pass a loaded address on, or store it. Such an address may be a
 * callback, and not the resolver's result. */
static bool may_escape(const struct instruction *instruction, uint64_t start, uint64_t size)
{
    enum flow flow = instruction_flow(instruction);
    if (flow == FLOW_JUMP)
        return instruction->next + instruction->immediate - start >= size;
    return flow == FLOW_CALL || flow == FLOW_JUMP_INDIRECT ||
           (instruction->opcode == OPCODE_STORE && instruction->is_memory);
}

GArray *arch_ifunc_list_targets(const struct elf_file *file, uint64_t start, uint64_t size)
{
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    guint returned_count = 0; /* how many of `targets` are followed by a return or a local jump */
    struct instruction instruction;
    for (uint64_t at = start;
         file->header.e_machine == EM_X86_64 && at - start < MIN(size, RESOLVER_MAX_BYTES) &&
         instruction_decode(file, at, &instruction);
         at = instruction.next) {
        uint64_t address;
        enum flow flow = instruction_flow(&instruction);
        if (takes_address(file, &instruction, &address))
            g_array_append_val(targets, address);
        else if (may_escape(&instruction, start, size))
            g_array_set_size(targets, returned_count);
        else if (flow == FLOW_RETURN || flow == FLOW_JUMP)
            returned_count = targets->len;
    }
    return g_array_set_size(targets, returned_count);
}
