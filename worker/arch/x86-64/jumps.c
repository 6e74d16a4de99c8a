#include "worker/arch/arch.h"
#include "worker/arch/x86-64/instruction.h"

GArray *arch_list_jumps_out(const struct elf_file *file, uint64_t start, uint64_t size)
{
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct instruction instruction;
    for (uint64_t at = start; at - start < size && instruction_decode(file, at, &instruction);
         at = instruction.next) {
        enum flow flow = instruction_flow(&instruction);
        uint64_t target = instruction.next + instruction.immediate;
        if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && target - start >= size)
            g_array_append_val(targets, target);
    }
    return targets;
}
