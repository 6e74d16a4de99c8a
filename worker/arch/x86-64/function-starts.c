#include "worker/arch/x86-64/function-starts.h"

#include <string.h>

#include "common/arch/registers.h"
#include "worker/arch/x86-64/instruction.h"

#define PROLOGUE_MAX_BYTES 32

struct search {
    const struct elf_file *file;
    uint64_t low;
    uint64_t high;
    GArray *starts;
};

static bool is_wanted(const struct search *search, uint64_t address)
{
    return address >= search->low && address < search->high;
}

static bool grows_stack(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return (opcode >= 0x50 && opcode <= 0x57) ||
           ((opcode == 0x81 || opcode == 0x83) && instruction->group == 5 &&
            !instruction->is_memory && instruction->rm == REGISTER_SP &&
            instruction->immediate > 0);
}

bool function_starts_has_prologue(const struct elf_file *file, uint64_t start)
{
    struct instruction instruction;
    for (uint64_t here = start; here - start < PROLOGUE_MAX_BYTES; here = instruction.next) {
        if (!instruction_decode(file, here, &instruction) ||
            instruction_flow(&instruction) != FLOW_NEXT)
            return false;
        if (grows_stack(&instruction))
            return true;
    }
    return false;
}

/* Skips .cold symbols: a function's cold part is entered with its frame already set up. */
static void add_symbols(struct search *search, Elf_Scn *section, size_t strings)
{
    Elf_Data *symbols = elf_file_table(section);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !is_wanted(search, symbol.st_value))
            continue;
        const char *name = elf_strptr(search->file->elf, strings, symbol.st_name);
        if (name && !strstr(name, ".cold"))
            g_array_append_val(search->starts, symbol.st_value);
    }
}

/* Returns the address that the instruction loads into a register, or 0. */
static uint64_t address_taken(const struct elf_file *file, const struct instruction *instruction)
{
    if (instruction->opcode == 0x8d && instruction->rm == OPERAND_RIP)
        return instruction->next + instruction->displacement;
    bool loads_constant = instruction->opcode >= 0xb8 && instruction->opcode <= 0xbf;
    return loads_constant && file->header.e_type == ET_EXEC ? instruction->immediate : 0;
}

/* Adds the targets of calls, and the addresses that the code loads into registers. A loaded address
 * may be a label inside a function, so it counts only if a prologue is there. */
static void add_references(struct search *search, uint64_t address, uint64_t end)
{
    struct instruction instruction;
    while (address < end) {
        if (!instruction_decode(search->file, address, &instruction)) {
            address++;
            continue;
        }
        address = instruction.next;
        bool is_call = instruction.opcode == 0xe8 && instruction.immediate != 0;
        uint64_t target =
            is_call ? address + instruction.immediate : address_taken(search->file, &instruction);
        if (target && is_wanted(search, target) &&
            (is_call || function_starts_has_prologue(search->file, target)))
            g_array_append_val(search->starts, target);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

GArray *function_starts_find(const struct elf_file *file, uint64_t low, uint64_t high)
{
    struct search search = {file, low, high, g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_symbols(&search, section, header.sh_link);

    /* Segments are in ascending order, but may overlap in a damaged file. Advancing `low` keeps any
     * byte from being decoded twice. */
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        uint64_t end = MIN(high, segment->p_vaddr + segment->p_filesz);
        if (segment->p_flags & PF_X) {
            add_references(&search, MAX(low, segment->p_vaddr), end);
            low = MAX(low, end);
        }
    }
    g_array_sort(search.starts, compare_addresses);
    return search.starts;
}
