#include "daemon/symbolize/worker/names/name-reader.h"

#include "daemon/symbolize/worker/names/debug-data.h"
#include "daemon/symbolize/worker/names/plt-table.h"
#include "daemon/symbolize/worker/names/symbol-name.h"
#include "daemon/symbolize/worker/names/symbol-table.h"

struct name_reader {
    struct elf_file *file;
    debug_file_finder *find;
    void *context;

    /* Made by the first read. */
    struct debug_data *debug;
    struct symbol_table *symbols;
    struct plt_table *stubs;

    char *name; /* of frames[0] */
    struct read_frame frames[1];
};

struct name_reader *name_reader_new(struct elf_file *file, debug_file_finder *find, void *context)
{
    struct name_reader *reader = g_new0(struct name_reader, 1);
    reader->file = file;
    reader->find = find;
    reader->context = context;
    return reader;
}

void name_reader_free(struct name_reader *reader)
{
    g_clear_pointer(&reader->stubs, plt_table_free);
    g_clear_pointer(&reader->symbols, symbol_table_free);
    g_clear_pointer(&reader->debug, debug_data_free);
    g_free(reader->name);
    g_free(reader);
}

const struct read_frame *name_reader_read(struct name_reader *reader, uint64_t offset,
                                          size_t *count)
{
    if (!reader->debug) {
        struct debug_data *debug = debug_data_open(reader->file, reader->find, reader->context);
        Elf *files[] = {reader->file->elf, debug->separate ? debug->separate->elf : NULL,
                        debug->mini};
        reader->debug = debug;
        reader->symbols = symbol_table_new(files, G_N_ELEMENTS(files));
        reader->stubs = plt_table_new(reader->file, reader->symbols);
    }
    g_clear_pointer(&reader->name, g_free);
    struct symbol symbol = {0};
    uint64_t address, start, end;
    if (elf_file_address(reader->file, offset, &address) &&
        !symbol_table_find(reader->symbols, address, &symbol) &&
        elf_file_function_bounds(reader->file, address, &start, &end))
        symbol = (struct symbol){NULL, start, end - start};
    reader->name = symbol.name ? symbol_name_readable(symbol.name) : NULL;
    reader->frames[0] =
        (struct read_frame){.name = reader->name, .address = symbol.address, .size = symbol.size};
    *count = 1;
    return reader->frames;
}
