#include "worker/arch/x86-64/walk.h"

#include "worker/arch/x86-64/path-rule.h"
#include "worker/arch/x86-64/path-search.h"
#include "worker/arch/x86-64/retpoline.h"

#define PROLOGUE_MAX_BYTES 48
#define CALLEE_MAX_DEPTH 3
#define PUSH_SLOT_BYTES 6
#define LOAD_SLOT_BYTES 7

struct walk {
    struct function_finder *finder;
    uint64_t start;
    unsigned depth;               /* of a callee that is being followed; otherwise 0 */
    uint64_t exit;                /* the return that find_own_stack() must reach */
    struct rule_builder *builder; /* for find_exit() */
};

static bool search(struct walk *walk, struct path *path,
                   enum path_verdict (*inspect)(void *, struct path *, const struct instruction *))
{
    path->follows_any_pointer = true;
    struct code_source code = {.file = function_finder_file(walk->finder)};
    return path_search_run(&(struct path_search){code, inspect, walk, false}, path);
}

static enum flow flow_of(const struct walk *walk, const struct instruction *instruction)
{
    return retpoline_flow(function_finder_file(walk->finder), instruction);
}

static bool is_at_first_return_address(struct path *path)
{
    struct value sp = value_of_register(REGISTER_SP);
    return value_is_same(path->registers[REGISTER_SP], sp) && !path_find_slot(path, sp);
}

static bool apply_seen_call(struct function_finder *finder, struct path *path,
                            const struct instruction *call, unsigned depth);

static enum path_verdict find_callee_return(void *context, struct path *path,
                                            const struct instruction *instruction)
{
    const struct walk *walk = context;
    enum flow flow = flow_of(walk, instruction);
    if (flow == FLOW_RETURN && is_at_first_return_address(path))
        return PATH_FOUND;
    bool goes_on = flow == FLOW_CALL ? apply_seen_call(walk->finder, path, instruction, walk->depth)
                                     : flow <= FLOW_JUMP;
    return goes_on ? PATH_GOES_ON : PATH_DEAD_END;
}

/* Follows the callee to its return, through calls that are all seen to return too. Returns the
 * registers that this path leaves unchanged, or 0 if there is no such path. */
static register_mask find_kept_registers(struct function_finder *finder, uint64_t callee,
                                         unsigned depth)
{
    unsigned kept = 0;
    if (function_finder_recall(finder, FACT_KEPT_REGISTERS, callee, &kept) ||
        depth == CALLEE_MAX_DEPTH)
        return kept;
    function_finder_remember(finder, FACT_KEPT_REGISTERS, callee, 0);
    struct path path = path_start(callee);
    if (!search(&(struct walk){.finder = finder, .depth = depth + 1}, &path, find_callee_return))
        return 0;
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (value_is_same(path.registers[number], value_of_register(number)))
            kept |= REGISTER_BIT(number);
    return function_finder_remember(finder, FACT_KEPT_REGISTERS, callee, kept);
}

/* Executes a call whose callee is seen to return. Returns false for any other. */
static bool apply_seen_call(struct function_finder *finder, struct path *path,
                            const struct instruction *call, unsigned depth)
{
    register_mask kept =
        call->opcode == 0xe8 ? find_kept_registers(finder, call->next + call->immediate, depth) : 0;
    if (kept)
        path_forget_registers(path, ~kept & ~REGISTERS_CALLEE_SAVED);
    return kept;
}

/* Code that calls a helper of its own need not keep to the calling convention. It may leave the
 * stack unaligned, and hold its old stack pointer in a scratch register that the helper leaves
 * alone. */
void walk_apply_call(struct function_finder *finder, struct path *path,
                     const struct instruction *call)
{
    if (!apply_seen_call(finder, path, call, 0))
        path_apply_call(path);
}

static void pass_call(const struct walk *walk, struct path *path, const struct instruction *call)
{
    walk_apply_call(walk->finder, path, call);
    path->failed |= !function_finder_call_returns(walk->finder, call);
}

static enum path_verdict find_own_stack(void *context, struct path *path,
                                        const struct instruction *instruction)
{
    const struct walk *walk = context;
    if (path->address == walk->exit)
        return is_at_first_return_address(path) ? PATH_FOUND : PATH_DEAD_END;
    if (instruction_flow(instruction) == FLOW_CALL)
        pass_call(walk, path, instruction);
    return PATH_GOES_ON;
}

/* A function may take its stack pointer from any register or stack word. That restores its own
 * stack if the function has put the pointer there itself, which a path from its start shows.
 * Otherwise it switches to another stack, as for a coroutine, and what it returns to is not its
 * caller. */
