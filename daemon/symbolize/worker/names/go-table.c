/* The layouts are those of pcHeader, _func and moduledata in Go's runtime package. */
#include "daemon/symbolize/worker/names/go-table.h"

#include <string.h>

#include "daemon/symbolize/worker/elf/byte-cursor.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* A header's bytes 1 to 7: the rest of either magic number, padding, and the sizes of an
 * instruction and of a pointer. */
#define HEADER_SIGNATURE "\xff\xff\xff\0\0\1\10"

/* In words of 8 bytes. */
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
enum module_field {
    MODULE_FIELD_HEADER = 0,
    MODULE_FIELD_TEXT_START = 22
};

/* In words of 4 bytes. */
enum function_field {
    FUNCTION_NAME = 1,
    FUNCTION_FILES = 5,
    FUNCTION_LINES,
    FUNCTION_UNIT = 8
};

struct go_table {
    struct byte_cursor bytes;
    uint64_t header[HEADER_WORDS];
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

/* Newer versions leave it out of the header. */
static uint64_t text_start_of_module(const struct elf_file *file, uint64_t header_address)
{
    uint64_t address;
    struct byte_cursor module = section_bytes(file, ".go.module", &address);
    if (word_at(module, 0, MODULE_FIELD_HEADER, 8) != header_address)
        return 0;
    return word_at(module, 0, MODULE_FIELD_TEXT_START, 8);
}

static bool read_header(struct go_table *table, const struct elf_file *file, uint64_t address)
{
    uint32_t magic = word_at(table->bytes, 0, 0, 4);
    if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
        return false;
    for (unsigned i = 0; i < HEADER_WORDS; i++)
        table->header[i] = word_at(table->bytes, 0, i, 8);
    if (!table->header[HEADER_TEXT_START])
        table->header[HEADER_TEXT_START] = text_start_of_module(file, address);

    uint64_t offset;
    return table->header[HEADER_TEXT_START] &&
           elf_file_offset(file, table->header[HEADER_TEXT_START], &offset) &&
           table->header[HEADER_FUNCTIONS] < table->bytes.size &&
           table->header[HEADER_FUNCTION_COUNT] < table->bytes.size / 8;
}

static struct go_table *search_section(const struct elf_file *file, const char *name)
{
    uint64_t address = 0;
    struct byte_cursor section = section_bytes(file, name, &address);
    for (size_t at = 0; at + 8 <= section.size; at += 8) {
        if (memcmp(section.bytes + at + 1, HEADER_SIGNATURE, sizeof(HEADER_SIGNATURE) - 1) != 0)
            continue;
        struct go_table table = {.bytes = {.bytes = section.bytes + at, .size = section.size - at}};
        if (read_header(&table, file, address + at))
            return g_memdup2(&table, sizeof(table));
    }
    return NULL;
}

struct go_table *go_table_open(const struct elf_file *file)
{
    /* In a position-independent program, a C linker merges the table into .data.rel.ro. */
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!elf_file_section(file, ".go.buildinfo"))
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

/* A value that varies along a function is a run of pairs: a zigzag change, and how many bytes of
 * code it holds for. Negative when the run ends before `distance`. */
static int32_t value_at(const struct go_table *table, uint32_t run, uint64_t distance)
{
    struct byte_cursor pairs = table->bytes;
    pairs.position = table->header[HEADER_VALUES] + run;
    uint32_t value = -1;
    for (uint64_t end = 0; run && !pairs.failed;) {
        uint32_t change = byte_cursor_varint(&pairs);
        if (!change && end)
            break;
        value += (change >> 1) ^ -(change & 1);
        end += byte_cursor_varint(&pairs);
        if (distance < end)
            return (int32_t)value;
    }
    return -1;
}

static const char *path_at(const struct go_table *table, uint64_t function, uint64_t distance)
{
    int32_t file = value_at(table, word_at(table->bytes, function, FUNCTION_FILES, 4), distance);
    if (file < 0)
        return NULL;
    uint64_t index = word_at(table->bytes, function, FUNCTION_UNIT, 4) + file;
    return string_at(table, HEADER_PATHS,
                     word_at(table->bytes, table->header[HEADER_UNIT_FILES], index, 4));
}

static uint32_t line_at(const struct go_table *table, uint64_t function, uint64_t distance)
{
    int32_t line = value_at(table, word_at(table->bytes, function, FUNCTION_LINES, 4), distance);
    return MAX(line, 0);
}

/* The list holds pairs of a function's start and its record's offset, then the last one's end. */
static uint64_t function_start(const struct go_table *table, uint64_t index)
{
    return table->header[HEADER_TEXT_START] +
           word_at(table->bytes, table->header[HEADER_FUNCTIONS], 2 * index, 4);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct read_frame *frame)
{
    uint64_t low = 0, high = table->header[HEADER_FUNCTION_COUNT];
    if (address < function_start(table, low) || address >= function_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }

    uint64_t list = table->header[HEADER_FUNCTIONS];
    uint64_t function = list + word_at(table->bytes, list, 2 * low + 1, 4);
    uint64_t start = function_start(table, low);
    const char *function_file = path_at(table, function, 0);
    /* The C code that Go's own linker links in is listed too, without a source. */
    if (!function_file)
        return false;
    *frame = (struct read_frame){
        .name = string_at(table, HEADER_NAMES, word_at(table->bytes, function, FUNCTION_NAME, 4)),
        .address = start,
        .size = function_start(table, high) - start,
        .function_file = function_file,
        .function_line = line_at(table, function, 0),
        .file = path_at(table, function, address - start),
        .line = line_at(table, function, address - start),
        .debug_info = DEBUG_INFO_PRESENT,
    };
    return true;
}
