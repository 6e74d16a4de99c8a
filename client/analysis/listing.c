#include "client/analysis/listing.h"

#define CONTEXT_LINES 2
#define SIGNATURE_MAX_LINES 40
#define FUNCTION_MAX_LINES 20000

struct source_lines *source_lines_new(void)
{
    struct source_lines *lines = g_new0(struct source_lines, 1);
    lines->texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return lines;
}

void source_lines_free(struct source_lines *lines)
{
    g_hash_table_unref(lines->texts);
    g_free(lines->path);
    g_free(lines->problem);
    g_free(lines);
}

static char *decode_line(const char *bytes, size_t size)
{
    if (size > SOURCE_LINE_MAX_BYTES)
        for (size = SOURCE_LINE_MAX_BYTES; size && (bytes[size] & 0xc0) == 0x80;)
            size--;
    if (g_utf8_validate_len(bytes, size, NULL))
        return g_strndup(bytes, size);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_unichar(text, (unsigned char)bytes[i] ?: 0xfffd);
    return g_string_free(text, FALSE);
}

void source_lines_add(struct source_lines *lines, uint32_t first_line, GBytes *bytes)
{
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t at = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (uint32_t line = first_line;
         at < size && g_hash_table_size(lines->texts) < SOURCE_MAX_LINES; line++) {
        size_t end = at;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        g_hash_table_insert(lines->texts, GUINT_TO_POINTER(line), decode_line(text + at, end - at));
        at = end + 1 + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n');
    }
}

const char *source_lines_text(const struct source_lines *lines, uint32_t line)
{
    return g_hash_table_lookup(lines->texts, GUINT_TO_POINTER(line));
}

/* Debug information says where a function begins, but not where it ends: its braces do. */
struct brace_scan {
    int braces;
    int parentheses;
    bool opened;
    bool in_comment;
};

/* The last byte of the literal that starts at `at`. A lone ' is a Rust lifetime. */
static const char *skip_literal(const char *at)
{
    if (*at == '\'' && at[1] != '\\' && !(at[1] && at[2] == '\''))
        return at;
    for (const char *end = at + 1; *end; end += 1 + (*end == '\\' && end[1]))
        if (*end == *at)
            return end;
    return at;
}

static void scan_line(struct brace_scan *scan, const char *at)
{
    for (; *at; at++) {
        if (at[0] == (scan->in_comment ? '*' : '/') && at[1] == (scan->in_comment ? '/' : '*')) {
            scan->in_comment = !scan->in_comment;
            at++;
        } else if (scan->in_comment) {
            continue;
        } else if (at[0] == '/' && at[1] == '/') {
            return;
        } else if (strchr("\"'`", *at)) {
            at = skip_literal(at);
        } else {
            scan->parentheses += (*at == '(') - (*at == ')');
            scan->braces += (*at == '{') - (*at == '}');
            scan->opened |= *at == '{' && scan->parentheses <= 0;
        }
    }
}

static uint32_t last_line_of(const struct source_lines *source, uint32_t first)
{
    struct brace_scan scan = {0};
    bool has_body = false;
    for (uint32_t count = 0; count < (has_body ? FUNCTION_MAX_LINES : SIGNATURE_MAX_LINES);
         count++) {
        const char *text = source_lines_text(source, first + count);
        if (!text)
            return has_body ? first + count - 1 : first;
        scan_line(&scan, text);
        has_body |= scan.braces > 0;
        if (scan.braces <= 0 &&
            (scan.opened || (has_body && scan.parentheses <= 0) || g_str_has_suffix(text, ";")))
            return first + count;
    }
    return first;
}

/* Some styles put the return type, or "template <…>", on the line above the name. */
static uint32_t first_line_of(const struct source_lines *source, uint32_t named)
{
    const char *above = source_lines_text(source, named - 1);
    if (!above || !*above || strpbrk(above, ";{}#/"))
        return named;
    char last = above[strlen(above) - 1];
    return named - (g_ascii_isalnum(last) || strchr("*&>", last));
}

static void include_span(GHashTable *shown, const struct source_lines *source, int64_t first,
                         int64_t last)
{
    for (int64_t line = MAX(first, 1); line <= MIN(last, UINT32_MAX); line++)
        if (source_lines_text(source, line))
            g_hash_table_add(shown, GUINT_TO_POINTER(line));
}

static int compare_rows(const void *left, const void *right)
{
    uint32_t a = ((const struct listing_row *)left)->line;
    uint32_t b = ((const struct listing_row *)right)->line;
    return (a > b) - (a < b);
}

GArray *listing_rows(const struct file_heat *file, const struct source_lines *source)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < file->definitions->len; i++) {
        uint32_t line = g_array_index(file->definitions, uint32_t, i);
        include_span(shown, source, first_line_of(source, line), last_line_of(source, line));
    }
    for (guint i = 0; i < file->lines->len; i++) {
        int64_t line = g_array_index(file->lines, struct line_heat, i).line;
        if (g_hash_table_add(shown, GUINT_TO_POINTER(line)))
            include_span(shown, source, line - CONTEXT_LINES, line + CONTEXT_LINES);
    }

    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct listing_row));
    GHashTableIter lines;
    g_hash_table_iter_init(&lines, shown);
    for (void *key; g_hash_table_iter_next(&lines, &key, NULL);) {
        uint32_t line = GPOINTER_TO_UINT(key);
        struct listing_row row = {line, lines_heat_at(file, line), source_lines_text(source, line)};
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}

static void listing_file_clear(void *element)
{
    g_array_unref(((struct listing_file *)element)->rows);
}

static void instruction_clear(void *element)
{
    struct instruction *instruction = element;
    g_free(instruction->text);
    g_free(instruction->target);
}

struct listing *listing_new(const struct function_heat *function)
{
    struct listing *listing = g_new0(struct listing, 1);
    listing->function = function;
    listing->files = g_array_new(FALSE, FALSE, sizeof(struct listing_file));
    g_array_set_clear_func(listing->files, listing_file_clear);
    listing->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    g_array_set_clear_func(listing->instructions, instruction_clear);
    for (guint i = 0; i < function->files->len; i++) {
        struct heat heat = lines_heat_at(&g_array_index(function->files, struct file_heat, i), 0);
        listing->unplaced.self_ns += heat.self_ns;
        listing->unplaced.total_ns += heat.total_ns;
        listing->unplaced.off_cpu_ns += heat.off_cpu_ns;
    }
    return listing;
}

void listing_add_file(struct listing *listing, const struct file_heat *heat, const char *path,
                      const struct source_lines *source)
{
    struct listing_file file = {heat, path, source, listing_rows(heat, source)};
    g_array_append_val(listing->files, file);
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    g_array_unref(listing->files);
    g_array_unref(listing->instructions);
    g_free(listing);
}
