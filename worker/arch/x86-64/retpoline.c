#include "worker/arch/x86-64/retpoline.h"

#include <string.h>

#define OPCODE_CALL 0xe8
#define CALL_BYTES 5
/* From the call to the callee's return. */
#define RETPOLINE_MAX_BYTES 32
#define SPECULATION_TRAP "\xf3\x90\x0f\xae\xe8" /* pause; lfence */

/* Also sets *last to the address of the callee's return and, for a jump, *target. */
static enum flow read_callee(const struct elf_file *file, const struct instruction *call,
                             uint64_t *last, struct value *target)
{
    struct instruction first;
    struct instruction second;
    if (call->opcode != OPCODE_CALL ||
        !instruction_decode(file, call->next + call->immediate, &first) ||
        instruction_flow(&first) != FLOW_NEXT || !instruction_decode(file, first.next, &second) ||
        instruction_flow(&second) != FLOW_RETURN)
        return FLOW_CALL;
    *last = first.next;
    struct value slot = value_of_register(REGISTER_SP);
    struct path path = path_start(0);
    path_apply(&path, &first);
    if (value_is_same(path.registers[REGISTER_SP], value_plus(slot, WORD_BYTES)))
        return FLOW_RETURN;
    if (!path_find_slot(&path, slot))
        return FLOW_CALL;
    *target = path_load(&path, slot);
    return FLOW_JUMP_INDIRECT;
}

enum flow retpoline_flow(const struct elf_file *file, const struct instruction *instruction)
{
    uint64_t last;
    struct value target;
    enum flow flow = instruction_flow(instruction);
    return flow == FLOW_CALL ? read_callee(file, instruction, &last, &target) : flow;
}

bool retpoline_find(const struct elf_file *file, uint64_t address, struct retpoline *retpoline)
{
    for (unsigned back = 0; back <= RETPOLINE_MAX_BYTES; back++) {
        uint8_t opcode;
        struct instruction call;
        uint64_t last = 0;
        if (!elf_file_read(file, address - back, &opcode, 1) || opcode != OPCODE_CALL ||
            !instruction_decode(file, address - back, &call))
            continue;
        struct value target = {0};
        enum flow flow = read_callee(file, &call, &last, &target);
        bool has_pushed = address == call.next + call.immediate ||
                          (address == last && flow == FLOW_JUMP_INDIRECT);
        *retpoline = (struct retpoline){address - back, has_pushed ? WORD_BYTES : 0, target};
        if (flow != FLOW_CALL && (back == 0 || has_pushed || address == last))
            return true;
    }
    return false;
}

bool retpoline_is_in(const struct elf_file *file, uint64_t start, uint64_t end)
{
    size_t size;
    const uint8_t *code = elf_file_bytes(file, start, &size);
    const uint8_t *trap =
        code ? memmem(code, MIN(size, end - start), SPECULATION_TRAP, strlen(SPECULATION_TRAP))
             : NULL;
    struct retpoline retpoline;
    return trap && retpoline_find(file, start + (trap - code) - CALL_BYTES, &retpoline);
}
