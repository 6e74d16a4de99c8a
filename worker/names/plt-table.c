/* Linkers order and size stubs as they like, so each is decoded to find its slot in the GOT. */
#include "worker/names/plt-table.h"

#include <string.h>

#include "common/byte-cursor.h"
#include "worker/names/range-index.h"

#define STUB_BYTES 16
#define SHORT_STUB_BYTES 8

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11 "\x41\xbb"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH_NUMBER "\x68"
#define TWO_BYTE_NOP "\x66\x90"

struct plt_table {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    GArray *sections;    /* ranges; a value is the size of a stub */
    GHashTable *targets; /* a slot's address to a name; made on first use */
};

static struct byte_cursor code_at(const struct elf_file *file, uint64_t address)
{
    struct byte_cursor code = {0};
    code.bytes = elf_file_bytes(file, address, &code.size);
    return code;
}

static bool take(struct byte_cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    if (!code->bytes || size > code->size - code->position ||
        memcmp(code->bytes + code->position, bytes, size) != 0)
        return false;
    code->position += size;
    return true;
}

static unsigned stub_size(const struct elf_file *file, uint64_t first_stub)
{
    struct byte_cursor code = code_at(file, first_stub);
    take(&code, BND_PREFIX);
    if (!take(&code, JUMP_THROUGH_SLOT))
        return STUB_BYTES;
    byte_cursor_signed(&code, 4);
    return take(&code, TWO_BYTE_NOP) || take(&code, "\x90") ? SHORT_STUB_BYTES : STUB_BYTES;
}

struct plt_table *plt_table_new(const struct elf_file *file, const struct symbol_table *symbols)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct plt_table *table = g_new0(struct plt_table, 1);
    table->file = file;
    table->symbols = symbols;
    table->sections = range_index_new();

    GElf_Shdr header;
    for (size_t i = 0; file->header.e_machine == EM_X86_64 && i < G_N_ELEMENTS(names); i++)
        if (gelf_getshdr(elf_file_section(file, names[i]), &header))
            range_index_add(table->sections, header.sh_addr, header.sh_addr + header.sh_size,
                            stub_size(file, header.sh_addr));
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
    unsigned type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE)
        return symbol_table_name_at(table->symbols, relocation->r_addend);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
        return NULL;

    Elf_Scn *symbols = elf_getscn(table->file->elf, symbols_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation->r_info), &symbol))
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
        Elf_Data *relocations = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
            const char *name = target_name(table, header.sh_link, &relocation);
            if (name && *name)
                g_hash_table_insert(table->targets, GSIZE_TO_POINTER(relocation.r_offset),
                                    (void *)name);
        }
    }
}

static bool find_slot(const struct elf_file *file, uint64_t stub, uint64_t *slot)
{
    struct byte_cursor code = code_at(file, stub);
    /* Beside a .plt.sec, the stubs in .plt only bind lazily: they push a relocation's number. */
    if (take(&code, ENDBR64) && take(&code, PUSH_NUMBER)) {
        Elf_Data *relocations = elf_getdata(elf_file_section(file, ".rela.plt"), NULL);
        GElf_Rela relocation;
        if (!gelf_getrela(relocations, byte_cursor_signed(&code, 4), &relocation))
            return false;
        *slot = relocation.r_offset;
        return !code.failed;
    }

    if (take(&code, MOVE_TO_R11))
        byte_cursor_signed(&code, 4);
    take(&code, BND_PREFIX);
    if (!take(&code, JUMP_THROUGH_SLOT))
        return false;
    int64_t distance = byte_cursor_signed(&code, 4);
    *slot = stub + code.position + distance;
    return !code.failed;
}

bool plt_table_find(struct plt_table *table, uint64_t address, struct symbol *stub)
{
    const struct range *section = range_index_find(table->sections, address);
    if (!section)
        return false;
    uint64_t start = address - (address - section->start) % section->value;
    uint64_t slot;
    if (!find_slot(table->file, start, &slot))
        return false;

    if (!table->targets)
        read_targets(table);
    const char *name = g_hash_table_lookup(table->targets, GSIZE_TO_POINTER(slot));
    *stub =
        (struct symbol){.name = name, .address = start, .size = section->value, .is_public = true};
    return true;
}
