/*
 * Rules for HotSpot's code. A compiled method uses rbp like any other register, so what rbp holds
 * may be an older frame of the interpreter's. Following it would then skip callers without a sign.
 */
#include "worker/arch/x86-64/call-rule.h"
#include "worker/arch/x86-64/code-place.h"

/* The interpreter's frame holds its caller's stack pointer here. Until then, r13 does. */
#define SENDER_SP_OFFSET (-8)
#define CODELET_MAX_BYTES (64u << 10)

#define ENTER "\x55\x48\x8b\xec" /* push %rbp; mov %rsp,%rbp */
/* How the interpreter begins a frame, with the return address in rax: push %rax, ENTER and
 * push %r13. */
#define FRAME_START "\x50" ENTER "\x41\x55"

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

/* Java code saves no register for its caller but rbp. */
static bool build_rule(struct value cfa, struct value ip, struct value fp,
                       struct rule_builder *builder)
{
    struct path path = {0};
    path.registers[REGISTER_FP] = fp;
    path_build_rule(&path, cfa, ip, builder);
    return value_is_recoverable(cfa) && value_is_recoverable(ip);
}

static bool build_frame(struct path *path, uint32_t frame_bytes, struct rule_builder *builder)
{
    struct value cfa = value_plus(path->registers[REGISTER_SP], frame_bytes);
    return build_rule(cfa, path_load(path, value_plus(cfa, -WORD_BYTES)),
                      path_load(path, value_plus(cfa, -2 * (int64_t)WORD_BYTES)), builder);
}

void arch_build_hotspot_frame_rule(uint32_t frame_bytes, struct rule_builder *builder)
{
    struct path path = path_start(0);
    if (frame_bytes)
        build_frame(&path, frame_bytes, builder);
    else
        rule_builder_init_call(builder, REGISTER_SP, WORD_BYTES);
}

/* How a search for the end of some code treats the ways to leave that code. */
struct exit_search {
    struct rule_builder *builder;
    const struct hotspot_frame *frame; /* only for a compiled method */
    enum {
        JUMPS_IGNORED,
        JUMPS_ARE_CALLS,   /* the return address is on top of the stack */
        JUMPS_ARE_RETURNS, /* unless the target is unknown */
    } jumps;
    struct code_place place;
};

static bool build_return(struct path *path, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    struct value ip = value_is_on_stack(sp)  ? path_load(path, sp)
                      : sp.kind == VALUE_SUM ? word_at(sp.base, sp.offset)
                                             : (struct value){.kind = VALUE_UNKNOWN};
    return build_rule(value_plus(sp, WORD_BYTES), ip, path->registers[REGISTER_FP], builder);
}

static bool leaves_code(const struct exit_search *search, const struct instruction *instruction)
{
    uint64_t target = instruction->next + instruction->immediate;
    enum flow flow = instruction_flow(instruction);
    return flow == FLOW_JUMP_INDIRECT ||
           (flow == FLOW_JUMP && (target < search->place.start || target >= search->place.end));
}

/* A stub that passes an exception on jumps to a handler that it has looked up, with the return
 * address in rdx. */
static bool build_jump(const struct exit_search *search, struct path *path,
                       const struct instruction *jump)
{
    const struct value *registers = path->registers;
    bool is_through_register = instruction_flow(jump) == FLOW_JUMP_INDIRECT && !jump->is_memory;
    struct value ip = {.kind = VALUE_UNKNOWN};
    if (is_through_register && search->jumps == JUMPS_ARE_RETURNS)
        ip = registers[jump->rm];
    if (is_through_register && ip.kind == VALUE_UNKNOWN &&
        registers[REGISTER_DX].kind == VALUE_LOADED &&
        value_is_same(path_load(path, value_plus(registers[REGISTER_SP], -WORD_BYTES)),
                      registers[REGISTER_DX]))
        ip = registers[REGISTER_DX];
    return value_is_recoverable(ip)
               ? build_rule(registers[REGISTER_SP], ip, registers[REGISTER_FP], search->builder)
               : build_return(path, search->builder);
}

