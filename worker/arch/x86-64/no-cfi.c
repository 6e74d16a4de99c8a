#include "worker/arch/x86-64/no-cfi.h"

#include <string.h>

#include "worker/arch/x86-64/call-rule.h"
#include "worker/arch/x86-64/prologue.h"
#include "worker/arch/x86-64/retpoline.h"
#include "worker/arch/x86-64/walk.h"

#define ENTRY_STUB_MAX_BYTES 128
#define MUSL_CLONE_TEST_BYTES 4
#define MUSL_CLONE_THREAD_BYTES 15
#define BRANCH_TARGET_MARK "\xf3\x0f\x1e\xfa" /* endbr64 */
#define DEAD_END_MAX_INSTRUCTIONS 16
#define OPCODE_HALT 0xf4
#define OPCODE_UNDEFINED (OPCODE_ESCAPED + 0x0b) /* ud2 */
#define OPCODE_SYSCALL (OPCODE_ESCAPED + 0x05)

#define HAS_CODE(file, address, literal) has_code(file, address, literal, sizeof(literal) - 1)

static bool has_code(const struct elf_file *file, uint64_t address, const char *code, size_t size)
{
    size_t available;
    const uint8_t *bytes = elf_file_bytes(file, address, &available);
    return bytes && available >= size && memcmp(bytes, code, size) == 0;
}

/* The entry stub is the straight-line code at the entry point. Older linkers give every library an
 * entry point, at whichever function comes first. So outside ET_EXEC files, code that returns is
 * not taken for a stub: a real stub never returns. */
