/* The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime package. */
#include "worker/elf/go-table.h"

#include <string.h>

#include "common/search.h"
#include "common/stream/dictionary.h"
#include "worker/elf/elf-pointers.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* Bytes 1 to 5 of the header are the same in both versions: the rest of the magic number, and
 * padding. Byte 6 is the size of the smallest instruction, which is the unit of code lengths. Byte
 * 7 is the size of a pointer. */
#define HEADER_SIGNATURE "\xff\xff\xff\0\0"
#define HEADER_INSTRUCTION_BYTES 6
#define HEADER_POINTER_BYTES 7

/* The fields of the header, as indexes of 8-byte words. */
enum header_field {
    HEADER_FUNCTION_COUNT = 1,
    HEADER_TEXT_START = 3,
    HEADER_NAMES,
    HEADER_UNIT_FILES,
    HEADER_PATHS,
    HEADER_VALUES,
    HEADER_FUNCTIONS,
    HEADER_WORDS,
};

/* moduledata has no version number, and most releases of Go move its fields. So only its first two
 * are taken by position. The others are recognised by their values, among this many words. */
#define MODULE_WORDS 96
#define MODULE_FIELD_HEADER 0
#define MODULE_FIELD_NAMES 1
/* How many inlined calls must make sense, for a word to count as the address of Go's funcdata. */
#define PROOF_CALLS 256

/* The fields of a function's record, as indexes of 4-byte words. */
enum function_field {
    FUNCTION_NAME = 1,
    FUNCTION_FRAME_SIZES = 4,
    FUNCTION_FILES,
    FUNCTION_LINES,
    FUNCTION_RUN_COUNT,
    FUNCTION_UNIT
};
/* LAST_WORD_* are byte positions in the last word of a function's record. After the record come two
 * lists of offsets: of its runs (Go's pcdata), and of its data (Go's funcdata). RUN_OF_* and
 * DATA_OF_* are indexes in those lists. */
#define LAST_WORD_FLAGS 1
#define LAST_WORD_DATA_COUNT 3
#define RUN_OF_INLINED_CALLS 2
#define DATA_OF_INLINED_CALLS 3

/* The sizes and field positions that differ between Go versions, in words of each struct. */
struct layout {
    unsigned function_words;
    unsigned call_words;
    unsigned call_name;
    unsigned call_position;
    unsigned call_function_line; /* 0 if this version has no such field */
};

static const struct layout layout_1_18 = {10, 5, 3, 4, 0};
static const struct layout layout_1_20 = {11, 4, 1, 2, 3};

struct go_table {
    const struct elf_file *file;
    const struct layout *layout;
    struct byte_cursor bytes;
    uint64_t header[HEADER_WORDS];
    uint64_t module[MODULE_WORDS];    /* all zeros if it was not found */
    struct byte_cursor function_data; /* empty unless go_table_find_inlined_calls() found it */
};

static uint64_t word_at(struct byte_cursor bytes, uint64_t base, uint64_t index, unsigned width)
{
    bytes.position = base + index * width;
    return byte_cursor_unsigned(&bytes, width);
}

static const char *string_at(const struct go_table *table, enum header_field part, uint64_t offset)
{
    uint64_t position = table->header[part] + offset;
    if (position >= table->bytes.size)
        return NULL;
    const char *text = (const char *)table->bytes.bytes + position;
    return memchr(text, 0, MIN(table->bytes.size - position, STRING_MAX_BYTES)) ? text : NULL;
}

static struct byte_cursor section_bytes(const struct elf_file *file, const char *name,
                                        uint64_t *address)
{
    struct byte_cursor bytes = {0};
    GElf_Shdr header;
    if (gelf_getshdr(elf_file_section(file, name), &header)) {
        bytes.bytes = elf_file_bytes(file, header.sh_addr, &bytes.size);
        bytes.size = MIN(bytes.size, header.sh_size);
        *address = header.sh_addr;
    }
    return bytes;
}

