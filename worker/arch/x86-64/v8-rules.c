/*
 * Rules for V8's code. V8 always builds a frame before it makes a call, so only an interrupted
 * instruction needs a look at the code: the next thing that it does shows whether it has a frame.
 */
#include "common/runtime-id.h"
#include "worker/arch/x86-64/call-rule.h"
#include "worker/arch/x86-64/code-place.h"

#define BASELINE_START_MAX_BYTES 32
#define PADDING 0xcc

struct v8_search {
    struct rule_builder *builder;
    /* A jump through a register is a tail call or a switch statement, so it is the last resort. */
    bool accepts_jumps;
    /* A JavaScript function has a frame at a switch statement. Other code may have none. */
    bool accepts_switches;
};

static enum path_verdict found_if(bool is_found)
{
    return is_found ? PATH_FOUND : PATH_DEAD_END;
}

/* A switch statement's table is indexed, which leaves the operand with no base. */
static bool is_switch(const struct instruction *instruction)
{
    return instruction_flow(instruction) == FLOW_JUMP_INDIRECT && instruction->rm == OPERAND_OTHER;
}

static enum path_verdict inspect(void *context, struct path *path,
                                 const struct instruction *instruction)
{
    const struct v8_search *search = context;
    enum flow flow = instruction_flow(instruction);
    path_rebase_stack(path);
    if (flow == FLOW_CALL || instruction->opcode == OPCODE_LEAVE ||
        is_register_move(instruction, REGISTER_SP, REGISTER_FP) ||
        (is_switch(instruction) && search->accepts_switches)) {
        rule_builder_init(search->builder, PROFD__RULE__KIND__FRAME_POINTER);
        return PATH_FOUND;
    }
    if (is_register_move(instruction, REGISTER_FP, REGISTER_SP))
        return found_if(path_build_loose_return(path, WORD_BYTES, search->builder));
    if (is_stack_operation(instruction, OPCODE_POP, REGISTER_FP)) {
        path_apply(path, instruction);
        return found_if(path_build_loose_return(path, 0, search->builder));
    }
    if (flow == FLOW_RETURN || instruction->opcode == OPCODE_RETURN_AND_POP ||
        (flow == FLOW_JUMP_INDIRECT && search->accepts_jumps && !is_switch(instruction)))
        return found_if(path_build_loose_return(path, 0, search->builder));
    return PATH_GOES_ON;
}

static bool build_rule(struct code_source code, uint64_t address, bool is_function,
                       struct rule_builder *builder)
{
    for (int pass = 0; pass < 2; pass++) {
        struct v8_search search = {builder, pass > 0, is_function};
        struct path path = path_start(address);
        if (path_search_run(&(struct path_search){code, inspect, &search, true}, &path))
            return true;
    }
    return false;
}

/* Baseline code starts with a call of the builtin that builds its frame. */
static bool is_before_first_call(struct code_place place)
{
    struct instruction instruction;
    uint64_t here = place.start;
    while (here < place.address && here - place.start < BASELINE_START_MAX_BYTES &&
           instruction_read(code_of(place), here, &instruction) &&
           instruction_flow(&instruction) == FLOW_NEXT &&
           !is_stack_operation(&instruction, OPCODE_PUSH, REGISTER_FP))
        here = instruction.next;
    return here == place.address;
}

bool arch_build_v8_rule(struct code_place place, struct rule_builder *builder)
{
    if (place.start && is_before_first_call(place)) {
        rule_builder_init_call(builder, REGISTER_SP, WORD_BYTES);
        return true;
    }
    /* The code may end in a jump to a builtin. */
    return build_rule((struct code_source){NULL, place.memory, 0, UINT64_MAX}, place.address,
                      place.start > 0, builder);
}

/* The interpreter calls a function's first bytecode with mov (%r15,%r10,8),%rcx and call *%rcx. A
 * frame that a deoptimization has made returns to the start of a builtin, which follows padding. */
static bool is_interpreter_call(const struct elf_file *file, uint64_t return_address)
{
    static const uint8_t call[] = {0x4b, 0x8b, 0x0c, 0xd7, 0xff, 0xd1};
    uint8_t code[sizeof call];
    return elf_file_read(file, return_address - sizeof code, code, sizeof code) &&
           (memcmp(code, call, sizeof code) == 0 || code[sizeof code - 1] == PADDING);
}

static void set_role(struct rule_builder *builder, Profd__Rule__V8Role role)
{
    builder->rule.runtime = RUNTIME_JIT;
    builder->rule.runtime_role = role;
}

void arch_add_v8_builtin_rule(const struct elf_file *file, uint64_t address,
                              struct rule_reply *reply)
{
    struct rule_builder builder;
    rule_builder_init(&builder, PROFD__RULE__KIND__FRAME_POINTER);
    set_role(&builder, is_interpreter_call(file, address + 1) ? PROFD__RULE__V8_ROLE__INTERPRETER
                                                              : PROFD__RULE__V8_ROLE__BUILTIN);
    uint32_t after_call = rule_reply_intern(reply, &builder) + 1;

    if (!build_rule((struct code_source){.file = file}, address, false, &builder))
        rule_builder_init(&builder, PROFD__RULE__KIND__FRAME_POINTER);
    set_role(&builder, PROFD__RULE__V8_ROLE__BUILTIN);
    builder.rule.after_call = after_call;
    rule_reply_add_addresses(reply, address, address + 1, &builder);
}
