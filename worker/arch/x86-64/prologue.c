#include "worker/arch/x86-64/prologue.h"

#include <string.h>

#include "worker/arch/x86-64/walk.h"

#define INSTRUCTIONS_MAX 4096
#define PENDING_PATHS_MAX 256
#define SEARCH_MAX_BYTES (16u << 10)
#define SEARCH_MAX_PROLOGUES 4

struct search {
    struct function_finder *finder;
    uint64_t start;
    uint64_t end;
    uint64_t goal;
    bool is_after_call;

    GArray *pending;     /* struct path: branches not yet taken */
    GHashTable *visited; /* maps an address to the stack pointer there, a struct value */

    bool has_reached_goal;
    struct path path_to_goal;
    bool does_sp_vary;                /* two paths met with different stack pointers */
    bool is_stuck_with_frame_pointer; /* a path with a frame pointer could not be followed */
};

static bool is_in_frame(struct value address)
{
    return value_is_comparable(address, value_of_register(REGISTER_SP));
}

static bool is_saved_register(struct value content)
{
    return content.kind == VALUE_SUM && content.offset == 0 &&
           REGISTERS_CALLEE_SAVED & REGISTER_BIT(content.base);
}

static bool has_frame_pointer(struct path *path)
{
    struct value fp = path->registers[REGISTER_FP];
    const struct slot *slot = path_find_slot(path, fp);
    return is_in_frame(fp) && fp.offset == -WORD_BYTES && slot &&
           value_is_same(slot->content, value_of_register(REGISTER_FP));
}

/* Forgets the stack words that hold local variables. A path records at most SLOTS_MAX words, and
 * only the saved registers and the return address matter here. */
static void forget_locals(struct path *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < path->slot_count; i++) {
        const struct slot *slot = &path->slots[i];
        if (is_in_frame(slot->address) &&
            (slot->address.offset == 0 || is_saved_register(slot->content)))
            path->slots[kept++] = *slot;
    }
    path->slot_count = kept;
}

static bool visit(struct search *search, struct path *path)
{
    if (path->address < search->start || path->address >= search->end)
        return false;
    const struct value *sp = &path->registers[REGISTER_SP];
    void *key = GSIZE_TO_POINTER(path->address);
    const struct value *earlier = g_hash_table_lookup(search->visited, key);
    if (earlier) {
        search->does_sp_vary |= !value_is_same(*earlier, *sp);
        return false;
    }
    g_hash_table_insert(search->visited, key, g_memdup2(sp, sizeof *sp));
    return true;
}

static void reach_goal(struct search *search, const struct path *path)
{
    search->has_reached_goal = true;
    search->path_to_goal = *path;
}

static void follow(struct search *search, struct path *path)
{
    struct instruction instruction;
    while (visit(search, path)) {
        if (!search->is_after_call && path->address == search->goal)
            reach_goal(search, path);
        if (g_hash_table_size(search->visited) > INSTRUCTIONS_MAX ||
            !instruction_decode(function_finder_file(search->finder), path->address,
                                &instruction) ||
            instruction_flow(&instruction) == FLOW_JUMP_INDIRECT) {
            search->is_stuck_with_frame_pointer |= has_frame_pointer(path);
            return;
        }

        enum flow flow = instruction_flow(&instruction);
        path->address = instruction.next;
        if (flow == FLOW_NEXT) {
            path_apply(path, &instruction);
            forget_locals(path);
        } else if (flow == FLOW_CALL) {
            walk_apply_call(search->finder, path, &instruction);
            if (search->is_after_call && path->address == search->goal)
                reach_goal(search, path);
            if (!function_finder_call_returns(search->finder, &instruction))
                return;
        } else if (flow == FLOW_BRANCH || flow == FLOW_JUMP) {
            if (flow == FLOW_BRANCH && search->pending->len < PENDING_PATHS_MAX)
                g_array_append_val(search->pending, *path);
            path->address += instruction.immediate;
        } else {
            return;
        }
    }
}

/* Follows every path from `start`, even past `goal`, because `goal` may be in a loop that moves the
 * stack pointer. */