/* The list of functions holds a start and a record's offset for each function, and then the end of
 * the last function. */
static uint64_t function_start(const struct go_table *table, uint64_t index)
{
    return table->header[HEADER_TEXT_START] +
           word_at(table->bytes, table->header[HEADER_FUNCTIONS], 2 * index, 4);
}

/* moduledata begins with the addresses of the header and of the names. */
static bool try_module(struct go_table *table, uint64_t address, uint64_t header_address)
{
    uint64_t words[MODULE_WORDS];
    elf_pointers_read(table->file, address, words, MODULE_WORDS);
    if (words[MODULE_FIELD_NAMES] != header_address + table->header[HEADER_NAMES])
        return false;
    memcpy(table->module, words, sizeof words);
    return true;
}

static void find_module(struct go_table *table, uint64_t header_address)
{
    static const char *const sections[] = {".go.module", ".noptrdata"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        uint64_t address = 0;
        struct byte_cursor data = section_bytes(table->file, sections[i], &address);
        for (size_t at = 0; at + 8 <= data.size; at += 8)
            if (word_at(data, at, MODULE_FIELD_HEADER, 8) == header_address &&
                try_module(table, address + at, header_address))
                return;
    }
    for (struct elf_pointers pointers = {.file = table->file}; elf_pointers_next(&pointers);)
        if (pointers.value == header_address && try_module(table, pointers.address, header_address))
            return;
}

static bool is_code(const struct elf_file *file, uint64_t address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

/* Newer versions of Go leave the start of the code out of the header. moduledata has the start of
 * the first function beside the end of the last, and the list says how far apart those are. */
static uint64_t find_text_start(const struct go_table *table)
{
    uint64_t first = function_start(table, 0);
    uint64_t size = function_start(table, table->header[HEADER_FUNCTION_COUNT]) - first;
    for (size_t i = 0; i + 1 < MODULE_WORDS; i++) {
        uint64_t start = table->module[i];
        if (table->module[i + 1] - start == size && is_code(table->file, start))
            return start - first;
    }
    return 0;
}

static bool read_header(struct go_table *table, uint64_t address)
{
    uint32_t magic = word_at(table->bytes, 0, 0, 4);
    if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
        return false;
    table->layout = magic == MAGIC_GO_1_18 ? &layout_1_18 : &layout_1_20;
    elf_pointers_read(table->file, address, table->header, HEADER_WORDS);
    find_module(table, address);
    if (!table->header[HEADER_TEXT_START])
        table->header[HEADER_TEXT_START] = find_text_start(table);

    return table->header[HEADER_TEXT_START] &&
           is_code(table->file, table->header[HEADER_TEXT_START]) &&
           table->header[HEADER_FUNCTIONS] < table->bytes.size &&
           table->header[HEADER_FUNCTION_COUNT] < table->bytes.size / 8;
}

static struct go_table *search_section(const struct elf_file *file, const char *name)
{
    uint64_t address = 0;
    struct byte_cursor section = section_bytes(file, name, &address);
    for (size_t at = 0; at + 8 <= section.size; at += 8) {
        if (memcmp(section.bytes + at + 1, HEADER_SIGNATURE, sizeof(HEADER_SIGNATURE) - 1) != 0 ||
            section.bytes[at + HEADER_POINTER_BYTES] != 8)
            continue;
        struct go_table table = {.file = file,
                                 .bytes = {.bytes = section.bytes + at, .size = section.size - at}};
        if (read_header(&table, address + at))
            return g_memdup2(&table, sizeof(table));
    }
    return NULL;
}

bool go_table_is_expected(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo");
}

struct go_table *go_table_open(const struct elf_file *file)
{
    /* In a position-independent program, a C linker merges the table into .data.rel.ro. */
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!go_table_is_expected(file))
        return NULL;
    struct go_table *table = NULL;
    for (size_t i = 0; !table && i < G_N_ELEMENTS(sections); i++)
        table = search_section(file, sections[i]);
    return table;
}

