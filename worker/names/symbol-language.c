#include "worker/names/symbol-language.h"
#include "worker/elf/elf-file.h"

#include <string.h>

#include "worker/names/symbol-name.h"

#define OCAML_WITNESS "frametable"
#define ADA_MAIN_PREFIX "_ada_"
#define ADA_SEPARATOR "__"
/* The limit on how deeply an Ada unit is nested in its parents. */
#define ADA_PARENTS_MAX 16

/* GNAT has a counter of elaborations for most units, and its binder a version for each unit's
 * specification and body. */
static const char *const ada_witnesses[] = {"_E", "S", "B", NULL};

/* These are listed as sources of any program. */
static const char *const startup_files[] = {"",           "crt1.o",        "Scrt1.o",
                                            "crtstuff.c", "crtfastmath.c", "crtfastmath.o",
                                            "abi-note.c", "init.c",        NULL};

struct symbol_languages {
    GPtrArray *files;

    GHashTable *witnesses; /* a set of symbols' names; NULL until the files have been read */
    bool has_ada;
    bool has_fortran;
    bool has_fortran_source;
    bool has_other_source;
};

struct symbol_languages *symbol_languages_new(Elf *const *files, size_t count)
{
    struct symbol_languages *languages = g_new0(struct symbol_languages, 1);
    languages->files = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (files[i])
            g_ptr_array_add(languages->files, files[i]);
    return languages;
}

void symbol_languages_free(struct symbol_languages *languages)
{
    g_clear_pointer(&languages->witnesses, g_hash_table_unref);
    g_ptr_array_unref(languages->files);
    g_free(languages);
}

static enum source_language language_of_source(const char *file)
{
    static const struct {
        enum source_language language;
        const char *const extensions[10];
    } known[] = {
        {SOURCE_C, {".c", ".cc", ".cpp", ".cxx"}},
        {SOURCE_FORTRAN, {".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08"}},
        {SOURCE_ADA, {".adb", ".ads"}},
    };
    const char *dot = file ? strrchr(file, '.') : NULL;
    for (size_t i = 0; dot && i < G_N_ELEMENTS(known); i++)
        for (const char *const *extension = known[i].extensions; *extension; extension++)
            if (g_ascii_strcasecmp(dot, *extension) == 0)
                return known[i].language;
    return SOURCE_UNKNOWN;
}

static bool is_witness(const char *name, int type)
{
    if (type == STT_OBJECT && g_ascii_islower(*name))
        for (const char *const *suffix = ada_witnesses; *suffix; suffix++)
            if (g_str_has_suffix(name, *suffix))
                return true;
    return type != STT_FUNC && g_str_has_suffix(name, OCAML_WITNESS);
}

static void note_symbol(struct symbol_languages *languages, const char *name, int type)
{
    if (type == STT_FILE) {
        enum source_language language = language_of_source(name);
        languages->has_ada |= language == SOURCE_ADA;
        languages->has_fortran_source |= language == SOURCE_FORTRAN;
        languages->has_fortran |= language == SOURCE_FORTRAN;
        languages->has_other_source |=
            language != SOURCE_FORTRAN && !g_strv_contains(startup_files, name);
        return;
    }
    languages->has_ada |= g_str_has_prefix(name, "__gnat_");
    languages->has_fortran |= g_str_has_prefix(name, "_gfortran_");
    if (is_witness(name, type))
        g_hash_table_add(languages->witnesses, (void *)name);
}

static void read_file(struct symbol_languages *languages, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *symbols = elf_file_table(section);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
            note_symbol(languages, elf_strptr(elf, header.sh_link, symbol.st_name) ?: "",
                        GELF_ST_TYPE(symbol.st_info));
    }
}

static void read_files(struct symbol_languages *languages)
{
    if (languages->witnesses)
        return;
    languages->witnesses = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < languages->files->len; i++)
        read_file(languages, languages->files->pdata[i]);
}

static bool has_witness(const struct symbol_languages *languages, const char *name, size_t length,
                        const char *suffix)
{
    g_autofree char *witness = g_strdup_printf("%.*s%s", (int)length, name, suffix);
    return g_hash_table_contains(languages->witnesses, witness);
}

/* Whether the name, or a part of it that ends before a separator, is that of an Ada unit. */
static bool is_in_ada_unit(const struct symbol_languages *languages, const char *name)
{
    size_t length = 0;
    for (unsigned i = 0; i < ADA_PARENTS_MAX && name[length]; i++) {
        const char *separator = strstr(name + length + 1, ADA_SEPARATOR);
        length = separator ? (size_t)(separator - name) : strlen(name);
        for (const char *const *suffix = ada_witnesses; *suffix; suffix++)
            if (has_witness(languages, name, length, *suffix))
                return true;
    }
    return false;
}

enum source_language symbol_languages_find(struct symbol_languages *languages,
                                           const struct symbol *symbol, bool is_imported)
{
    enum source_language of_source = language_of_source(symbol->file);
    if (of_source != SOURCE_UNKNOWN)
        return of_source;

    g_autofree char *name = symbol_name_stem(symbol->name);
    size_t ocaml_length = language_name_ocaml_prefix_length(name);
    bool is_ada_main = g_str_has_prefix(name, ADA_MAIN_PREFIX);
    bool may_be_ada = is_ada_main || (g_ascii_islower(*name) && strstr(name, ADA_SEPARATOR));
    bool may_be_in_module = language_name_is_in_fortran_module(name);
    bool may_be_external = !is_imported && g_ascii_islower(*name) && g_str_has_suffix(name, "_");
    if (!ocaml_length && !may_be_ada && !may_be_in_module && !may_be_external)
        return SOURCE_UNKNOWN;

    read_files(languages);
    if (ocaml_length && has_witness(languages, name, ocaml_length, OCAML_WITNESS))
        return SOURCE_OCAML;
    if (may_be_ada && languages->has_ada && (is_ada_main || is_in_ada_unit(languages, name)))
        return SOURCE_ADA;
    /* C reserves the names of a module's procedures, so they need less proof than "relax_". */
    bool is_fortran = may_be_in_module ? languages->has_fortran || !languages->has_other_source
                                       : may_be_external && languages->has_fortran_source &&
                                             !languages->has_other_source;
    return is_fortran ? SOURCE_FORTRAN : SOURCE_UNKNOWN;
}