static void explore(struct search *search)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct path));
    g_autoptr(GHashTable) visited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    search->pending = pending;
    search->visited = visited;
    struct path path = path_start(search->start);
    for (follow(search, &path); pending->len > 0; follow(search, &path)) {
        path = g_array_index(pending, struct path, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
    }
}

/* The return address is usually on the stack. vfork moves it to a register, because the child
 * overwrites the stack. */
static bool build_return_address(struct path *path, struct rule_builder *builder)
{
    struct value original = {.kind = VALUE_LOADED, .base = REGISTER_SP};
    struct value sp = path->registers[REGISTER_SP];
    if (!is_in_frame(sp) || sp.offset <= 0) {
        const struct slot *slot = path_find_slot(path, value_of_register(REGISTER_SP));
        rule_builder_add(builder, REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA,
                         -WORD_BYTES);
        return !slot || value_is_same(slot->content, original);
    }
    for (unsigned number = 0; sp.offset == WORD_BYTES && number < REGISTER_IP; number++) {
        if (value_is_same(path->registers[number], original)) {
            rule_builder_add(builder, REGISTER_IP, PROFD__RECOVERY__METHOD__COMPUTED, number, 0);
            return true;
        }
    }
    return false;
}

/* Returns false if the register has been overwritten without being saved. */
static bool build_register(const struct path *path, unsigned number, struct rule_builder *builder)
{
    struct value original = value_of_register(number);
    struct value sp = path->registers[REGISTER_SP];
    bool is_intact = value_is_same(path->registers[number], original);
    for (size_t i = 0; i < path->slot_count; i++) {
        const struct slot *slot = &path->slots[i];
        bool is_popped = is_intact && is_in_frame(sp) && slot->address.offset < sp.offset;
        if (value_is_same(slot->content, original) && !is_popped) {
            rule_builder_add(builder, number, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA,
                             (int64_t)slot->address.offset - WORD_BYTES);
            return true;
        }
    }
    if (!is_intact)
        rule_builder_add(builder, number, PROFD__RECOVERY__METHOD__LOST, 0, 0);
    return is_intact;
}

bool prologue_build_rule(struct function_finder *finder, uint64_t address, bool is_after_call,
                         struct rule_builder *builder)
{
    struct search search = {.finder = finder, .goal = address, .is_after_call = is_after_call};
    if (!function_finder_bounds(finder, address - is_after_call, &search.start, &search.end))
        return false;
    explore(&search);
    if (!search.has_reached_goal)
        return false;

    struct path *path = &search.path_to_goal;
    unsigned base = has_frame_pointer(path) ? REGISTER_FP : REGISTER_SP;
    if (base == REGISTER_SP &&
        (path->failed || search.does_sp_vary || !is_in_frame(path->registers[base])))
        return false;
    rule_builder_init(builder, PROFD__RULE__KIND__CALL);
    rule_builder_add(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, base,
                     WORD_BYTES - (int64_t)path->registers[base].offset);
    /* Code that discards its caller's frame pointer starts a new stack, and has no caller. */
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number) &&
            !build_register(path, number, builder) && number == REGISTER_FP)
            return false;
    return build_return_address(path, builder);
}

bool prologue_sets_frame_pointer(struct function_finder *finder, uint64_t address,
                                 bool is_after_call)
{
    uint64_t start;
    uint64_t end;
    function_finder_bounds(finder, address - is_after_call, &start, &end);
    unsigned tried = 0;
    for (uint64_t back = 1; back <= MIN(address - start, SEARCH_MAX_BYTES); back++) {
        size_t size;
        const uint8_t *code = elf_file_bytes(function_finder_file(finder), address - back, &size);
        if (!code)
            break;
        /* push %rbp; mov %rsp,%rbp */
        if (size < 4 || memcmp(code, "\x55\x48\x89\xe5", 4) != 0)
            continue;
        struct search search = {.finder = finder,
                                .start = address - back,
                                .end = end,
                                .goal = address,
                                .is_after_call = is_after_call};
        explore(&search);
        if (search.has_reached_goal)
            return has_frame_pointer(&search.path_to_goal);
        if (search.is_stuck_with_frame_pointer || ++tried == SEARCH_MAX_PROLOGUES)
            return search.is_stuck_with_frame_pointer;
    }
    return false;
}