void go_table_free(struct go_table *table)
{
    g_free(table);
}

const struct elf_file *go_table_file(const struct go_table *table)
{
    return table->file;
}

static uint32_t field_of(const struct go_table *table, const struct go_function *function,
                         uint64_t field)
{
    return word_at(table->bytes, function->record, field, 4);
}

static uint8_t last_word_byte(const struct go_table *table, const struct go_function *function,
                              unsigned index)
{
    return field_of(table, function, table->layout->function_words - 1) >> (8 * index);
}

static struct go_values values_of(const struct go_table *table, const struct go_function *function,
                                  uint64_t field)
{
    uint32_t run = field_of(table, function, field);
    struct go_values values = {function->start, function->start, -1, table->bytes,
                               table->bytes.bytes[HEADER_INSTRUCTION_BYTES]};
    values.pairs.position = table->header[HEADER_VALUES] + run;
    values.pairs.failed = !run;
    return values;
}

/* A run (one of Go's pcdata tables) is a list of pairs: a zigzag-encoded change of the value, and
 * the length of the code for which the new value holds. A change of zero ends the run, except in
 * the first pair. */
bool go_values_next(struct go_values *values)
{
    bool is_first = values->start == values->end;
    uint32_t change = byte_cursor_varint(&values->pairs);
    uint32_t code_bytes = byte_cursor_varint(&values->pairs) * values->instruction_bytes;
    if (values->pairs.failed || (!change && !is_first) || !code_bytes)
        return false;
    values->value = (int32_t)((uint32_t)values->value + ((change >> 1) ^ -(change & 1)));
    values->start = values->end;
    values->end += code_bytes;
    return true;
}

struct go_values go_table_frame_sizes(const struct go_table *table,
                                      const struct go_function *function)
{
    return values_of(table, function, FUNCTION_FRAME_SIZES);
}

/* Returns the value at `address` in the pcdata table that `field` points to, or a negative number
 * if that table ends before `address`. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint64_t field, uint64_t address)
{
    for (struct go_values values = values_of(table, function, field); go_values_next(&values);)
        if (address < values.end)
            return values.value;
    return -1;
}

struct go_position go_table_position(const struct go_table *table,
                                     const struct go_function *function, uint64_t address)
{
    int32_t file = value_at(table, function, FUNCTION_FILES, address);
    int32_t line = value_at(table, function, FUNCTION_LINES, address);
    if (file < 0)
        return (struct go_position){0};
    uint64_t index = (uint64_t)field_of(table, function, FUNCTION_UNIT) + file;
    uint64_t path = word_at(table->bytes, table->header[HEADER_UNIT_FILES], index, 4);
    return (struct go_position){string_at(table, HEADER_PATHS, path), MAX(line, 0)};
}

/* Whether one of the table's names starts exactly at `offset`. */
static bool is_name(const struct go_table *table, uint64_t offset)
{
    uint64_t position = table->header[HEADER_NAMES] + offset;
    return position < table->header[HEADER_UNIT_FILES] &&
           (!offset || !word_at(table->bytes, position - 1, 0, 1));
}

/* Returns the offset in funcdata of the function's list of inlined calls, or UINT32_MAX. */
static uint32_t calls_offset(const struct go_table *table, const struct go_function *function)
{
    uint64_t run_count = field_of(table, function, FUNCTION_RUN_COUNT);
    if (run_count <= RUN_OF_INLINED_CALLS ||
        last_word_byte(table, function, LAST_WORD_DATA_COUNT) <= DATA_OF_INLINED_CALLS)
        return UINT32_MAX;
    return field_of(table, function,
                    table->layout->function_words + run_count + DATA_OF_INLINED_CALLS);
}

