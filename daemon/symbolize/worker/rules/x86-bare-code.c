#include "daemon/symbolize/worker/rules/x86-bare-code.h"

#include <string.h>

#include "daemon/symbolize/worker/rules/x86-instruction.h"
#include "daemon/symbolize/worker/rules/x86-walk.h"

#define ENTRY_STUB_MAX_BYTES 128
#define PROLOGUE_MAX_BYTES 32
#define CALL_MAX_BYTES 8
#define OPCODE_SYSCALL (OPCODE_ESCAPED + 0x05)

#define HAS_CODE(file, address, literal) has_code(file, address, literal, sizeof(literal) - 1)

static bool has_code(const struct elf_file *file, uint64_t address, const char *code, size_t size)
{
    size_t available;
    const uint8_t *bytes = elf_file_bytes(file, address, &available);
    return bytes && available >= size && memcmp(bytes, code, size) == 0;
}

/* The stub is the straight run of code at the entry point. Older linkers give every library an
 * entry point, at whatever function comes first; unlike a stub, that one returns. */
static bool is_in_entry_stub(struct elf_file *file, uint64_t address)
{
    uint64_t entry = file->header.e_entry;
    struct rule_draft unused;
    if (!entry || address - entry >= ENTRY_STUB_MAX_BYTES ||
        (file->header.e_type != ET_EXEC && walk_to_return(file, entry, false, &unused)))
        return false;

    struct instruction instruction;
    uint64_t start;
    uint64_t end;
    for (uint64_t here = entry; instruction_decode(file, here, &instruction) &&
                                !elf_file_function_bounds(file, here, &start, &end);
         here = instruction.next) {
        if (address < instruction.next)
            return true;
        enum flow flow = instruction_flow(&instruction);
        uint64_t callee = instruction.next + instruction.immediate;
        bool is_past_callee =
            instruction.opcode == 0xe8 && callee >= instruction.next && callee <= address;
        if (flow > FLOW_BRANCH || is_past_callee || instruction.opcode == OPCODE_SYSCALL)
            return false;
    }
    return false;
}

/* glibc ends the CFI of clone and clone3 early, since two threads run the few instructions from the
 * system call to the test of its result. */
static bool is_in_clone_tail(const struct elf_file *file, uint64_t address)
{
    const unsigned load_bytes = 5;
    const unsigned tail_bytes = 10;
    for (unsigned back = load_bytes; back < load_bytes + tail_bytes; back++)
        if (HAS_CODE(file, address - back, "\xb8\x38\x00\x00\x00\x0f\x05") ||
            HAS_CODE(file, address - back, "\xb8\xb3\x01\x00\x00\x0f\x05"))
            return true;
    return false;
}

static bool follows_call(const struct elf_file *file, uint64_t address)
{
    struct instruction instruction;
    for (unsigned size = 2; size <= CALL_MAX_BYTES; size++)
        if (instruction_decode(file, address - size, &instruction) && instruction.next == address &&
            instruction_flow(&instruction) == FLOW_CALL)
            return true;
    return false;
}

/* The kernel's ucontext lies at the stack pointer, with its registers from byte 40 on. */
static void draft_signal_frame(struct rule_draft *draft)
{
    static const uint8_t order[REGISTER_COUNT] = {
        8,           9,           10,          11,          12,          13,
        14,          15,          REGISTER_DI, REGISTER_SI, REGISTER_FP, REGISTER_BX,
        REGISTER_DX, REGISTER_AX, REGISTER_CX, REGISTER_SP, REGISTER_IP};
    rule_draft_init(draft, PROFD__RULE__KIND__SIGNAL);
    rule_draft_add(draft, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, REGISTER_SP, 40);
    for (int i = 0; i < REGISTER_COUNT; i++)
        rule_draft_add(draft, order[i], PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, 8 * i);
}

static bool is_sigreturn(const struct elf_file *file, uint64_t address)
{
    return HAS_CODE(file, address, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05");
}

/* musl's clone calls a thread's function by: xor %ebp,%ebp; pop %rdi; call *%r9. */
static bool follows_thread_start(const struct elf_file *file, uint64_t address)
{
    return HAS_CODE(file, address - 6, "\x31\xed\x5f\x41\xff\xd1");
}

static void draft_returned_to(const struct elf_file *file, uint64_t address,
                              struct rule_draft *draft)
{
    if (is_sigreturn(file, address))
        draft_signal_frame(draft);
    else if (follows_thread_start(file, address))
        rule_draft_init(draft, PROFD__RULE__KIND__ROOT);
    else if (!follows_call(file, address))
        rule_draft_init(draft, PROFD__RULE__KIND__STOP);
    else if (!walk_to_return(file, address, true, draft))
        rule_draft_init(draft, PROFD__RULE__KIND__FRAME_POINTER);
}

static void draft_interrupted(const struct elf_file *file, uint64_t address,
                              struct rule_draft *draft)
{
    if (is_in_clone_tail(file, address)) {
        rule_draft_init_call(draft, REGISTER_SP, 8);
        draft->rule.kind = PROFD__RULE__KIND__CLONE;
    } else if (is_sigreturn(file, address) || is_sigreturn(file, address - 7) ||
               is_sigreturn(file, address - 9)) {
        draft_signal_frame(draft);
    } else if (!walk_to_return(file, address, false, draft)) {
        rule_draft_init(draft, PROFD__RULE__KIND__FRAME_POINTER);
    }
}

bool bare_code_begins_with_push(const struct elf_file *file, uint64_t start, uint64_t end)
{
    struct instruction instruction;
    for (uint64_t here = start; here < end && here - start < PROLOGUE_MAX_BYTES;
         here = instruction.next) {
        if (!instruction_decode(file, here, &instruction) ||
            instruction_flow(&instruction) != FLOW_ON)
            return false;
        if (instruction.opcode >= 0x50 && instruction.opcode <= 0x57)
            return true;
    }
    return false;
}

/* Nothing says whether `address` starts an instruction or ends a call, so both get a rule. */
void bare_code_add_rule(struct elf_file *file, uint64_t address, struct rule_reply *reply)
{
    struct rule_draft draft;
    if (is_in_entry_stub(file, address)) {
        rule_draft_init(&draft, PROFD__RULE__KIND__ROOT);
    } else {
        draft_returned_to(file, address + 1, &draft);
        uint32_t after_call = rule_reply_intern(reply, &draft) + 1;
        draft_interrupted(file, address, &draft);
        draft.rule.after_call = after_call;
    }
    rule_reply_add_addresses(reply, address, address + 1, &draft);
}
