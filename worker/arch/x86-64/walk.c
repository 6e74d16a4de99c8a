#include "worker/arch/x86-64/walk.h"

#include <string.h>

#include "worker/arch/x86-64/path.h"

#define INSTRUCTIONS_MAX 4096
#define PENDING_PATHS_MAX 64
#define PROLOGUE_MAX_BYTES 48

struct walk {
    struct function_finder *finder;
    const struct elf_file *file;
    GArray *pending;     /* struct path: branches not yet taken */
    GHashTable *visited; /* maps an address to the stack pointer there, a struct value */
    bool failed;
};

static void build_value(struct rule_builder *builder, unsigned target, struct value value)
{
    if (value.kind == VALUE_UNKNOWN || value.base == BASE_REALIGNED || value.addend != 0)
        rule_builder_add(builder, target, PROFD__RECOVERY__METHOD__LOST, 0, 0);
    else
        rule_builder_add(builder, target,
                         value.kind == VALUE_SUM ? PROFD__RECOVERY__METHOD__COMPUTED
                                                 : PROFD__RECOVERY__METHOD__STORED,
                         value.base, value.offset);
}

/* A function that realigns its stack may keep the CFA in r10, in r13 or in its frame. A stack
 * pointer that comes from anywhere else means a switch to another stack. */
static bool is_plausible_cfa(struct value cfa)
{
    if (cfa.kind == VALUE_UNKNOWN || cfa.base == BASE_REALIGNED)
        return false;
    if (cfa.kind == VALUE_LOADED)
        return cfa.addend == 0;
    if (cfa.base == REGISTER_R10 || cfa.base == REGISTER_R13)
        return cfa.offset == 0;
    return value_is_on_stack(cfa) && cfa.offset >= WORD_BYTES;
}

static bool build_return(struct path *path, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    struct value cfa = value_plus(sp, WORD_BYTES);
    if (!is_plausible_cfa(cfa) || path_find_slot(path, sp) || !path_is_aligned_like_call(path, cfa))
        return false;

    rule_builder_init(builder, PROFD__RULE__KIND__CALL);
    build_value(builder, REGISTER_CFA, cfa);
    rule_builder_add(builder, REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA,
                     -WORD_BYTES);
    for (unsigned number = 0; number < REGISTER_IP; number++) {
        struct value value = path->registers[number];
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number) &&
            !value_is_same(value, value_of_register(number)))
            build_value(builder, number, value);
    }
    return true;
}

/* Treats a jump through the GOT as a tail call. Any other indirect jump may belong to a switch
 * statement, and gives no rule. The first entry of a PLT jumps with two extra words on the stack;
 * it is recognised by the push just before the jump. */
static bool build_tail_call(const struct walk *walk, struct path *path,
                            const struct instruction *jump, struct rule_builder *builder)
{
    if (jump->rm != OPERAND_RIP)
        return false;
    struct instruction before;
    if (instruction_decode(walk->file, path->address - 6, &before) &&
        before.next == path->address && before.opcode == 0xff && before.group == 6)
        path->registers[REGISTER_SP] = value_plus(path->registers[REGISTER_SP], 2 * WORD_BYTES);
    return build_return(path, builder);
}

/* Returns false if the address has been visited before. If the stack pointer was different then, as
 * in a loop that probes the stack, the whole walk fails. */
static bool visit(struct walk *walk, const struct path *path)
{
    const struct value *sp = &path->registers[REGISTER_SP];
    const struct value *earlier =
        g_hash_table_lookup(walk->visited, GSIZE_TO_POINTER(path->address));
    if (earlier) {
        walk->failed |= value_is_comparable(*earlier, *sp) && earlier->offset != sp->offset;
        return false;
    }
    g_hash_table_insert(walk->visited, GSIZE_TO_POINTER(path->address), g_memdup2(sp, sizeof *sp));
    walk->failed |= g_hash_table_size(walk->visited) > INSTRUCTIONS_MAX;
    return !walk->failed;
}

/* Queues the side of the branch that has the higher address, and returns the lower address. So a
 * loop is repeated, and checked by visit(), before the walk leaves the loop. */
static uint64_t branch(struct walk *walk, struct path *path, const struct instruction *instruction)
{
    uint64_t target = instruction->next + instruction->immediate;
    path->address = MAX(target, instruction->next);
    if (walk->pending->len < PENDING_PATHS_MAX)
        g_array_append_val(walk->pending, *path);
    return MIN(target, instruction->next);
}

static bool follow(struct walk *walk, struct path *path, struct rule_builder *builder)
{
    struct instruction instruction;
    while (!path->failed && visit(walk, path) &&
           instruction_decode(walk->file, path->address, &instruction)) {
        uint64_t next = instruction.next;
        switch (instruction_flow(&instruction)) {
        case FLOW_NEXT:
            path_apply(path, &instruction);
            break;
        case FLOW_CALL:
            path_apply_call(path);
            path->failed |= !function_finder_call_returns(walk->finder, &instruction);
            break;
        case FLOW_BRANCH:
            next = branch(walk, path, &instruction);
            break;
        case FLOW_JUMP:
            next += instruction.immediate;
            break;
        case FLOW_JUMP_INDIRECT:
            return build_tail_call(walk, path, &instruction, builder);
        case FLOW_RETURN:
            return build_return(path, builder);
        case FLOW_END:
            return false;
        }
        path->address = next;
    }
    return false;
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
    const struct elf_file *file = function_finder_file(finder);
    struct path path = path_start(address);
    if (is_after_call)
        path_apply_call(&path);
    else
        relate_frame_pointer(file, &path);

    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof path);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct walk walk = {.finder = finder, .file = file, .pending = pending, .visited = visited};
    while (!follow(&walk, &path, builder)) {
        if (walk.failed || pending->len == 0)
            return false;
        path = g_array_index(pending, struct path, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
    }
    return true;
}