/* The field of a function's record whose run has the number of the inlined call at each address. */
static unsigned calls_field(const struct go_table *table)
{
    return table->layout->function_words + RUN_OF_INLINED_CALLS;
}

/* Returns false unless the entry makes sense. A call's own caller has a lower number. */
static bool read_call(const struct go_table *table, struct byte_cursor data,
                      const struct go_function *function, int32_t number,
                      struct go_inlined_call *call)
{
    const struct layout *layout = table->layout;
    uint64_t entry = calls_offset(table, function) + (uint64_t)number * layout->call_words * 4;
    if (number < 0 || !data.bytes || entry + (uint64_t)layout->call_words * 4 > data.size)
        return false;

    uint64_t name = word_at(data, entry, layout->call_name, 4);
    *call = (struct go_inlined_call){
        .name = string_at(table, HEADER_NAMES, name),
        .function_line =
            layout->call_function_line ? word_at(data, entry, layout->call_function_line, 4) : 0,
        .call_address = function->start + word_at(data, entry, layout->call_position, 4),
    };
    return is_name(table, name) && call->name && call->name[0] &&
           call->call_address < function->end &&
           value_at(table, function, calls_field(table), call->call_address) < number;
}

bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call)
{
    return calls_offset(table, function) != UINT32_MAX &&
           read_call(table, table->function_data, function,
                     value_at(table, function, calls_field(table), address), call);
}

bool go_table_lacks_inlined_calls(const struct go_table *table, const struct go_function *function)
{
    return !table->function_data.bytes && calls_offset(table, function) != UINT32_MAX;
}

static struct go_function function_at(const struct go_table *table, uint64_t index)
{
    uint64_t list = table->header[HEADER_FUNCTIONS];
    struct go_function function = {
        .start = function_start(table, index),
        .end = function_start(table, index + 1),
        .record = list + word_at(table->bytes, list, 2 * index + 1, 4),
    };
    function.name = string_at(table, HEADER_NAMES, field_of(table, &function, FUNCTION_NAME));
    function.flags = last_word_byte(table, &function, LAST_WORD_FLAGS);
    return function;
}

/* Whether the program's first inlined calls all make sense if `data` is its funcdata. Zeros would
 * pass for calls at a function's first instruction, so most calls must be elsewhere. */
static bool fits_calls(const struct go_table *table, struct byte_cursor data)
{
    unsigned count = 0, inside_count = 0;
    for (uint64_t i = 0; i < table->header[HEADER_FUNCTION_COUNT] && count < PROOF_CALLS; i++) {
        struct go_function function = function_at(table, i);
        if (calls_offset(table, &function) == UINT32_MAX)
            continue;
        struct go_values numbers = values_of(table, &function, calls_field(table));
        while (count < PROOF_CALLS && go_values_next(&numbers)) {
            struct go_inlined_call call;
            if (numbers.value < 0)
                continue;
            if (!read_call(table, data, &function, numbers.value, &call))
                return false;
            count++;
            inside_count += call.call_address != function.start;
        }
    }
    return inside_count > count / 2;
}

void go_table_find_inlined_calls(struct go_table *table)
{
    struct byte_cursor found = {0};
    for (size_t i = 0; i < MODULE_WORDS; i++) {
        struct byte_cursor data = {0};
        data.bytes = elf_file_bytes(table->file, table->module[i], &data.size);
        if (!table->module[i] || !data.bytes || data.bytes == found.bytes ||
            !fits_calls(table, data))
            continue;
        if (found.bytes)
            return;
        found = data;
    }
    table->function_data = found;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t count = table->header[HEADER_FUNCTION_COUNT];
    if (address < function_start(table, 0) || address >= function_start(table, count))
        return false;
    *function = function_at(table, LOWER_BOUND(i, count, function_start(table, i + 1) <= address));
    /* The table also lists C code that Go's own linker has linked in. Such code has no source file,
     * and is rejected here. */
    return go_table_position(table, function, function->start).file != NULL;
}
