#include "worker/names/name-reader.h"

#include <string.h>

#include "worker/arch/arch.h"
#include "worker/names/dwarf-frames.h"
#include "worker/names/go-frames.h"
#include "worker/names/ifunc-table.h"
#include "worker/names/plt-table.h"
#include "worker/names/symbol-language.h"
#include "worker/names/symbol-name.h"
#include "worker/names/symbol-table.h"

#define STUB_SUFFIX "@plt"
/* The symbol of every Fortran program. Only DWARF has the program's own name. */
#define FORTRAN_MAIN "MAIN__"

struct name_reader {
    struct elf_file *file;
    struct dwarf_policy policy;
    debug_file_finder *find;
    void *context;

    /* The first lookup creates these. */
    struct debug_data *debug;
    struct symbol_table *symbols;
    struct symbol_languages *languages;
    struct plt_table *stubs;
    struct ifunc_table *ifuncs;
    struct unit_table *units; /* NULL without DWARF */
    struct go_table *go;      /* NULL without Go code */

    struct function_finder *finder;
    struct frame_list list;
};

struct name_reader *name_reader_new(struct elf_file *file, struct dwarf_policy policy,
                                    debug_file_finder *find, void *context)
{
    struct name_reader *reader = g_new0(struct name_reader, 1);
    reader->file = file;
    reader->policy = policy;
    reader->find = find;
    reader->context = context;
    reader->finder = function_finder_new(file);
    reader->list.names = g_ptr_array_new_with_free_func(g_free);
    return reader;
}

void name_reader_free(struct name_reader *reader)
{
    g_clear_pointer(&reader->go, go_table_free);
    g_clear_pointer(&reader->units, unit_table_free);
    g_clear_pointer(&reader->ifuncs, ifunc_table_free);
    g_clear_pointer(&reader->stubs, plt_table_free);
    g_clear_pointer(&reader->languages, symbol_languages_free);
    g_clear_pointer(&reader->symbols, symbol_table_free);
    g_clear_pointer(&reader->debug, debug_data_free);
    function_finder_free(reader->finder);
    g_ptr_array_unref(reader->list.names);
    g_free(reader);
}

void name_reader_release_pages(const struct name_reader *reader)
{
    if (reader->debug && reader->debug->separate)
        elf_file_release_pages(reader->debug->separate);
    if (reader->debug && reader->debug->shared_file)
        elf_file_release_pages(reader->debug->shared_file);
    if (reader->units)
        unit_table_release_pages(reader->units);
}

static void open_tables(struct name_reader *reader)
{
    struct debug_data *debug =
        debug_data_open(reader->file, reader->policy, reader->find, reader->context);
    Elf *files[] = {reader->file->elf, debug->separate ? debug->separate->elf : NULL, debug->mini};
    reader->debug = debug;
    reader->symbols = symbol_table_new(files, G_N_ELEMENTS(files));
    reader->languages = symbol_languages_new(files, G_N_ELEMENTS(files));
    reader->stubs = plt_table_new(reader->file, reader->symbols);
    reader->ifuncs = ifunc_table_new(reader->file, reader->symbols);
    reader->units = debug->main.view
                        ? unit_table_new(debug, reader->symbols, reader->find, reader->context)
                        : NULL;
    reader->go = go_table_open(reader->file);
    if (reader->go)
        go_table_find_inlined_calls(reader->go);
    else if (!reader->units && !debug->missing && !reader->file->is_debug_file &&
             go_table_is_expected(reader->file))
        debug->missing = DEBUG_INFO_UNREADABLE;
}

static enum source_language language_of(struct name_reader *reader, const struct symbol *symbol,
                                        bool is_stub)
{
    enum source_language language = reader->units && !is_stub
                                        ? dwarf_frames_language_at(reader->units, symbol->address)
                                        : SOURCE_UNKNOWN;
    return language ?: symbol_languages_find(reader->languages, symbol, is_stub);
}

