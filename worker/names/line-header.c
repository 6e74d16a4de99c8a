#include "worker/names/line-header.h"

#include <dwarf.h>
#include <string.h>

#include "common/stream/dictionary.h"

#define LENGTH_IS_64_BIT 0xffffffff

/* A directory or a file. */
struct path_entry {
    const char *name;
    uint64_t directory;
    char *path; /* made on first use */
};

struct header_parser {
    struct byte_cursor cursor;
    const struct line_sections *sections;
    unsigned offset_bytes;
};

static void skip(struct byte_cursor *cursor, uint64_t size)
{
    if (size > cursor->size - cursor->position)
        cursor->failed = true;
    else
        cursor->position += size;
}

static const char *string_at(const struct byte_cursor *section, uint64_t offset)
{
    if (offset >= section->size || !memchr(section->bytes + offset, 0, section->size - offset))
        return NULL;
    return (const char *)section->bytes + offset;
}

static const char *take_string(struct byte_cursor *cursor)
{
    const char *text = string_at(cursor, cursor->position);
    skip(cursor, text ? strlen(text) + 1 : UINT64_MAX);
    return text ? text : "";
}

/* Depending on its form, a field is a number, which is returned, or a string, which is put in
 * *text. */
static uint64_t take_field(struct header_parser *parser, uint64_t form, const char **text)
{
    struct byte_cursor *cursor = &parser->cursor;
    const struct line_sections *sections = parser->sections;
    switch (form) {
    case DW_FORM_string:
        *text = take_string(cursor);
        return 0;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *text = string_at(form == DW_FORM_strp ? &sections->strings : &sections->line_strings,
                          byte_cursor_unsigned(cursor, parser->offset_bytes));
        return 0;
    case DW_FORM_udata:
        return byte_cursor_varint(cursor);
    case DW_FORM_data1:
        return byte_cursor_unsigned(cursor, 1);
    case DW_FORM_data2:
        return byte_cursor_unsigned(cursor, 2);
    case DW_FORM_data4:
        return byte_cursor_unsigned(cursor, 4);
    case DW_FORM_data8:
        return byte_cursor_unsigned(cursor, 8);
    case DW_FORM_data16:
        skip(cursor, 16);
        return 0;
    case DW_FORM_block:
        skip(cursor, byte_cursor_varint(cursor));
        return 0;
    default:
        cursor->failed = true;
        return 0;
    }
}

/* In version 5, the meaning and form of each field are listed first, and the entries follow. */
static void read_described_entries(struct header_parser *parser, GArray *entries)
{
    struct byte_cursor *cursor = &parser->cursor;
    unsigned field_count = byte_cursor_unsigned(cursor, 1);
    const struct byte_cursor description = *cursor;
    for (unsigned i = 0; i < 2 * field_count; i++)
        byte_cursor_varint(cursor);

    for (uint64_t left = byte_cursor_varint(cursor); left && field_count && !cursor->failed;
         left--) {
        struct byte_cursor fields = description;
        struct path_entry entry = {0};
        for (unsigned i = 0; i < field_count; i++) {
            const char *text = NULL;
            uint64_t meaning = byte_cursor_varint(&fields);
            uint64_t number = take_field(parser, byte_cursor_varint(&fields), &text);
            if (meaning == DW_LNCT_path)
                entry.name = text;
            else if (meaning == DW_LNCT_directory_index)
                entry.directory = number;
        }
        if (!cursor->failed)
            g_array_append_val(entries, entry);
    }
}

/* Before version 5, the lists of directories and files count from 1 and end with an empty name. */
static void read_plain_entries(struct byte_cursor *cursor, struct line_header *header)
{
    struct path_entry entry = {0};
    g_array_append_val(header->directories, entry);
    g_array_append_val(header->files, entry);
    while (*(entry.name = take_string(cursor)))
        g_array_append_val(header->directories, entry);
    while (*(entry.name = take_string(cursor))) {
        entry.directory = byte_cursor_varint(cursor);
        byte_cursor_varint(cursor); /* time */
        byte_cursor_varint(cursor); /* size */
        g_array_append_val(header->files, entry);
    }
}

