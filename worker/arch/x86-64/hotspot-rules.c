/*
 * Rules for HotSpot's code. A compiled method uses rbp like any other register, so what rbp holds
 * may be an older frame of the interpreter's. Following it would then skip callers without a sign.
 */
#include <dwarf.h>

#include "worker/arch/x86-64/call-rule.h"
#include "worker/arch/x86-64/code-place.h"

/* The interpreter's frame holds its caller's stack pointer here. Until then, r13 does. */
#define SENDER_SP_OFFSET (-8)
#define CODELET_MAX_BYTES (64u << 10)

#define ENTER "\x55\x48\x8b\xec" /* push %rbp; mov %rsp,%rbp */
/* How the interpreter begins a frame, with the return address in rax: push %rax, ENTER and
 * push %r13. */
#define FRAME_START "\x50" ENTER "\x41\x55"
/* How the instructions start that load a constant of 8 bytes, and their length. */
#define LOAD_RBX "\x48\xbb"
#define LOAD_R10 "\x49\xba"
#define LOAD_BYTES 10

static bool has_code(struct process_memory *memory, uint64_t address, const char *code)
{
    char found[sizeof FRAME_START];
    return process_memory_try(memory, address, found, strlen(code)) &&
           memcmp(found, code, strlen(code)) == 0;
}

static struct value word_at(unsigned base, int32_t offset)
{
    return (struct value){.kind = VALUE_LOADED, .base = base, .offset = offset};
}

/* Like path_load(), but any register may point into the stack. */
static struct value load(struct path *path, struct value address)
{
    return address.kind == VALUE_SUM && !value_is_on_stack(address)
               ? word_at(address.base, address.offset)
               : path_load(path, address);
}

static bool build_exit(const struct path *path, struct value cfa, struct value ip,
                       struct rule_builder *builder)
{
    path_build_rule(path, cfa, ip, builder);
    return value_is_recoverable(cfa) && value_is_recoverable(ip);
}

/* Java code saves no register for its caller but rbp. */
static bool build_rule(struct value cfa, struct value ip, struct value fp,
                       struct rule_builder *builder)
{
    struct path path = {0};
    path.registers[REGISTER_FP] = fp;
    return build_exit(&path, cfa, ip, builder);
}

/* The code that searches a string keeps the frame's stack pointer on the stack, at `sp`. */
static bool build_frame_from_slot(struct value sp, uint32_t frame_bytes,
                                  struct rule_builder *builder)
{
    const uint32_t opcodes[] = {DW_OP_breg0 + sp.base, DW_OP_deref, DW_OP_consts, DW_OP_plus};
    const int64_t operands[] = {sp.offset, WORD_BYTES, (int64_t)sp.addend + frame_bytes, 0};
    build_rule(value_of_register(REGISTER_SP), word_at(REGISTER_CFA, -WORD_BYTES),
               word_at(REGISTER_CFA, -2 * WORD_BYTES), builder);
    Profd__Recovery *cfa = builder->recoveries;
    cfa->opcodes = memcpy(builder->opcodes, opcodes, sizeof opcodes);
    cfa->operands = memcpy(builder->operands, operands, sizeof operands);
    builder->operation_count = cfa->n_opcodes = cfa->n_operands = G_N_ELEMENTS(opcodes);
    return sp.base != BASE_REALIGNED;
}

static bool build_frame(struct path *path, uint32_t frame_bytes, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    if (sp.kind == VALUE_LOADED)
        return build_frame_from_slot(sp, frame_bytes, builder);
    struct value cfa = value_plus(sp, frame_bytes);
    return build_rule(cfa, load(path, value_plus(cfa, -WORD_BYTES)),
                      load(path, value_plus(cfa, -2 * (int64_t)WORD_BYTES)), builder);
}

void arch_build_hotspot_frame_rule(uint32_t frame_bytes, struct rule_builder *builder)
{
    struct path path = path_start(0);
    if (frame_bytes)
        build_frame(&path, frame_bytes, builder);
    else
        rule_builder_init_call(builder, REGISTER_SP, WORD_BYTES);
}

struct exit_search {
    struct rule_builder *builder;
    struct code_place place;
    struct hotspot_frame frame; /* a stub has only `bytes` */
    /* Builds the rule at a jump that leaves a stub. NULL ignores such jumps. */
    bool (*build_jump)(const struct exit_search *search, struct path *path,
                       const struct instruction *jump);
};

/* A stub that looks up an exception's handler overwrites its return address with it. Until then,
 * the slot holds the place that the exception came from. */
static struct value return_address_at(struct path *path, struct value slot)
{
    struct value ip = load(path, slot);
    return ip.kind == VALUE_UNKNOWN && slot.kind == VALUE_SUM && slot.offset >= 0
               ? word_at(slot.base, slot.offset)
               : ip;
}