static void set_function(struct name_reader *reader, struct symbol symbol, const char *suffix)
{
    struct frame_list *list = &reader->list;
    list->frames[0].address = symbol.address;
    list->frames[0].size = symbol.size;
    if (!symbol.name)
        return;
    enum source_language language = language_of(reader, &symbol, *suffix);
    if (language == SOURCE_FORTRAN && reader->units && g_str_equal(symbol.name, FORTRAN_MAIN))
        symbol.name = dwarf_frames_symbol_at(reader->units, symbol.address) ?: symbol.name;

    scoped_language_name readable = language_name_decode(symbol.name, language);
    /* Decoding removes what makes a symbol unique in Rust, Ada, OCaml and Pascal. Several functions
     * may then have the same readable name, so `is_public` must be false. */
    bool is_unique = language == SOURCE_FORTRAN;
    if (!readable.name) {
        readable.name = symbol_name_readable(symbol.name);
        readable.signature = symbol_name_signature(symbol.name, readable.name);
        is_unique = readable.signature || !symbol_name_is_mangled(symbol.name);
    }
    char *name =
        g_strdup_printf("%.*s%s", (int)(STRING_MAX_BYTES - strlen(suffix)), readable.name, suffix);
    g_ptr_array_add(list->names, name);
    list->frames[0].name = name;
    list->frames[0].signature = readable.signature;
    g_ptr_array_add(list->names, g_steal_pointer(&readable.signature));
    list->frames[0].function_file = symbol.file;
    list->frames[0].is_public = symbol.is_public && is_unique;
}

/* If the linker has folded identical functions into one, this chooses the name of the function
 * whose lines DWARF gives. */
static void prefer_described_alias(const struct name_reader *reader, struct symbol *symbol)
{
    const char *name =
        reader->units ? dwarf_frames_symbol_at(reader->units, symbol->address) : NULL;
    if (name)
        symbol_table_prefer(reader->symbols, symbol, name);
}

static void identify_function(struct name_reader *reader, uint64_t address)
{
    struct frame_list *list = &reader->list;
    struct symbol symbol;
    uint64_t start, end;
    if (reader->go && go_frames_identify(reader->go, address, list))
        return;
    if (symbol_table_find(reader->symbols, address, &symbol)) {
        ifunc_table_rename(reader->ifuncs, &symbol);
        prefer_described_alias(reader, &symbol);
        set_function(reader, symbol, "");
        return;
    }
    if (reader->units && dwarf_frames_identify(reader->units, address, list))
        return;
    if (elf_file_function_bounds(reader->file, address, &start, &end)) {
        /* Assembly often has symbols without a size. The FDE supplies the size. */
        const char *name = symbol_table_name_at(reader->symbols, start);
        /* The FDE of a signal trampoline starts one byte before its code. */
        name = name ? name : symbol_table_name_at(reader->symbols, start + 1);
        symbol =
            (struct symbol){.name = name, .address = start, .size = MIN(end - start, UINT32_MAX)};
        ifunc_table_rename(reader->ifuncs, &symbol);
        set_function(reader, symbol, "");
    } else if (symbol_table_find_label(reader->symbols, address, &symbol) &&
               !elf_file_function_bounds(reader->file, symbol.address, &start, &end)) {
        set_function(reader, symbol, "");
    } else if (arch_find_function(reader->finder, address, &start, &end)) {
        set_function(reader, (struct symbol){.address = start, .size = end - start}, "");
    }
}

static void read_address(struct name_reader *reader, uint64_t address)
{
    struct symbol stub;
    if (plt_table_find(reader->stubs, address, &stub)) {
        set_function(reader, stub, STUB_SUFFIX);
        return;
    }
    identify_function(reader, address);
    /* A Go program that was linked with -w can still have the DWARF of its C code. */
    bool has_dwarf = reader->units && dwarf_frames_add(reader->units, address, &reader->list);
    if (!has_dwarf && reader->go)
        go_frames_add_inlined(reader->go, address, &reader->list);
}

/* `address` is NULL for an offset that no segment loads. */
static const struct read_frame *read_frames(struct name_reader *reader, const uint64_t *address,
                                            size_t *count)
{
    if (!reader->debug)
        open_tables(reader);

    struct frame_list *list = &reader->list;
    g_ptr_array_set_size(list->names, 0);
    list->frames[0] = (struct read_frame){.debug_info = reader->debug->missing};
    list->count = 1;
    if (address)
        read_address(reader, *address);
    *count = list->count;
    return list->frames;
}

const struct read_frame *name_reader_read(struct name_reader *reader, uint64_t offset,
                                          size_t *count)
{
    uint64_t address;
    return read_frames(reader, elf_file_address(reader->file, offset, &address) ? &address : NULL,
                       count);
}

const struct read_frame *name_reader_read_address(struct name_reader *reader, uint64_t address,
                                                  size_t *count)
{
    return read_frames(reader, &address, count);
}

bool name_reader_has_dwarf(const struct name_reader *reader)
{
    return reader->units != NULL;
}
