#include "worker/arch/x86-64/function-finder.h"

#include "common/search.h"
#include "worker/arch/x86-64/function-starts.h"
#include "worker/arch/x86-64/retpoline.h"

/* Function starts are found one block of code at a time, by searching the block and its two
 * neighbours. */
#define BLOCK_BYTES (256u << 10)
#define BLOCKS_MAX 64
#define FACTS_MAX 65536
#define CALLEES_MAX 4096
#define CALLEE_MAX_INSTRUCTIONS 512
#define CALLEE_MAX_DEPTH 4
#define PADDING_MAX_BYTES 64

struct function_finder {
    struct elf_file *file;
    GHashTable *blocks;         /* maps a block's number to its function starts */
    GHashTable *facts;          /* maps fact_key() to that fact's value */
    GHashTable *noreturn_slots; /* GOT slots of imports that never return; filled on first use */
    unsigned callees_left;      /* how many more functions may be read to judge the present call */
};

struct function_finder *function_finder_new(struct elf_file *file)
{
    struct function_finder *finder = g_new0(struct function_finder, 1);
    finder->file = file;
    finder->blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    finder->facts = g_hash_table_new(NULL, NULL);
    return finder;
}

void function_finder_free(struct function_finder *finder)
{
    g_hash_table_unref(finder->blocks);
    g_hash_table_unref(finder->facts);
    g_clear_pointer(&finder->noreturn_slots, g_hash_table_unref);
    g_free(finder);
}

struct elf_file *function_finder_file(const struct function_finder *finder)
{
    return finder->file;
}

bool function_finder_bounds(struct function_finder *finder, uint64_t address, uint64_t *start,
                            uint64_t *end)
{
    uint64_t block = address / BLOCK_BYTES;
    *start = (MAX(block, 1) - 1) * BLOCK_BYTES;
    *end = (block + 2) * BLOCK_BYTES;
    GArray *starts = g_hash_table_lookup(finder->blocks, GSIZE_TO_POINTER(block));
    if (!starts) {
        if (g_hash_table_size(finder->blocks) == BLOCKS_MAX)
            g_hash_table_remove_all(finder->blocks);
        starts = function_starts_find(finder->file, *start, *end);
        g_hash_table_insert(finder->blocks, GSIZE_TO_POINTER(block), starts);
    }

    size_t next = LOWER_BOUND(i, starts->len, g_array_index(starts, uint64_t, i) <= address);
    if (next < starts->len)
        *end = g_array_index(starts, uint64_t, next);
    if (next > 0)
        *start = g_array_index(starts, uint64_t, next - 1);
    return next > 0;
}

static void *fact_key(enum code_fact fact, uint64_t address)
{
    return GSIZE_TO_POINTER(address * FACT_COUNT + fact);
}

bool function_finder_recall(const struct function_finder *finder, enum code_fact fact,
                            uint64_t address, unsigned *value)
{
    void *known = NULL;
    bool is_known =
        g_hash_table_lookup_extended(finder->facts, fact_key(fact, address), NULL, &known);
    *value = GPOINTER_TO_UINT(known);
    return is_known;
}

unsigned function_finder_remember(struct function_finder *finder, enum code_fact fact,
                                  uint64_t address, unsigned value)
{
    if (g_hash_table_size(finder->facts) >= FACTS_MAX)
        g_hash_table_remove_all(finder->facts);
    g_hash_table_insert(finder->facts, fact_key(fact, address), GUINT_TO_POINTER(value));
    return value;
}

static bool is_noreturn_import(const char *name)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "thrd_exit",
                                        "err",
                                        "errx",
                                        "verr",
                                        "verrx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "__libc_start_main",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "_ZSt9terminatev",
                                        NULL};
    return g_strv_contains(names, name) ||
           (g_str_has_prefix(name, "_ZSt") && g_pattern_match_simple("_ZSt??__throw_*", name));
}