static bool build_return(struct path *path, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    return build_exit(path, value_plus(sp, WORD_BYTES), return_address_at(path, sp), builder);
}

static unsigned jump_register(const struct instruction *jump)
{
    return instruction_flow(jump) == FLOW_JUMP_INDIRECT && !jump->is_memory ? jump->rm
                                                                            : OPERAND_OTHER;
}

/* A stub passes a call on through memory, through rax, or through a constant in r10. Any other
 * indirect jump is to an exception's handler, and the return address has just been popped. */
static bool build_indirect_jump(const struct exit_search *search, struct path *path,
                                const struct instruction *jump)
{
    unsigned target = jump_register(jump);
    if (target == OPERAND_OTHER || target == REGISTER_AX ||
        (target == REGISTER_R10 &&
         has_code(search->place.memory, path->address - LOAD_BYTES, LOAD_R10)))
        return instruction_flow(jump) == FLOW_JUMP_INDIRECT && build_return(path, search->builder);
    struct value sp = path->registers[REGISTER_SP];
    return build_exit(path, sp, return_address_at(path, value_plus(sp, -WORD_BYTES)),
                      search->builder);
}

static bool build_direct_jump(const struct exit_search *search, struct path *path,
                              const struct instruction *)
{
    return build_return(path, search->builder);
}

/* The interpreter returns through a register. Through rbx it jumps to an exception's handler, with
 * the return address in rdx. Any other jump passes a call on. */
static bool build_interpreter_jump(const struct exit_search *search, struct path *path,
                                   const struct instruction *jump)
{
    unsigned target = jump_register(jump);
    if (target == OPERAND_OTHER)
        return build_return(path, search->builder);
    return build_exit(path, path->registers[REGISTER_SP],
                      path->registers[target == REGISTER_BX ? REGISTER_DX : target],
                      search->builder);
}

static bool leaves_code(struct code_place place, const struct instruction *instruction)
{
    uint64_t target = instruction->next + instruction->immediate;
    enum flow flow = instruction_flow(instruction);
    return flow == FLOW_JUMP_INDIRECT ||
           (flow == FLOW_JUMP && (target < place.start || target >= place.end));
}

/* Code that saves and restores all registers several times would otherwise use up the slots. The
 * word that was popped last may be a return address. */
static void forget_popped_slots(struct path *path)
{
    struct value popped = value_plus(path->registers[REGISTER_SP], -WORD_BYTES);
    for (size_t i = path->slot_count; i-- > 0;)
        if (value_is_comparable(path->slots[i].address, popped) &&
            path->slots[i].address.offset < popped.offset)
            path->slots[i] = path->slots[--path->slot_count];
}

static bool rounds_stack(const struct instruction *instruction)
{
    const unsigned and_constant = 4;
    return (instruction->opcode == 0x81 || instruction->opcode == 0x83) &&
           instruction->group == and_constant && !instruction->is_memory &&
           instruction->rm == REGISTER_SP;
}

static enum path_verdict find_stub_exit(void *context, struct path *path,
                                        const struct instruction *instruction)
{
    const struct exit_search *search = context;
    enum flow flow = instruction_flow(instruction);
    forget_popped_slots(path);
    /* A stub with a recorded size has just its frame when it prepares a call. */
    if (search->frame.bytes && (flow == FLOW_CALL || rounds_stack(instruction)) &&
        build_frame(path, search->frame.bytes, search->builder))
        return PATH_FOUND;
    if (flow == FLOW_RETURN)
        return build_return(path, search->builder) ? PATH_FOUND : PATH_DEAD_END;
    if (leaves_code(search->place, instruction))
        return search->build_jump && search->build_jump(search, path, instruction) ? PATH_FOUND
                                                                                   : PATH_DEAD_END;
    if (flow == FLOW_CALL)
        path_forget_scratch_registers(path);
    /* The stub has saved and restored all registers, rbp among them. */
    if (instruction->opcode == OPCODE_LEAVE && path->registers[REGISTER_FP].kind == VALUE_LOADED)
        path->registers[REGISTER_FP] = value_of_register(REGISTER_FP);
    return PATH_GOES_ON;
}

/* A method has just its frame at a recorded call, at a switch, and in the handlers that follow its
 * own instructions. It has none when it returns, or jumps away to pass an exception on. */
