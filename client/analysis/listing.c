#include "client/analysis/listing.h"

#include "client/analysis/function-extent.h"

#define CONTEXT_LINES 2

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

static void include_definition(GHashTable *shown, const struct source_lines *source,
                               struct definition definition, bool is_script)
{
    if (is_script)
        include_span(shown, source, definition.line,
                     (int64_t)definition.line + MIN(definition.line_count, FUNCTION_MAX_LINES) - 1);
    else
        include_span(shown, source, function_extent_first_line(source, definition.line),
                     function_extent_last_line(source, definition.line));
}

GArray *listing_rows(const struct file_heat *file, const struct source_lines *source,
                     enum listing_purpose purpose)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < file->definitions->len; i++)
        include_definition(shown, source, g_array_index(file->definitions, struct definition, i),
                           file->is_script);
    int context = file->is_script && purpose == LISTING_TO_SAVE ? 0 : CONTEXT_LINES;
    for (guint i = 0; i < file->lines->len; i++) {
        int64_t line = g_array_index(file->lines, struct line_heat, i).line;
        if (g_hash_table_add(shown, GUINT_TO_POINTER(line)))
            include_span(shown, source, line - context, line + context);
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
    struct listing_file file = {heat, path, source, listing_rows(heat, source, LISTING_TO_SHOW)};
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