static void read_fields(struct header_parser *parser, struct line_header *header)
{
    struct byte_cursor *cursor = &parser->cursor;
    unsigned version = byte_cursor_unsigned(cursor, 2);
    if (version < 2 || version > 5)
        return;
    skip(cursor, version == 5 ? 2 : 0); /* the sizes of an address and a segment */
    uint64_t header_bytes = byte_cursor_unsigned(cursor, parser->offset_bytes);
    struct byte_cursor program = *cursor;
    skip(&program, header_bytes);

    header->instruction_bytes = byte_cursor_unsigned(cursor, 1);
    skip(cursor, version >= 4 ? 2 : 1); /* operations in an instruction; default_is_stmt */
    header->line_base = byte_cursor_signed(cursor, 1);
    header->line_range = byte_cursor_unsigned(cursor, 1);
    header->opcode_base = byte_cursor_unsigned(cursor, 1);
    header->operand_counts = cursor->bytes + cursor->position;
    skip(cursor, (uint64_t)header->opcode_base - 1);

    if (version == 5) {
        read_described_entries(parser, header->directories);
        read_described_entries(parser, header->files);
    } else {
        read_plain_entries(cursor, header);
    }
    if (!cursor->failed && !program.failed && header->line_range)
        header->program = program;
}

struct line_header *line_header_read(const struct line_sections *sections, uint64_t offset,
                                     const char *build_directory)
{
    struct line_header *header = g_new0(struct line_header, 1);
    header->build_directory = build_directory;
    header->directories = g_array_new(FALSE, FALSE, sizeof(struct path_entry));
    header->files = g_array_new(FALSE, FALSE, sizeof(struct path_entry));

    struct header_parser parser = {sections->programs, sections, .offset_bytes = 4};
    skip(&parser.cursor, offset);
    uint64_t length = byte_cursor_unsigned(&parser.cursor, parser.offset_bytes);
    if (length == LENGTH_IS_64_BIT) {
        parser.offset_bytes = 8;
        length = byte_cursor_unsigned(&parser.cursor, parser.offset_bytes);
    }
    if (!parser.cursor.failed && length <= parser.cursor.size - parser.cursor.position) {
        parser.cursor.size = parser.cursor.position + length;
        read_fields(&parser, header);
    }
    return header;
}

void line_header_free(struct line_header *header)
{
    for (guint i = 0; i < header->files->len; i++)
        g_free(g_array_index(header->files, struct path_entry, i).path);
    g_array_unref(header->files);
    g_array_unref(header->directories);
    g_free(header);
}

/* Appends `step` to `path` and resolves "..", so that all units agree on the path of an include
 * file. The result is relative if the build directory is: Debian's packages are built in ".". */
static void append_path(GString *path, const char *step)
{
    if (!step)
        return;
    if (*step == '/')
        g_string_assign(path, "/");
    g_auto(GStrv) parts = g_strsplit(step, "/", 0);
    for (char **part = parts; *part; part++) {
        if (!**part || g_str_equal(*part, "."))
            continue;
        const char *slash = strrchr(path->str, '/');
        const char *last = slash ? slash + 1 : path->str;
        if (g_str_equal(*part, "..") && path->len && !g_str_equal(last, ".."))
            g_string_truncate(path, slash ? MAX(slash - path->str, 1) : 0);
        else
            g_string_append_printf(path, "%s%s", *last ? "/" : "", *part);
    }
}

const char *line_header_path(struct line_header *header, uint64_t file)
{
    if (file >= header->files->len)
        return NULL;
    struct path_entry *entry = &g_array_index(header->files, struct path_entry, file);
    if (entry->path || !entry->name || entry->directory >= header->directories->len)
        return entry->path;

    /* From version 5 on, directory 0 is the build directory. */
    const struct path_entry *directories =
        &g_array_index(header->directories, struct path_entry, 0);
    g_autoptr(GString) path = g_string_new("");
    append_path(path, header->build_directory ? header->build_directory : directories[0].name);
    if (entry->directory)
        append_path(path, directories[entry->directory].name);
    append_path(path, entry->name);
    entry->path = g_strndup(path->str, MIN(path->len, STRING_MAX_BYTES));
    return entry->path;
}
