#include "worker/arch/x86-64/walk.h"

#include <string.h>

#include "worker/arch/x86-64/path-rule.h"
#include "worker/arch/x86-64/path-search.h"

#define PROLOGUE_MAX_BYTES 48

struct walk {
    struct function_finder *finder;
    struct rule_builder *builder;
};

/* Treats a jump through the GOT as a tail call. Any other indirect jump may belong to a switch
 * statement, and gives no rule. The first entry of a PLT jumps with two extra words on the stack;
 * it is recognised by the push just before the jump. */
static bool build_tail_call(const struct elf_file *file, struct path *path,
                            const struct instruction *jump, struct rule_builder *builder)
{
    if (jump->rm != OPERAND_RIP)
        return false;
    struct instruction before;
    if (instruction_decode(file, path->address - 6, &before) && before.next == path->address &&
        before.opcode == 0xff && before.group == 6)
        path->registers[REGISTER_SP] = value_plus(path->registers[REGISTER_SP], 2 * WORD_BYTES);
    return path_build_return(path, builder);
}

static enum path_verdict inspect(void *context, struct path *path,
                                 const struct instruction *instruction)
{
    const struct walk *walk = context;
    bool is_found = false;
    switch (instruction_flow(instruction)) {
    case FLOW_CALL:
        path_apply_call(path);
        path->failed |= !function_finder_call_returns(walk->finder, instruction);
        break;
    case FLOW_JUMP_INDIRECT:
        is_found =
            build_tail_call(function_finder_file(walk->finder), path, instruction, walk->builder);
        break;
    case FLOW_RETURN:
        is_found = path_build_return(path, walk->builder);
        break;
    default:
        break;
    }
    return is_found ? PATH_FOUND : PATH_GOES_ON;
}

/* Expresses rbp in terms of rsp, if straight-line code leads from mov %rsp,%rbp to the path's
 * address. This is needed because a prologue saves registers through the stack pointer, and the
 * epilogue may read the same words through the frame pointer. */
static void relate_frame_pointer(const struct elf_file *file, struct path *path)
{
    for (unsigned back = 3; back <= PROLOGUE_MAX_BYTES; back++) {
        uint8_t code[3];
        if (!elf_file_read(file, path->address - back, code, sizeof code) ||
            memcmp(code, "\x48\x89\xe5", sizeof code) != 0)
            continue;

        struct path run = path_start(path->address - back);
        struct instruction instruction;
        while (run.address < path->address && instruction_decode(file, run.address, &instruction) &&
               instruction_flow(&instruction) == FLOW_NEXT) {
            path_apply(&run, &instruction);
            run.address = instruction.next;
        }
        struct value sp = run.registers[REGISTER_SP];
        struct value fp = run.registers[REGISTER_FP];
        if (run.address == path->address && value_is_comparable(sp, fp))
            path->registers[REGISTER_FP] =
                value_plus(path->registers[REGISTER_SP], (int64_t)fp.offset - sp.offset);
        return;
    }
}

bool walk_to_return(struct function_finder *finder, uint64_t address, bool is_after_call,
                    struct rule_builder *builder)
{
    struct elf_file *file = function_finder_file(finder);
    struct path path = path_start(address);
    if (is_after_call)
        path_apply_call(&path);
    else
        relate_frame_pointer(file, &path);

    struct walk walk = {finder, builder};
    return path_search_run(
        &(struct path_search){.code = {.file = file}, .inspect = inspect, .context = &walk}, &path);
}