static enum path_verdict find_exit(void *context, struct path *path,
                                   const struct instruction *instruction)
{
    const struct exit_search *search = context;
    const struct hotspot_frame *frame = search->frame;
    enum flow flow = instruction_flow(instruction);
    bool is_found = false;
    if (flow == FLOW_CALL) {
        is_found = frame && frame->is_call_site(frame->context, instruction->next) &&
                   build_frame(path, frame->bytes, search->builder);
        path_forget_scratch_registers(path);
    } else if (flow == FLOW_RETURN) {
        is_found = build_return(path, search->builder);
    } else if (search->jumps != JUMPS_IGNORED && leaves_code(search, instruction)) {
        is_found = build_jump(search, path, instruction);
    } else if (instruction->opcode == OPCODE_LEAVE &&
               path->registers[REGISTER_FP].kind == VALUE_LOADED) {
        /* The stub has saved and restored all registers, rbp among them. */
        path->registers[REGISTER_FP] = value_of_register(REGISTER_FP);
    }
    return is_found ? PATH_FOUND : PATH_GOES_ON;
}

static bool search_exit(struct exit_search search)
{
    struct path path = path_start(search.place.address);
    if (search.place.is_return_address)
        path_forget_scratch_registers(&path);
    return path_search_run(&(struct path_search){code_of(search.place), find_exit, &search, true},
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
    const unsigned move_bytes = 10;
    return !place.is_return_address && place.address >= frame->stubs_start &&
           (has_code(place.memory, place.address, "\x48\xbb") ||
            (place.address - frame->stubs_start >= move_bytes &&
             has_code(place.memory, place.address - move_bytes, "\x48\xbb")));
}

/* The recorded size is the last resort, because some code pushes in the middle of a method. */
bool arch_build_hotspot_method_rule(struct code_place place, const struct hotspot_frame *frame,
                                    struct rule_builder *builder)
{
    if (place.is_return_address && !follows_call(place))
        return false;
    if (!search_exit((struct exit_search){builder, frame, JUMPS_IGNORED, place}))
        arch_build_hotspot_frame_rule(frame->bytes, builder);
    return true;
}

bool arch_build_hotspot_stub_rule(struct code_place place, uint32_t frame_bytes,
                                  struct rule_builder *builder)
{
    if (place.is_return_address && !follows_call(place))
        return false;
    if (!(place.is_return_address && frame_bytes) &&
        (search_exit((struct exit_search){builder, NULL, JUMPS_IGNORED, place}) ||
         search_exit((struct exit_search){builder, NULL, JUMPS_ARE_CALLS, place})))
        return true;
    if (frame_bytes) {
        arch_build_hotspot_frame_rule(frame_bytes, builder);
        return true;
    }
    rule_builder_init(builder, PROFD__RULE__KIND__FRAME_POINTER);
    return place.address >= place.start + strlen(ENTER) &&
           has_code(place.memory, place.start, ENTER);
}

/* An adapter moves the arguments and the return address, and jumps. It enters the interpreter
 * through rcx, with the caller's stack pointer in r13. Any other caller has a frame pointer, and
 * needs no stack pointer. */
static enum path_verdict find_adapter_exit(void *builder, struct path *path,
                                           const struct instruction *instruction)
{
    path_rebase_stack(path);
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

bool arch_build_hotspot_adapter_rule(struct code_place place, struct rule_builder *builder)
{
    /* For its one call, which patches the caller's code, it keeps the stack pointer in r13. */
    if (place.is_return_address)
        return follows_call(place) &&
               build_rule(value_plus(value_of_register(REGISTER_R13), WORD_BYTES),
                          word_at(REGISTER_R13, 0), value_of_register(REGISTER_FP), builder);
    struct path path = path_start(place.address);
    return path_search_run(&(struct path_search){code_of(place), find_adapter_exit, builder, true},
                           &path);
}

/* What the instructions of a codelet show, from its start up to some place. */
struct codelet_scan {
    bool has_left;        /* the place is after a `leave`, and before the jump that follows it */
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
        else if (here < place.address && instruction_flow(&instruction) >= FLOW_JUMP)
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
        return search_exit((struct exit_search){builder, NULL, JUMPS_ARE_RETURNS, place})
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
