#include "client/source/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "common/error.h"
#include "common/search.h"

#define SCOPE_MAX_DEPTH 256

struct symbol {
    struct code_range range;
    const char *name;
};

struct binary {
    GBytes *content;
    Elf *elf;
    Elf *debug_elf;
    Dwarf *dwarf;
    GArray *symbols;     /* struct symbol, sorted by address */
    GHashTable *imports; /* symbol names, by the address of their GOT slot */
    bool has_unit;
    Dwarf_Die unit; /* the compilation unit of the last address looked up */
};

static void add_symbols(struct binary *binary, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        struct symbol symbol = {{entry.st_value, entry.st_size},
                                elf_strptr(elf, header->sh_link, entry.st_name)};
        if (GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size && symbol.name)
            g_array_append_val(binary->symbols, symbol);
    }
}

static void add_imports(struct binary *binary, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    GElf_Shdr table_header;
    GElf_Rela entry;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &table_header))
        return;
    for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++)
        if (gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(entry.r_info), &symbol) &&
            symbol.st_name)
            g_hash_table_insert(binary->imports, GSIZE_TO_POINTER(entry.r_offset),
                                elf_strptr(elf, table_header.sh_link, symbol.st_name));
}

static void read_sections(struct binary *binary, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_symbols(binary, elf, section, &header);
        else if (header.sh_type == SHT_RELA)
            add_imports(binary, elf, section, &header);
    }
}

static int compare_symbols(const void *left, const void *right)
{
    uint64_t a = ((const struct symbol *)left)->range.address;
    uint64_t b = ((const struct symbol *)right)->range.address;
    return (a > b) - (a < b);
}

static bool has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    g_autoptr(GString) found = g_string_new(NULL);
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(found, "%02x", ((const uint8_t *)bytes)[i]);
    return size > 0 && strcmp(found->str, wanted) == 0;
}

static Elf *open_elf(GBytes *content)
{
    return elf_memory((char *)g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

static void open_debug_file(struct binary *binary, GBytes *content)
{
    binary->debug_elf = open_elf(content);
    if (!binary->debug_elf)
        return;
    read_sections(binary, binary->debug_elf);
    binary->dwarf = dwarf_begin_elf(binary->debug_elf, DWARF_C_READ, NULL);
}

struct binary *binary_open(const struct module_files *files, const char *build_id, GError **error)
{
    scoped(binary) binary = g_new0(struct binary, 1);
    binary->content = files->binary;
    binary->symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    binary->imports = g_hash_table_new(NULL, NULL);
    elf_version(EV_CURRENT);
    binary->elf = open_elf(files->binary);

    GElf_Ehdr header;
    if (!*build_id)
        return error_set(error, ERROR_FAILED,
                         "has no build-id to prove that it is the build that ran: link it with "
                         "-Wl,--build-id, and record again");
    if (!gelf_getehdr(binary->elf, &header) || !has_build_id(binary->elf, build_id))
        return error_set(error, ERROR_FAILED,
                         "is not the build that ran (build-id %s): record again, or name a folder "
                         "that has that build with --debug-dir DIR",
                         build_id);
    if (header.e_machine != EM_X86_64)
        return error_set(error, ERROR_FAILED, "is not x86-64 code: leave out --asm");

    read_sections(binary, binary->elf);
    binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
    if (!binary->dwarf && files->debug_file)
        open_debug_file(binary, files->debug_file);
    g_array_sort(binary->symbols, compare_symbols);
    return g_steal_pointer(&binary);
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    dwarf_end(binary->dwarf);
    elf_end(binary->debug_elf);
    elf_end(binary->elf);
    g_array_unref(binary->symbols);
    g_hash_table_unref(binary->imports);
    g_free(binary);
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    return 0;
}

const uint8_t *binary_code(const struct binary *binary, uint64_t address, size_t *size)
{
    size_t file_size;
    const uint8_t *bytes = g_bytes_get_data(binary->content, &file_size);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr;
        uint64_t offset = segment.p_offset + within;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz || offset >= file_size)
            continue;
        *size = MIN(*size, MIN(segment.p_filesz - within, file_size - offset));
        return bytes + offset;
    }
    return NULL;
}

const char *binary_symbol(const struct binary *binary, uint64_t address, struct code_range *range)
{
    const struct symbol *symbols = (struct symbol *)binary->symbols->data;
    size_t after = LOWER_BOUND(i, binary->symbols->len, symbols[i].range.address <= address);
    if (!after || address - symbols[after - 1].range.address >= symbols[after - 1].range.size)
        return NULL;
    *range = symbols[after - 1].range;
    return symbols[after - 1].name;
}

const char *binary_import(const struct binary *binary, uint64_t slot)
{
    return g_hash_table_lookup(binary->imports, GSIZE_TO_POINTER(slot));
}

/* dwarf_addrdie() is not used, because it needs .debug_aranges, which clang does not write. */
static bool find_unit(struct binary *binary, uint64_t address)
{
    binary->has_unit = binary->has_unit && dwarf_haspc(&binary->unit, address) > 0;
    for (Dwarf_CU *unit = NULL;
         !binary->has_unit &&
         dwarf_get_units(binary->dwarf, unit, &unit, NULL, NULL, &binary->unit, NULL) == 0;)
        binary->has_unit = dwarf_haspc(&binary->unit, address) > 0;
    return binary->has_unit;
}

/* Finds the next function or inlined call inside `scope` that contains the address. */
static bool find_inner(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *inner)
{
    Dwarf_Die die;
    if (depth > SCOPE_MAX_DEPTH || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&die, address) > 0) {
            *inner = die;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
             tag == DW_TAG_structure_type) &&
            find_inner(&die, address, depth + 1, inner))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

uint32_t binary_line(struct binary *binary, uint64_t address, uint32_t defined_line,
                     const char **path)
{
    if (!binary->dwarf || !find_unit(binary, address))
        return 0;
    Dwarf_Die scope = binary->unit;
    Dwarf_Die inner;
    do {
        if (!find_inner(&scope, address, 0, &inner))
            return 0;
        scope = inner;
    } while (defined_line && number_of(&scope, DW_AT_decl_line) != defined_line);

    Dwarf_Files *files;
    if (find_inner(&scope, address, 0, &inner)) {
        *path = dwarf_getsrcfiles(&binary->unit, &files, NULL) == 0
                    ? dwarf_filesrc(files, number_of(&inner, DW_AT_call_file), NULL, NULL)
                    : NULL;
        return *path ? number_of(&inner, DW_AT_call_line) : 0;
    }
    int line;
    Dwarf_Line *row = dwarf_getsrc_die(&binary->unit, address);
    *path = dwarf_linesrc(row, NULL, NULL);
    return *path && dwarf_lineno(row, &line) == 0 ? line : 0;
}