static enum path_verdict find_method_exit(void *context, struct path *path,
                                          const struct instruction *instruction)
{
    const struct exit_search *search = context;
    const struct hotspot_frame *frame = &search->frame;
    enum flow flow = instruction_flow(instruction);
    bool is_found;
    forget_popped_slots(path);
    if (flow == FLOW_JUMP_INDIRECT || !value_is_on_stack(path->registers[REGISTER_SP]) ||
        (flow == FLOW_CALL && frame->is_call_site(frame->context, instruction->next)) ||
        (path->address >= frame->stubs_start && leaves_code(search->place, instruction)))
        is_found = build_frame(path, frame->bytes, search->builder);
    else if (flow == FLOW_RETURN || leaves_code(search->place, instruction))
        is_found = build_return(path, search->builder);
    else
        is_found = false;
    if (flow == FLOW_CALL)
        path_forget_scratch_registers(path);
    return is_found ? PATH_FOUND : PATH_GOES_ON;
}

static bool search_exit(struct exit_search search)
{
    struct path path = path_start(search.place.address);
    if (search.place.is_return_address)
        path_forget_scratch_registers(&path);
    return path_search_run(
        &(struct path_search){code_of(search.place),
                              search.frame.is_call_site ? find_method_exit : find_stub_exit,
                              &search, true},
        &path);
}

static bool follows_call(struct code_place place)
{
    struct instruction call;
    return instruction_find_call(code_of(place), place.address, &call);
}

/* The stub is mov $method,%rbx and a jump. */
bool arch_is_hotspot_call_stub(struct code_place place, const struct hotspot_frame *frame)
{
    return !place.is_return_address && place.address >= frame->stubs_start &&
           (has_code(place.memory, place.address, LOAD_RBX) ||
            (place.address - frame->stubs_start >= LOAD_BYTES &&
             has_code(place.memory, place.address - LOAD_BYTES, LOAD_RBX)));
}

/* The recorded size is the last resort, because some code pushes in the middle of a method. */
bool arch_build_hotspot_method_rule(struct code_place place, const struct hotspot_frame *frame,
                                    struct rule_builder *builder)
{
    if (place.is_return_address && !follows_call(place))
        return false;
    if (!search_exit((struct exit_search){builder, place, *frame, NULL}))
        arch_build_hotspot_frame_rule(frame->bytes, builder);
    return true;
}

bool arch_build_hotspot_stub_rule(struct code_place place, uint32_t frame_bytes,
                                  struct rule_builder *builder)
{
    if (place.is_return_address && !follows_call(place))
        return false;
    bool enters = has_code(place.memory, place.start, ENTER);
    if (enters && place.address < place.start + strlen(ENTER)) {
        arch_build_hotspot_frame_rule(place.address == place.start ? 0 : 2 * WORD_BYTES, builder);
        return true;
    }
    /* The ways out are tried from the most certain. A direct jump may take the frame along. */
    struct hotspot_frame frame = {.bytes = frame_bytes};
    if (!(place.is_return_address && frame_bytes) &&
        (search_exit((struct exit_search){builder, place, frame, NULL}) ||
         search_exit((struct exit_search){builder, place, frame, build_indirect_jump}) ||
         search_exit((struct exit_search){builder, place, frame, build_direct_jump})))
        return true;
    if (frame_bytes) {
        arch_build_hotspot_frame_rule(frame_bytes, builder);
        return true;
    }
    rule_builder_init(builder, PROFD__RULE__KIND__FRAME_POINTER);
    return enters;
}

static enum path_verdict find_call(void *, struct path *, const struct instruction *instruction)
{
    return instruction_flow(instruction) == FLOW_CALL ? PATH_FOUND : PATH_GOES_ON;
}

/* The stub's first call inspects the compiled frame. Then it replaces that frame with blank ones,
 * which its last call fills in. Until then they hold whatever was on the stack. */
bool arch_build_hotspot_deoptimization_rule(struct code_place place, uint32_t frame_bytes,
                                            struct rule_builder *builder)
{
    struct path path = path_start(place.address);
    arch_build_hotspot_frame_rule(frame_bytes, builder);
    return place.is_return_address && follows_call(place) &&
           path_search_run(&(struct path_search){code_of(place), find_call, NULL, true}, &path);
}

/* While an adapter has the caller's code patched, it keeps the stack pointer in r13. */
static bool build_patching_rule(struct rule_builder *builder)
{
    return build_rule(value_plus(value_of_register(REGISTER_R13), WORD_BYTES),
                      word_at(REGISTER_R13, 0), value_of_register(REGISTER_FP), builder);
}

/* An adapter moves the arguments and the return address, and jumps. It enters the interpreter
 * through rcx, with the caller's stack pointer in r13. Any other caller has a frame pointer, and
 * needs no stack pointer. */
