#include "worker/arch/x86-64/path-search.h"

/* Unrolled assembly, such as a matrix product's, has the longest functions. */
#define FILE_INSTRUCTIONS_MAX 32768
#define MEMORY_INSTRUCTIONS_MAX 4096
#define PENDING_PATHS_MAX 64

struct search_state {
    const struct path_search *search;
    GArray *pending;     /* struct path: branches not yet taken */
    GHashTable *visited; /* maps an address to an index in `stack_pointers` */
    GArray *stack_pointers;
    bool failed;
};

/* Returns false if the address has been visited before. */
static bool visit(struct search_state *state, const struct path *path)
{
    const struct value *sp = &path->registers[REGISTER_SP];
    void *key = GSIZE_TO_POINTER(path->address);
    void *index;
    if (g_hash_table_lookup_extended(state->visited, key, NULL, &index)) {
        struct value earlier =
            g_array_index(state->stack_pointers, struct value, GPOINTER_TO_UINT(index));
        state->failed |= !state->search->allows_uneven_stack && value_is_comparable(earlier, *sp) &&
                         earlier.offset != sp->offset;
        return false;
    }
    g_hash_table_insert(state->visited, key, GUINT_TO_POINTER(state->stack_pointers->len));
    g_array_append_vals(state->stack_pointers, sp, 1);
    state->failed |= state->stack_pointers->len >
                     (state->search->code.file ? FILE_INSTRUCTIONS_MAX : MEMORY_INSTRUCTIONS_MAX);
    return !state->failed;
}

/* Queues the side of the branch that has the higher address, and returns the lower address. So a
 * loop is repeated, and checked by visit(), before the search leaves the loop. */
static uint64_t branch(struct search_state *state, struct path *path,
                       const struct instruction *instruction)
{
    uint64_t target = instruction->next + instruction->immediate;
    path->address = MAX(target, instruction->next);
    if (state->pending->len < PENDING_PATHS_MAX)
        g_array_append_val(state->pending, *path);
    return MIN(target, instruction->next);
}

static bool follow(struct search_state *state, struct path *path)
{
    const struct path_search *search = state->search;
    struct instruction instruction;
    while (!path->failed && visit(state, path) &&
           instruction_read(search->code, path->address, &instruction)) {
        enum path_verdict verdict = search->inspect(search->context, path, &instruction);
        if (verdict != PATH_GOES_ON)
            return verdict == PATH_FOUND;
        uint64_t next = instruction.next;
        switch (instruction_flow(&instruction)) {
        case FLOW_NEXT:
            path_apply(path, &instruction);
            break;
        case FLOW_CALL:
            break;
        case FLOW_BRANCH:
            next = branch(state, path, &instruction);
            break;
        case FLOW_JUMP:
            next += instruction.immediate;
            break;
        case FLOW_JUMP_INDIRECT:
            /* A JIT's stub jumps through a pointer that lies beside it. */
            if (!search->code.memory || !instruction.is_memory || instruction.rm != OPERAND_RIP ||
                !process_memory_try(search->code.memory, next + instruction.displacement, &next,
                                    sizeof next))
                return false;
            break;
        default:
            return false;
        }
        path->address = next;
    }
    return false;
}

bool path_search_run(const struct path_search *search, struct path *path)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof *path);
    g_autoptr(GArray) stack_pointers = g_array_new(FALSE, FALSE, sizeof(struct value));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    struct search_state state = {search, pending, visited, stack_pointers, false};
    while (!follow(&state, path)) {
        if (state.failed || pending->len == 0)
            return false;
        *path = g_array_index(pending, struct path, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
    }
    return true;
}
