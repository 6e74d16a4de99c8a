#include "worker/elf/jit-file.h"

#include <string.h>

#include "proto/jit.pb-c.h"
#include "worker/protocol/jit-symbols.h"

/* Node exports 2 MB of names. */
#define EXPORTED_NAMES_MAX_BYTES (8u << 20)
#define NAME_MAX_BYTES 160

/* Each is the start of the names that are listed. A name that is not exported is in .symtab, and
 * the code that reads the process can do without it. */
static const char *const hotspot_prefixes[] = {
    "gHotSpotVM",      HOTSPOT_GC_EPOCH,      HOTSPOT_UNLOADING_CYCLE,      HOTSPOT_SWEEPS,

    HOTSPOT_STUB_LIST, HOTSPOT_REDEFINITIONS, HOTSPOT_KEEPS_FRAME_POINTERS, NULL,
};
static const char *const v8_prefixes[] = {
    V8_CONSTANT_PREFIX, V8_MAJOR, V8_MINOR, V8_BYTECODE_SIZES, NULL,
};

static bool has_name(const Elf_Data *names, const char *name)
{
    return memmem(names->d_buf, names->d_size, name, strlen(name) + 1);
}

enum runtime_id jit_file_runtime(const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".dynstr");
    GElf_Shdr header;
    const Elf_Data *names =
        gelf_getshdr(section, &header) && header.sh_size <= EXPORTED_NAMES_MAX_BYTES
            ? elf_rawdata(section, NULL)
            : NULL;
    if (!names || !names->d_buf)
        return RUNTIME_NONE;
    return has_name(names, "gHotSpotVMStructs")                    ? RUNTIME_HOTSPOT
           : has_name(names, V8_CONSTANT_PREFIX "off_fp_function") ? RUNTIME_V8
                                                                   : RUNTIME_NONE;
}

static bool has_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* The address that the file's first byte would have, if all of it were mapped like its code. */
static uint64_t file_address(const struct elf_file *file)
{
    GElf_Phdr largest = {0};
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && segment->p_filesz > largest.p_filesz)
            largest = *segment;
    }
    return largest.p_vaddr - largest.p_offset;
}

GBytes *jit_file_list_symbols(const struct elf_file *file, enum runtime_id runtime)
{
    char *names[JIT_SYMBOLS_MAX];
    uint64_t addresses[JIT_SYMBOLS_MAX];
    uint64_t sizes[JIT_SYMBOLS_MAX];
    size_t count = 0;

    Elf_Scn *section = elf_file_section(file, ".symtab") ?: elf_file_section(file, ".dynsym");
    GElf_Shdr header;
    Elf_Data *table = gelf_getshdr(section, &header) ? elf_file_table(section) : NULL;
    uint64_t base = file_address(file);
    GElf_Sym symbol;
    for (int i = 0; count < JIT_SYMBOLS_MAX && gelf_getsym(table, i, &symbol); i++) {
        char *name = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF
                         ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                         : NULL;
        if (!name || strnlen(name, NAME_MAX_BYTES) == NAME_MAX_BYTES ||
            !has_prefix(name, runtime == RUNTIME_V8 ? v8_prefixes : hotspot_prefixes))
            continue;
        names[count] = name;
        addresses[count] = symbol.st_value - base;
        sizes[count++] = symbol.st_size;
    }

    Profd__JitSymbols list = PROFD__JIT_SYMBOLS__INIT;
    list.n_names = list.n_addresses = list.n_sizes = count;
    list.names = names;
    list.addresses = addresses;
    list.sizes = sizes;
    uint8_t *bytes = g_malloc(profd__jit_symbols__get_packed_size(&list) + 1);
    return g_bytes_new_take(bytes, profd__jit_symbols__pack(&list, bytes));
}