static enum path_verdict find_adapter_exit(void *builder, struct path *path,
                                           const struct instruction *instruction)
{
    /* It may have saved and restored r13 on the way. */
    if (is_register_move(instruction, REGISTER_SP, REGISTER_R13) &&
        !value_is_on_stack(path->registers[REGISTER_R13]))
        return build_patching_rule(builder) ? PATH_FOUND : PATH_DEAD_END;
    path_rebase_stack(path);
    forget_popped_slots(path);
    enum flow flow = instruction_flow(instruction);
    if (flow == FLOW_CALL)
        path_forget_scratch_registers(path);
    if (flow != FLOW_JUMP_INDIRECT)
        return PATH_GOES_ON;
    bool enters_interpreter = !instruction->is_memory && instruction->rm == REGISTER_CX;
    return build_rule(
               enters_interpreter ? path->registers[REGISTER_R13] : value_of_register(REGISTER_SP),
               path_load(path, path->registers[REGISTER_SP]), path->registers[REGISTER_FP], builder)
               ? PATH_FOUND
               : PATH_DEAD_END;
}

/* A collector's barrier saves more registers around its call than a path can follow. */
static enum path_verdict find_direct_adapter_exit(void *builder, struct path *path,
                                                  const struct instruction *instruction)
{
    return instruction_flow(instruction) == FLOW_CALL
               ? PATH_DEAD_END
               : find_adapter_exit(builder, path, instruction);
}

bool arch_build_hotspot_adapter_rule(struct code_place place, struct rule_builder *builder)
{
    if (place.is_return_address && !follows_call(place))
        return false;
    struct path_search search = {code_of(place), find_direct_adapter_exit, builder, true};
    struct path path = path_start(place.address);
    if (path_search_run(&search, &path))
        return true;
    search.inspect = find_adapter_exit;
    path = path_start(place.address);
    return path_search_run(&search, &path);
}

/* What the instructions of a codelet show, from its start up to some place. */
struct codelet_scan {
    bool has_left;        /* the place is after a `leave`, and still on the way out */
    uint64_t frame_start; /* the address of the first FRAME_START in the whole codelet, or 0 */
    uint64_t last_pop;    /* the address of the last pop %rax before that */
};

static struct codelet_scan scan_codelet(struct code_place place, bool is_method_entry)
{
    struct codelet_scan scan = {0};
    struct instruction instruction;
    uint64_t end = MIN(place.end, place.start + CODELET_MAX_BYTES);
    for (uint64_t here = place.start;
         here < end && (here < place.address || (is_method_entry && !scan.frame_start));) {
        if (!instruction_read(code_of(place), here, &instruction)) {
            here++;
            continue;
        }
        if (!scan.frame_start && is_stack_operation(&instruction, OPCODE_POP, REGISTER_AX))
            scan.last_pop = here;
        if (!scan.frame_start && is_stack_operation(&instruction, OPCODE_PUSH, REGISTER_AX) &&
            has_code(place.memory, here, FRAME_START))
            scan.frame_start = here;
        if (here < place.address && instruction.opcode == OPCODE_LEAVE)
            scan.has_left = true;
        else if (here < place.address &&
                 (instruction_flow(&instruction) > FLOW_JUMP || leaves_code(place, &instruction)))
            scan.has_left = false;
        here = instruction.next;
    }
    return scan;
}

static void build_entry_rule(uint64_t address, struct codelet_scan scan,
                             struct rule_builder *builder)
{
    int64_t position = (int64_t)(address - scan.frame_start);
    struct value ip = address <= scan.last_pop || position == 1 ? word_at(REGISTER_SP, 0)
                      : position <= 0                           ? value_of_register(REGISTER_AX)
                                                                : word_at(REGISTER_SP, WORD_BYTES);
    struct value fp = position <= 1 ? value_of_register(REGISTER_FP) : word_at(REGISTER_SP, 0);
    build_rule(value_of_register(REGISTER_R13), ip, fp, builder);
}

enum interpreter_frame arch_build_hotspot_interpreter_rule(struct code_place place,
                                                           bool is_method_entry,
                                                           struct rule_builder *builder)
{
    struct codelet_scan scan = scan_codelet(place, is_method_entry);
    if (scan.has_left || (is_method_entry && !scan.frame_start))
        return search_exit((struct exit_search){builder, place, {0}, build_interpreter_jump})
                   ? INTERPRETER_NO_FRAME
                   : INTERPRETER_LOST;
    if (is_method_entry && place.address < scan.frame_start + strlen(FRAME_START)) {
        build_entry_rule(place.address, scan, builder);
        return INTERPRETER_ENTERING;
    }
    build_rule(word_at(REGISTER_FP, SENDER_SP_OFFSET),
               word_at(REGISTER_FP, FRAME_RETURN_ADDRESS_OFFSET),
               word_at(REGISTER_FP, FRAME_SAVED_FP_OFFSET), builder);
    return INTERPRETER_IN_FRAME;
}
