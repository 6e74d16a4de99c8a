#include "worker/elf/python-file.h"

#include <string.h>

/* Every file is searched, so large tables are left out. A dynamic executable or a library exports
 * the interpreter's symbols, and a static program is seldom larger than this. */
#define SYMBOL_NAMES_MAX_BYTES (8u << 20)

#define EVAL_PREFIX "PyEval_EvalFrame"
#define EVAL_LOOP "_" EVAL_PREFIX "Default"
#define VERSION_VARIABLE "Py_Version"

/* Py_Version is new in 3.11. An earlier version is known by a function that it was first to have.
 */
static const struct {
    const char *name;
    uint32_t minor;
} first_exports[] = {
    {EVAL_LOOP, 6},       {"PyContext_New", 7},  {"PyCode_NewWithPosOnlyArgs", 8},
    {"PyCMethod_New", 9}, {"PyAIter_Check", 10},
};

static void note_symbol(const struct elf_file *file, const char *name, const GElf_Sym *symbol,
                        struct python_file *python)
{
    uint32_t version = 0; /* 0xMMmmppLS */
    if (g_str_equal(name, VERSION_VARIABLE) &&
        elf_file_read(file, symbol->st_value, &version, sizeof version))
        python->minor = MAX(python->minor, version >> 16 & 0xff);
    for (size_t i = 0; i < G_N_ELEMENTS(first_exports); i++)
        if (g_str_equal(name, first_exports[i].name))
            python->minor = MAX(python->minor, first_exports[i].minor);
    if (g_str_equal(name, EVAL_LOOP)) {
        python->eval_address = symbol->st_value;
        python->eval_size = symbol->st_size;
    }
}

static bool mentions_python(Elf_Scn *names)
{
    GElf_Shdr header;
    const Elf_Data *text = gelf_getshdr(names, &header) && header.sh_size <= SYMBOL_NAMES_MAX_BYTES
                               ? elf_rawdata(names, NULL)
                               : NULL;
    return text && text->d_buf &&
           memmem(text->d_buf, text->d_size, EVAL_PREFIX, strlen(EVAL_PREFIX));
}

static bool read_symbols(const struct elf_file *file, const char *table, struct python_file *python)
{
    Elf_Scn *section = elf_file_section(file, table);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !mentions_python(elf_getscn(file->elf, header.sh_link)))
        return false;

    *python = (struct python_file){0};
    bool is_python = false;
    Elf_Data *symbols = elf_file_table(section);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name || symbol.st_shndx == SHN_UNDEF)
            continue;
        is_python |= g_str_equal(name, EVAL_LOOP) || g_str_equal(name, EVAL_PREFIX "Ex");
        note_symbol(file, name, &symbol, python);
    }
    return is_python;
}

bool python_file_read(const struct elf_file *file, struct python_file *python)
{
    return read_symbols(file, ".dynsym", python) || read_symbols(file, ".symtab", python);
}