static void add_noreturn_slots(struct function_finder *finder, Elf_Scn *section,
                               size_t symbols_index)
{
    Elf *elf = finder->file->elf;
    Elf_Scn *symbols = elf_getscn(elf, symbols_index);
    GElf_Shdr header;
    if (!symbols || !gelf_getshdr(symbols, &header) || header.sh_type != SHT_DYNSYM)
        return;
    Elf_Data *relocations = elf_file_table(section);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (arch_slot_kind(&relocation) != SLOT_SYMBOL ||
            !gelf_getsym(elf_file_table(symbols), (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && is_noreturn_import(name))
            g_hash_table_add(finder->noreturn_slots, GSIZE_TO_POINTER(relocation.r_offset));
    }
}

/* Whether an indirect call or jump goes to an import that never returns. */
static bool leads_to_noreturn_import(struct function_finder *finder,
                                     const struct instruction *instruction)
{
    if (instruction->rm != OPERAND_RIP)
        return false;
    if (!finder->noreturn_slots) {
        finder->noreturn_slots = g_hash_table_new(NULL, NULL);
        GElf_Shdr header;
        for (Elf_Scn *section = NULL; (section = elf_nextscn(finder->file->elf, section));)
            if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
                add_noreturn_slots(finder, section, header.sh_link);
    }
    return g_hash_table_contains(finder->noreturn_slots,
                                 GSIZE_TO_POINTER(instruction->next + instruction->displacement));
}

static bool is_trap(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return opcode == 0xcc || opcode == 0xf4 || opcode == OPCODE_ESCAPED + 0x0b;
}

static bool is_last_in_function(struct function_finder *finder, const struct instruction *call)
{
    uint64_t start;
    uint64_t end;
    function_finder_bounds(finder, call->next - 1, &start, &end);
    uint64_t here = call->next;
    struct instruction instruction;
    while (here < end && end - here <= PADDING_MAX_BYTES &&
           instruction_decode(finder->file, here, &instruction) &&
           instruction_is_padding(&instruction))
        here = instruction.next;
    return here == end;
}

static bool callee_returns(struct function_finder *finder, const struct instruction *call,
                           unsigned depth);

/* Whether the function at `start` may return. Also true if the analysis cannot tell. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by CALLEE_MAX_DEPTH
static bool reaches_return(struct function_finder *finder, uint64_t start, unsigned depth)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    uint64_t pending[CALLEE_MAX_INSTRUCTIONS + 2] = {start};
    for (size_t count = 1; count > 0;) {
        uint64_t address = pending[--count];
        if (!g_hash_table_add(visited, GSIZE_TO_POINTER(address)))
            continue;
        struct instruction instruction;
        if (g_hash_table_size(visited) > CALLEE_MAX_INSTRUCTIONS ||
            !instruction_decode(finder->file, address, &instruction))
            return true;
        enum flow flow = retpoline_flow(finder->file, &instruction);
        if (flow == FLOW_RETURN || (flow == FLOW_END && !is_trap(&instruction)) ||
            (flow == FLOW_JUMP_INDIRECT && !leads_to_noreturn_import(finder, &instruction)))
            return true;
        if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
            pending[count++] = instruction.next + instruction.immediate;
        if (flow == FLOW_NEXT || flow == FLOW_BRANCH ||
            (flow == FLOW_CALL && callee_returns(finder, &instruction, depth + 1)))
            pending[count++] = instruction.next;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by CALLEE_MAX_DEPTH
static bool callee_returns(struct function_finder *finder, const struct instruction *call,
                           unsigned depth)
{
    if (call->opcode != 0xe8)
        return !leads_to_noreturn_import(finder, call);
    uint64_t callee = call->next + call->immediate;
    unsigned returns;
    if (function_finder_recall(finder, FACT_MAY_RETURN, callee, &returns))
        return returns;
    if (depth == CALLEE_MAX_DEPTH || finder->callees_left == 0)
        return true;
    finder->callees_left--;
    /* While a function is being analysed, a recursive call to it is assumed to return. */
    function_finder_remember(finder, FACT_MAY_RETURN, callee, true);
    return function_finder_remember(finder, FACT_MAY_RETURN, callee,
                                    reaches_return(finder, callee, depth));
}

bool function_finder_call_returns(struct function_finder *finder, const struct instruction *call)
{
    finder->callees_left = CALLEES_MAX;
    return !is_last_in_function(finder, call) && callee_returns(finder, call, 0);
}