static bool is_in_entry_stub(struct function_finder *finder, uint64_t address)
{
    struct elf_file *file = function_finder_file(finder);
    uint64_t entry = file->header.e_entry;
    struct rule_builder unused;
    if (!entry || address - entry >= ENTRY_STUB_MAX_BYTES ||
        (file->header.e_type != ET_EXEC && walk_to_return(finder, entry, NULL, &unused)))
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

/* glibc leaves a few instructions of clone and clone3 without CFI, from the system call to the test
 * of its result, because both the old and the new thread run them. */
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

/* The kernel's ucontext is at the stack pointer, and its saved registers start at byte 40. */
static void build_signal_frame(struct rule_builder *builder)
{
    static const uint8_t order[REGISTER_COUNT] = {
        8,           9,           10,          11,          12,          13,
        14,          15,          REGISTER_DI, REGISTER_SI, REGISTER_FP, REGISTER_BX,
        REGISTER_DX, REGISTER_AX, REGISTER_CX, REGISTER_SP, REGISTER_IP};
    rule_builder_init(builder, PROFD__RULE__KIND__SIGNAL);
    rule_builder_add(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, REGISTER_SP, 40);
    for (int i = 0; i < REGISTER_COUNT; i++)
        rule_builder_add(builder, order[i], PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, 8 * i);
}

static bool is_sigreturn(const struct elf_file *file, uint64_t address)
{
    return HAS_CODE(file, address, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05");
}

/* Returns how far `address` is past the system call in musl's clone, or -1. The system call is
 * followed by test %eax,%eax and jnz. Then the new thread runs xor %ebp,%ebp, pop %rdi and call
 * *%r9, and exits. */
static int offset_in_musl_clone(const struct elf_file *file, uint64_t address)
{
    for (int offset = 0; offset < MUSL_CLONE_TEST_BYTES + MUSL_CLONE_THREAD_BYTES; offset++)
        if (HAS_CODE(file, address - offset - 2,
                     "\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1"))
            return offset;
    return -1;
}

void no_cfi_build_rule(struct function_finder *finder, uint64_t address,
                       const struct instruction *call, struct rule_builder *builder)
{
    bool continues = !call || function_finder_call_returns(finder, call);
    if ((continues && walk_to_return(finder, address, call, builder)) ||
        prologue_build_rule(finder, address, call != NULL, builder))
        return;
    /* If the function has not set up a frame pointer, following rbp would skip its caller. */
    bool has_pointer = prologue_sets_frame_pointer(finder, address, call != NULL);
    rule_builder_init(builder,
                      has_pointer ? PROFD__RULE__KIND__FRAME_POINTER : PROFD__RULE__KIND__STOP);
}

/* Whether the code at `address` runs straight into a call that never returns, or into a trap. */
static bool is_dead_end(struct function_finder *finder, uint64_t address)
{
    struct instruction instruction;
    for (unsigned i = 0; i < DEAD_END_MAX_INSTRUCTIONS &&
                         instruction_decode(function_finder_file(finder), address, &instruction);
         i++, address = instruction.next) {
        enum flow flow = instruction_flow(&instruction);
        if (flow == FLOW_CALL && !function_finder_call_returns(finder, &instruction))
            return true;
        if (flow > FLOW_CALL)
            return instruction.opcode == OPCODE_HALT || instruction.opcode == OPCODE_UNDEFINED;
    }
    return false;
}

static void build_after_call(struct function_finder *finder, uint64_t address,
                             struct rule_builder *builder)
{
    const struct elf_file *file = function_finder_file(finder);
    struct instruction call;
    if (is_sigreturn(file, address)) {
        build_signal_frame(builder);
        builder->rule.is_trampoline = true;
    } else if (offset_in_musl_clone(file, address) >= MUSL_CLONE_TEST_BYTES) {
        rule_builder_init(builder, PROFD__RULE__KIND__ROOT);
    } else if (instruction_find_call((struct code_source){.file = file}, address, &call)) {
        no_cfi_build_rule(finder, address, &call, builder);
    } else if (is_dead_end(finder, address)) {
        /* No call pushed this address, and the code there has no caller to return to. That is how
         * Boost.Context and its like begin a fiber's stack. */
        rule_builder_init(builder, PROFD__RULE__KIND__ROOT);
        builder->rule.is_trampoline = true;
    } else {
        rule_builder_init(builder, PROFD__RULE__KIND__STOP);
    }
}

/* A retpoline's jump may be a call, a tail call or a computed goto. Only its target tells which. */
static bool build_jump(struct function_finder *finder, uint64_t address,
                       struct rule_builder *builder)
{
    struct retpoline retpoline;
    if (!retpoline_find(function_finder_file(finder), address, &retpoline) ||
        retpoline.target.kind != VALUE_SUM)
        return false;
    uint64_t start;
    uint64_t end;
    bool is_thunk =
        function_finder_bounds(finder, retpoline.call, &start, &end) && start == retpoline.call;
    rule_builder_init(builder, is_thunk ? PROFD__RULE__KIND__THUNK : PROFD__RULE__KIND__JUMP);
    rule_builder_add(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, REGISTER_SP,
                     retpoline.pushed_bytes);
    rule_builder_add(builder, REGISTER_IP, PROFD__RECOVERY__METHOD__COMPUTED, retpoline.target.base,
                     retpoline.target.offset);
    return true;
}

static void build_interrupted(struct function_finder *finder, uint64_t address,
                              struct rule_builder *builder)
{
    const struct elf_file *file = function_finder_file(finder);
    int offset = offset_in_musl_clone(file, address);
    if (offset >= MUSL_CLONE_TEST_BYTES) {
        rule_builder_init(builder, PROFD__RULE__KIND__ROOT);
    } else if (offset >= 0 || is_in_clone_tail(file, address)) {
        rule_builder_init_call(builder, REGISTER_SP, 8);
        builder->rule.kind = PROFD__RULE__KIND__CLONE;
    } else if (is_sigreturn(file, address) || is_sigreturn(file, address - 7) ||
               is_sigreturn(file, address - 9)) {
        build_signal_frame(builder);
    } else if (!build_jump(finder, address, builder)) {
        no_cfi_build_rule(finder, address, NULL, builder);
    }
}

static bool is_start_context(const struct elf_file *file, uint64_t address)
{
    /* mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
    address += HAS_CODE(file, address, BRANCH_TARGET_MARK) ? strlen(BRANCH_TARGET_MARK) : 0;
    return HAS_CODE(file, address, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

/* A coroutine's first function returns to the very first byte of glibc's __start_context. That is a
 * root, although its CFI claims that it has a caller. */
bool arch_add_context_rules(struct elf_file *file, uint64_t address, struct rule_reply *reply)
{
    uint64_t start;
    uint64_t end;
    if (!elf_file_function_bounds(file, address + 1, &start, &end) ||
        !is_start_context(file, start))
        return false;
    struct rule_builder builder;
    rule_builder_init(&builder, PROFD__RULE__KIND__ROOT);
    if (address < start) {
        builder.rule.is_trampoline = builder.rule.is_trusted = true;
        uint32_t after_call = rule_reply_intern(reply, &builder) + 1;
        rule_builder_init(&builder, PROFD__RULE__KIND__STOP);
        builder.rule.after_call = after_call;
    }
    rule_reply_add_addresses(reply, address, address < start ? start : end, &builder);
    return true;
}

static struct rule_builder *choose(struct rule_builder *derived, struct rule_builder *fallback)
{
    bool is_weak = derived->rule.kind == PROFD__RULE__KIND__STOP ||
                   derived->rule.kind == PROFD__RULE__KIND__FRAME_POINTER;
    return is_weak && fallback ? fallback : derived;
}

/* The lookup may be for code interrupted at `address`, or for a caller whose call instruction ends
 * there and returns to `address` + 1. Each case gets a rule. */
void no_cfi_add_rule(struct function_finder *finder, uint64_t address,
                     struct rule_builder *fallback, struct rule_reply *reply)
{
    struct rule_builder builder;
    build_after_call(finder, address + 1, &builder);
    uint32_t after_call = rule_reply_intern(reply, choose(&builder, fallback)) + 1;
    build_interrupted(finder, address, &builder);
    struct rule_builder *interrupted = choose(&builder, fallback);
    interrupted->rule.after_call = after_call;
    rule_reply_add_addresses(reply, address, address + 1, interrupted);
}

void arch_add_no_cfi_rule(struct function_finder *finder, uint64_t address,
                          struct rule_reply *reply)
{
    struct rule_builder root;
    rule_builder_init(&root, PROFD__RULE__KIND__ROOT);
    if (is_in_entry_stub(finder, address))
        rule_reply_add_addresses(reply, address, address + 1, &root);
    else
        no_cfi_add_rule(finder, address, NULL, reply);
}
