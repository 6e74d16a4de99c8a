/*
 * Finds the function around an address from instructions alone. A function is the unbroken run of
 * code that can be reached from its start, and the next function begins where that run ends.
 */
#include "worker/arch/x86-64/function-finder.h"
#include "worker/arch/x86-64/function-starts.h"

/* How far the search may begin before the address, and go on after it. */
#define SEARCH_MAX_BYTES (128u << 10)

struct sweep {
    struct function_finder *finder;
    struct elf_file *file;
    uint64_t low;
    uint64_t high;
    uint8_t *is_reached; /* for each byte from `low` on: whether an instruction there is reached */
    bool has_switch;     /* the present function jumps to places that are not known */
};

static void mark_reached(struct sweep *sweep, uint64_t start)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof start);
    g_array_append_val(pending, start);
    for (guint i = 0; i < pending->len; i++) {
        struct instruction instruction;
        for (uint64_t here = g_array_index(pending, uint64_t, i);
             here >= start && here < sweep->high && !sweep->is_reached[here - sweep->low] &&
             instruction_decode(sweep->file, here, &instruction);
             here = instruction.next) {
            sweep->is_reached[here - sweep->low] = true;
            enum flow flow = instruction_flow(&instruction);
            uint64_t target = instruction.next + instruction.immediate;
            if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
                g_array_append_val(pending, target);
            sweep->has_switch |= flow == FLOW_JUMP_INDIRECT && instruction.rm != OPERAND_RIP;
            if (flow >= FLOW_JUMP ||
                (flow == FLOW_CALL && !function_finder_call_returns(sweep->finder, &instruction)))
                break;
        }
    }
}

/* Returns the end of the function at `start`, which is `start` itself if no code is there. */
static uint64_t find_end(struct sweep *sweep, uint64_t start)
{
    sweep->has_switch = false;
    uint64_t end = start;
    struct instruction instruction;
    for (uint64_t here = start;
         here < sweep->high && instruction_decode(sweep->file, here, &instruction);
         here = instruction.next) {
        if (instruction_is_padding(&instruction)) {
            if (here == start)
                break;
            continue;
        }
        bool is_case = sweep->has_switch && !function_starts_has_prologue(sweep->file, here);
        if (here == start || is_case)
            mark_reached(sweep, here);
        if (!sweep->is_reached[here - sweep->low])
            break;
        end = instruction.next;
    }
    return end;
}

/* Narrows the sweep to the section of code around `address`. Returns whether the sweep then begins
 * at that section's start. */
static bool keep_to_section(struct sweep *sweep, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(sweep->file->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        bool starts_later = header.sh_addr >= sweep->low;
        sweep->low = MAX(sweep->low, header.sh_addr);
        sweep->high = MIN(sweep->high, header.sh_addr + header.sh_size);
        return starts_later;
    }
    return false;
}

bool arch_find_function(struct function_finder *finder, uint64_t address, uint64_t *start,
                        uint64_t *end)
{
    struct sweep sweep = {.finder = finder, .file = function_finder_file(finder)};
    if (!arch_is_native(sweep.file))
        return false;
    bool has_start = function_finder_bounds(finder, address, &sweep.low, &sweep.high);
    has_start |= keep_to_section(&sweep, address);
    if (!has_start || address - sweep.low > SEARCH_MAX_BYTES || address >= sweep.high)
        return false;
    sweep.high = MIN(sweep.high - address, SEARCH_MAX_BYTES) + address;
    g_autofree uint8_t *is_reached = sweep.is_reached = g_malloc0(sweep.high - sweep.low);

    for (*start = sweep.low; *start <= address; *start = *end) {
        uint64_t described;
        if (elf_file_function_bounds(sweep.file, *start, &described, end) && *end <= address)
            continue;
        *end = find_end(&sweep, *start);
        if (*end > address)
            return true;
        struct instruction padding;
        if (*end == *start)
            *end = instruction_decode(sweep.file, *start, &padding) ? padding.next : *start + 1;
    }
    return false;
}
