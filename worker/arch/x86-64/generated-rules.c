/* Rules for the code of a JIT that profd knows nothing about. */
#include "worker/arch/x86-64/code-place.h"

/* How far before an address its function's prologue is looked for, and how many are tried. */
#define PROLOGUE_SEARCH_BYTES (16u << 10)
#define PROLOGUES_MAX 4
/* A prologue sets the frame pointer within this many bytes of saving the old one. */
#define PROLOGUE_MAX_BYTES 48

static enum path_verdict find_return(void *builder, struct path *path,
                                     const struct instruction *instruction)
{
    enum flow flow = instruction_flow(instruction);
    /* A prologue after a call is the next function's, so that call never returns. */
    if (path->sp_at_call.kind != VALUE_UNKNOWN &&
        is_register_move(instruction, REGISTER_FP, REGISTER_SP))
        return PATH_DEAD_END;
    if (flow == FLOW_CALL)
        path_apply_call(path);
    bool returns = flow == FLOW_RETURN && value_is_on_stack(path->registers[REGISTER_SP]);
    return returns && path_build_return(path, builder) ? PATH_FOUND : PATH_GOES_ON;
}

/* Executes the code from a `push %rbp`, until it has pointed the frame pointer into its frame. */
static bool run_prologue(struct code_place place, struct path *path)
{
    struct instruction instruction;
    for (uint64_t end = MIN(path->address + PROLOGUE_MAX_BYTES, place.address);
         path->address < end && instruction_read(code_of(place), path->address, &instruction) &&
         instruction_flow(&instruction) == FLOW_NEXT;) {
        path_apply(path, &instruction);
        path->address = instruction.next;
        if (value_is_comparable(path->registers[REGISTER_FP], value_of_register(REGISTER_SP)))
            return true;
    }
    return false;
}

struct framed_search {
    uint64_t target;
    struct value frame_pointer;
};

static enum path_verdict find_target(void *context, struct path *path,
                                     const struct instruction *instruction)
{
    const struct framed_search *search = context;
    if (!value_is_same(path->registers[REGISTER_FP], search->frame_pointer))
        return PATH_DEAD_END;
    if (instruction_flow(instruction) == FLOW_CALL)
        path_forget_scratch_registers(path);
    /* Only the frame pointer matters here, so pushes must not use up the path's slots. */
    path->slot_count = 0;
    return path->address == search->target ? PATH_FOUND : PATH_GOES_ON;
}

static void build_framed_rule(int32_t saved_fp_offset, struct rule_builder *builder)
{
    struct path path = path_start(0);
    struct value saved_fp = value_plus(value_of_register(REGISTER_FP), saved_fp_offset);
    for (unsigned number = 0; number < REGISTER_IP; number++)
        path.registers[number] = (struct value){.kind = VALUE_UNKNOWN};
    path.registers[REGISTER_FP] = path_load(&path, saved_fp);
    path_build_rule(&path, value_plus(saved_fp, FRAME_CALLER_SP_OFFSET),
                    path_load(&path, value_plus(saved_fp, FRAME_RETURN_ADDRESS_OFFSET)), builder);
}

/* Looks for a prologue from which the address is reached with the frame pointer unchanged. */
static bool build_from_prologue(struct code_place place, struct rule_builder *builder)
{
    unsigned tries = 0;
    uint8_t byte;
    for (uint64_t start = place.address - 1;
         place.address - start < PROLOGUE_SEARCH_BYTES && tries < PROLOGUES_MAX &&
         process_memory_try(place.memory, start, &byte, 1);
         start--) {
        if (byte != 0x55) /* push %rbp */
            continue;
        struct path path = path_start(start);
        if (!run_prologue(place, &path))
            continue;
        tries++;
        struct framed_search search = {place.address, path.registers[REGISTER_FP]};
        if (path_search_run(&(struct path_search){code_of(place), find_target, &search, true},
                            &path)) {
            build_framed_rule(-WORD_BYTES - search.frame_pointer.offset, builder);
            return true;
        }
    }
    return false;
}

bool arch_build_generated_rule(struct code_place place, struct rule_builder *builder)
{
    struct instruction call;
    struct path path = path_start(place.address);
    if (place.is_return_address) {
        if (!instruction_find_call(code_of(place), place.address, &call))
            return false;
        path_apply_call(&path);
    }
    return path_search_run(&(struct path_search){code_of(place), find_return, builder, false},
                           &path) ||
           build_from_prologue(place, builder);
}