static bool stays_on_stack(const struct walk *walk, const struct path *path)
{
    unsigned stays;
    uint64_t start;
    uint64_t end;
    if (value_is_on_stack(path->registers[REGISTER_SP]))
        return true;
    if (function_finder_recall(walk->finder, FACT_KEEPS_STACK, path->address, &stays))
        return stays;
    if (!arch_find_function(walk->finder, walk->start, &start, &end))
        return false;
    struct path whole = path_start(start);
    stays = search(&(struct walk){.finder = walk->finder, .exit = path->address}, &whole,
                   find_own_stack);
    return function_finder_remember(walk->finder, FACT_KEEPS_STACK, path->address, stays);
}

static bool has_slot_operand(const struct elf_file *file, uint64_t address, unsigned size,
                             unsigned opcode)
{
    struct instruction instruction;
    return instruction_decode(file, address, &instruction) && instruction.next == address + size &&
           instruction.opcode == opcode && instruction.rm == OPERAND_RIP &&
           (opcode != 0xff || instruction.group == 6);
}

/* An indirect jump may belong to a switch statement. It counts as a tail call only if it goes
 * through the GOT, or is a retpoline that a PLT's stub leads to. */
static bool is_tail_call(const struct walk *walk, const struct path *path,
                         const struct instruction *jump)
{
    if (instruction_flow(jump) != FLOW_CALL)
        return jump->rm == OPERAND_RIP;
    GElf_Shdr plt;
    return gelf_getshdr(elf_file_section(function_finder_file(walk->finder), ".plt"), &plt) &&
           path->address - plt.sh_addr < plt.sh_size;
}

/* The first entry of a PLT jumps to the loader with two extra words on the stack. It is recognised
 * by its push of a GOT slot. */
static bool enters_loader(const struct elf_file *file, uint64_t jump)
{
    if (has_slot_operand(file, jump - LOAD_SLOT_BYTES, LOAD_SLOT_BYTES, 0x8b))
        jump -= LOAD_SLOT_BYTES;
    return has_slot_operand(file, jump - PUSH_SLOT_BYTES, PUSH_SLOT_BYTES, 0xff);
}

static enum path_verdict find_exit(void *context, struct path *path,
                                   const struct instruction *instruction)
{
    const struct walk *walk = context;
    enum flow flow = flow_of(walk, instruction);
    if (flow == FLOW_CALL)
        pass_call(walk, path, instruction);
    if (flow <= FLOW_JUMP)
        return PATH_GOES_ON;
    if (flow == FLOW_JUMP_INDIRECT ? !is_tail_call(walk, path, instruction) : flow != FLOW_RETURN)
        return PATH_DEAD_END;
    if (flow == FLOW_JUMP_INDIRECT &&
        enters_loader(function_finder_file(walk->finder), path->address))
        path->registers[REGISTER_SP] = value_plus(path->registers[REGISTER_SP], 2 * WORD_BYTES);
    return path_build_return(path, walk->builder) && stays_on_stack(walk, path) ? PATH_FOUND
                                                                                : PATH_DEAD_END;
}

/* Expresses a copy of the stack pointer in terms of rsp, if straight-line code leads from the
 * copying to the path's address. This is needed because a prologue saves registers through the
 * stack pointer, and the epilogue may read the same words through the copy. */
static void relate_copies(const struct elf_file *file, struct path *path)
{
    struct instruction instruction;
    for (unsigned back = 1; back <= PROLOGUE_MAX_BYTES; back++) {
        if (!instruction_decode(file, path->address - back, &instruction) || !instruction.is_wide ||
            instruction.opcode != 0x89 || instruction.is_memory || instruction.reg != REGISTER_SP)
            continue;
        unsigned number = instruction.rm;
        struct path run = path_start(path->address - back);
        while (run.address < path->address && instruction_decode(file, run.address, &instruction) &&
               instruction_flow(&instruction) == FLOW_NEXT) {
            path_apply(&run, &instruction);
            run.address = instruction.next;
        }
        struct value sp = run.registers[REGISTER_SP];
        struct value copy = run.registers[number];
        if (run.address == path->address && value_is_comparable(sp, copy))
            path->registers[number] =
                value_plus(path->registers[REGISTER_SP], (int64_t)copy.offset - sp.offset);
    }
}

bool walk_to_return(struct function_finder *finder, uint64_t address,
                    const struct instruction *call, struct rule_builder *builder)
{
    struct elf_file *file = function_finder_file(finder);
    struct path path = path_start(address);
    struct retpoline retpoline = {0};
    struct walk walk = {.finder = finder, .builder = builder};
    if (call) {
        walk_apply_call(finder, &path, call);
    } else if (retpoline_find(file, address, &retpoline)) {
        path.address = retpoline.call;
        path.registers[REGISTER_SP].offset = (int32_t)retpoline.pushed_bytes;
    } else {
        relate_copies(file, &path);
    }
    walk.start = path.address;
    return search(&walk, &path, find_exit);
}
