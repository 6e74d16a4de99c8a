/* Each linker orders and sizes stubs differently, so every stub is decoded to find its GOT slot. */
#include "worker/names/plt-table.h"

#include "worker/arch/arch.h"
#include "worker/names/range-index.h"

/* The retpoline cannot be named after its target, since every stub of the PLT goes through it. */
#define SHARED_STUB_NAME "retpoline"

struct plt_table {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    GArray *sections;    /* a range index; each value is the size of the range's stubs, or 0 for a
                            shared retpoline */
    GHashTable *targets; /* maps a GOT slot's address to a name; filled on first use */
};

struct plt_table *plt_table_new(const struct elf_file *file, const struct symbol_table *symbols)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct plt_table *table = g_new0(struct plt_table, 1);
    table->file = file;
    table->symbols = symbols;
    table->sections = range_index_new();

    GElf_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!gelf_getshdr(elf_file_section(file, names[i]), &header))
            continue;
        unsigned header_bytes;
        unsigned stub_bytes = arch_plt_stub_bytes(file, header.sh_addr, &header_bytes);
        if (!stub_bytes || header_bytes >= header.sh_size)
            continue;
        if (header_bytes)
            range_index_add(table->sections, header.sh_addr, header.sh_addr + header_bytes, 0);
        range_index_add(table->sections, header.sh_addr + header_bytes,
                        header.sh_addr + header.sh_size, stub_bytes);
    }
    range_index_sort(table->sections);
    return table;
}

void plt_table_free(struct plt_table *table)
{
    g_array_unref(table->sections);
    g_clear_pointer(&table->targets, g_hash_table_unref);
    g_free(table);
}

static const char *target_name(const struct plt_table *table, size_t symbols_index,
                               const GElf_Rela *relocation)
{
    enum slot_kind kind = arch_slot_kind(relocation);
    if (kind == SLOT_IFUNC)
        return symbol_table_name_at(table->symbols, relocation->r_addend);
    if (kind != SLOT_SYMBOL)
        return NULL;

    Elf_Scn *symbols = elf_getscn(table->file->elf, symbols_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_file_table(symbols), GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(table->file->elf, header.sh_link, symbol.st_name);
}

static void read_targets(struct plt_table *table)
{
    table->targets = g_hash_table_new(NULL, NULL);
    Elf *elf = table->file->elf;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *relocations = elf_file_table(section);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
            const char *name = target_name(table, header.sh_link, &relocation);
            if (name && *name)
                g_hash_table_insert(table->targets, GSIZE_TO_POINTER(relocation.r_offset),
                                    (void *)name);
        }
    }
}

bool plt_table_find(struct plt_table *table, uint64_t address, struct symbol *stub)
{
    const struct range *section = range_index_find(table->sections, address);
    if (!section)
        return false;
    if (!section->value) {
        *stub = (struct symbol){.name = SHARED_STUB_NAME,
                                .address = section->start,
                                .size = section->size,
                                .is_public = true};
        return true;
    }
    uint64_t start = address - (address - section->start) % section->value;
    uint64_t slot;
    if (!arch_plt_find_slot(table->file, start, &slot))
        return false;

    if (!table->targets)
        read_targets(table);
    const char *name = g_hash_table_lookup(table->targets, GSIZE_TO_POINTER(slot));
    *stub =
        (struct symbol){.name = name, .address = start, .size = section->value, .is_public = true};
    return true;
}
