#include "daemon/runtimes/python/code.h"

#include "common/byte-cursor.h"
#include "daemon/capture/bpf/python/layout-table.h"
#include "daemon/capture/bpf/python/records.h"
#include "daemon/modules/symbol-pool.h"

/* The flag of a function's code, as opposed to a file's or a class body's. */
#define CO_OPTIMIZED 1
/* Python keeps a byte of a path that is not UTF-8 as this plus the byte. */
#define ESCAPED_BYTES 0xdc00
#define REPLACEMENT_CHARACTER 0xfffd

#define MALLOC_OVERHEAD_BYTES 16
#define LOCATION_BYTES \
    (sizeof(struct location) + sizeof(struct symbol_info) + sizeof(struct named_frame))

/* Returns the text as UTF-8, or NULL if BPF could not read it. */
static char *read_text(struct byte_cursor *record, struct python_text text)
{
    struct byte_cursor units = {.bytes = byte_cursor_bytes(record, text.bytes), .size = text.bytes};
    if (record->failed || (text.width != 1 && text.width != 2 && text.width != 4))
        return NULL;
    GString *utf8 = g_string_sized_new(text.bytes);
    for (size_t i = 0; i < text.bytes / text.width; i++) {
        gunichar each = byte_cursor_unsigned(&units, text.width);
        if (each >= ESCAPED_BYTES + 0x80 && each <= ESCAPED_BYTES + 0xff)
            g_string_append_c(utf8, (char)(each - ESCAPED_BYTES));
        else
            g_string_append_unichar(utf8, each && g_unichar_validate(each) ? each
                                                                           : REPLACEMENT_CHARACTER);
    }
    if (text.is_cut)
        g_string_append(utf8, "…");
    size_t bytes = utf8->len + 1;
    return g_realloc(g_string_free(utf8, FALSE), bytes);
}

/* See `file_id` in chunk.proto. A name such as "<string>" is no path. */
static uint64_t file_id_of(const struct python_code_record *record, const char *path)
{
    uint64_t mounts = (uint64_t)record->mount_namespace << 32;
    if (*path == '<' || !*path)
        return 0;
    if (*path != '/')
        return mounts | record->working_directory;
    return mounts ? mounts | record->root : 0;
}

/* A comprehension or a lambda that is in no function is top-level code too. So is the function in
 * which 3.14 evaluates the annotations of a file or a class, whose lines span all of that. */
static bool is_function(const struct python_code_record *record, const char *name)
{
    return record->flags & CO_OPTIMIZED && !g_str_has_suffix(name, "__annotate__") &&
           (!g_str_has_suffix(name, ">") || strstr(name, ".<locals>."));
}

struct python_code *python_code_new(const struct runtime_section *content, uint32_t uid,
                                    uint64_t *id)
{
    struct byte_cursor bytes = {.bytes = content->bytes, .size = content->size};
    struct python_code_record record = BYTE_CURSOR_READ(&bytes, struct python_code_record);
    g_autofree char *name = read_text(&bytes, record.name);
    g_autofree char *path = read_text(&bytes, record.file);
    const uint8_t *lines = byte_cursor_bytes(&bytes, record.lines.bytes);
    if (bytes.failed || !name || !*name || !path || record.layout >= PYTHON_LAYOUT_COUNT)
        return NULL;

    struct encoded_lines table = {python_layouts[record.layout].minor, record.first_line, lines,
                                  record.lines.bytes, record.lines.is_cut || !record.lines.width};
    uint32_t last_line;
    g_autoptr(GArray) ranges = python_lines_decode(&table, &last_line);
    uint32_t first_line = g_array_index(ranges, struct line_range, 0).line;

    struct python_code *code = g_new0(struct python_code, 1);
    code->range_count = ranges->len;
    code->ranges = g_memdup2(ranges->data, ranges->len * sizeof *code->ranges);
    code->locations = g_new0(struct location *, ranges->len);
    code->bytes = sizeof *code + strlen(name) + strlen(path) + 5 * (size_t)MALLOC_OVERHEAD_BYTES +
                  ranges->len * (sizeof *code->ranges + sizeof(void *));
    code->module.description = (struct module_description){
        .kind = MODULE_SCRIPT,
        .language = LANGUAGE_PYTHON,
        .file_id = file_id_of(&record, path),
        .owner_uid = uid,
    };
    code->function = (struct named_function){
        .line = first_line,
        .line_count = first_line && is_function(&record, name) ? last_line - first_line + 1 : 0,
        .debug_info = DEBUG_INFO_PRESENT,
    };
    code->function.name = g_steal_pointer(&name);
    code->function.file = code->module.description.path = g_steal_pointer(&path);
    *id = record.id;
    return code;
}

void python_code_free(struct python_code *code)
{
    for (size_t i = 0; i < code->range_count; i++)
        g_free(code->locations[i]);
    g_free(code->locations);
    g_free(code->ranges);
    g_free((char *)code->function.name);
    g_free((char *)code->function.file);
    g_free(code);
}

bool python_code_equal(const struct python_code *left, const struct python_code *right)
{
    return left->module.description.owner_uid == right->module.description.owner_uid &&
           left->module.description.file_id == right->module.description.file_id &&
           left->function.line_count == right->function.line_count &&
           g_str_equal(left->function.name, right->function.name) &&
           g_str_equal(left->function.file, right->function.file) &&
           left->range_count == right->range_count &&
           memcmp(left->ranges, right->ranges, left->range_count * sizeof *left->ranges) == 0;
}

struct location *python_location_new(struct module *module, const struct named_function *function,
                                     uint32_t line)
{
    struct location *location = g_malloc(LOCATION_BYTES);
    struct symbol_info *symbol_info = (struct symbol_info *)(location + 1);
    symbol_info->count = 1;
    symbol_info->frames[0] = (struct named_frame){function, function->file, line};
    *location = (struct location){
        .module = module, .offset = symbol_info_offset(symbol_info), .symbol_info = symbol_info};
    return location;
}

struct location *python_code_location(struct python_code *code, int64_t position)
{
    size_t index = python_lines_find(code->ranges, code->range_count, position);
    if (!code->locations[index]) {
        code->locations[index] =
            python_location_new(&code->module, &code->function, code->ranges[index].line);
        code->bytes += LOCATION_BYTES + MALLOC_OVERHEAD_BYTES;
    }
    return code->locations[index];
}

size_t python_code_max_bytes(const struct python_code *code)
{
    return code->bytes + code->range_count * (LOCATION_BYTES + MALLOC_OVERHEAD_BYTES);
}
