#include "worker/rules/x86-bare-code.h"

#include <string.h>

#include "worker/rules/x86-prologue.h"
#include "worker/rules/x86-walk.h"

#define ENTRY_STUB_MAX_BYTES 128
#define MUSL_CLONE_TEST_BYTES 4
#define MUSL_CLONE_THREAD_BYTES 15
#define BRANCH_TARGET_MARK "\xf3\x0f\x1e\xfa" /* endbr64 */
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
static bool is_in_entry_stub(struct survey *survey, uint64_t address)
{
    struct elf_file *file = survey_file(survey);
    uint64_t entry = file->header.e_entry;
    struct rule_draft unused;
    if (!entry || address - entry >= ENTRY_STUB_MAX_BYTES ||
        (file->header.e_type != ET_EXEC && walk_to_return(survey, entry, false, &unused)))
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

static bool find_call_before(const struct elf_file *file, uint64_t address,
                             struct instruction *call)
{
    /* The commonest first: the end of its offset may look like a shorter call. */
    static const uint8_t sizes[] = {5, 6, 2, 3, 4, 7, 8};
    for (size_t i = 0; i < sizeof sizes; i++)
        if (instruction_decode(file, address - sizes[i], call) && call->next == address &&
            instruction_flow(call) == FLOW_CALL)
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

/* How far `address` is past the system call of musl's clone, or -1. What follows that call is
 * test %eax,%eax; jnz; and for the new thread, xor %ebp,%ebp; pop %rdi; call *%r9; and its exit. */
static int place_in_musl_clone(const struct elf_file *file, uint64_t address)
{
    for (int place = 0; place < MUSL_CLONE_TEST_BYTES + MUSL_CLONE_THREAD_BYTES; place++)
        if (HAS_CODE(file, address - place - 2, "\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1"))
            return place;
    return -1;
}

void bare_code_draft_frame(struct survey *survey, uint64_t address, const struct instruction *call,
                           struct rule_draft *draft)
{
    bool goes_on = !call || survey_call_returns(survey, call);
    if ((goes_on && walk_to_return(survey, address, call != NULL, draft)) ||
        prologue_draft_frame(survey, address, call != NULL, draft))
        return;
    /* In a function that keeps no frame pointer, the register leads past its caller. */
    bool has_pointer = prologue_sets_frame_pointer(survey, address, call != NULL);
    rule_draft_init(draft,
                    has_pointer ? PROFD__RULE__KIND__FRAME_POINTER : PROFD__RULE__KIND__STOP);
}

static void draft_returned_to(struct survey *survey, uint64_t address, struct rule_draft *draft)
{
    const struct elf_file *file = survey_file(survey);
    struct instruction call;
    if (is_sigreturn(file, address)) {
        draft_signal_frame(draft);
        draft->rule.is_trampoline = true;
    } else if (place_in_musl_clone(file, address) >= MUSL_CLONE_TEST_BYTES) {
        rule_draft_init(draft, PROFD__RULE__KIND__ROOT);
    } else if (find_call_before(file, address, &call)) {
        bare_code_draft_frame(survey, address, &call, draft);
    } else {
        rule_draft_init(draft, PROFD__RULE__KIND__STOP);
    }
}

static void draft_interrupted(struct survey *survey, uint64_t address, struct rule_draft *draft)
{
    const struct elf_file *file = survey_file(survey);
    int place = place_in_musl_clone(file, address);
    if (place >= MUSL_CLONE_TEST_BYTES) {
        rule_draft_init(draft, PROFD__RULE__KIND__ROOT);
    } else if (place >= 0 || is_in_clone_tail(file, address)) {
        rule_draft_init_call(draft, REGISTER_SP, 8);
        draft->rule.kind = PROFD__RULE__KIND__CLONE;
    } else if (is_sigreturn(file, address) || is_sigreturn(file, address - 7) ||
               is_sigreturn(file, address - 9)) {
        draft_signal_frame(draft);
    } else {
        bare_code_draft_frame(survey, address, NULL, draft);
    }
}

bool bare_code_starts_context(const struct elf_file *file, uint64_t address)
{
    /* mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
    address += HAS_CODE(file, address, BRANCH_TARGET_MARK) ? strlen(BRANCH_TARGET_MARK) : 0;
    return HAS_CODE(file, address, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

/* Nothing says whether `address` starts an instruction or ends a call, so both get a rule. */
void bare_code_add_rule(struct survey *survey, uint64_t address, struct rule_reply *reply)
{
    struct rule_draft draft;
    if (is_in_entry_stub(survey, address)) {
        rule_draft_init(&draft, PROFD__RULE__KIND__ROOT);
    } else {
        draft_returned_to(survey, address + 1, &draft);
        uint32_t after_call = rule_reply_intern(reply, &draft) + 1;
        draft_interrupted(survey, address, &draft);
        draft.rule.after_call = after_call;
    }
    rule_reply_add_addresses(reply, address, address + 1, &draft);
}
