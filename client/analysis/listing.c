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
                               struct definition definition, const struct file_heat *file)
{
    /* A class gives the lines of a method's statements, without its heading and its last brace. */
    int margin = file->is_java && definition.line_count;
    if (file->is_script)
        include_span(shown, source, (int64_t)definition.line - margin,
                     (int64_t)definition.line + MIN(definition.line_count, FUNCTION_MAX_LINES) - 1 +
                         margin);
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
                           file);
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
    struct listing_file *file = element;
    g_array_unref(file->modules);
    g_array_unref(file->rows);
}

static void instruction_clear(void *element)
{
    struct instruction *instruction = element;
    g_free(instruction->text);
    g_free(instruction->target);
}

/* A stack can pass through several of the function's modules, so a sum is capped at the whole. */
static void add_heat(const struct listing *listing, struct heat *sum, struct heat heat)
{
    const struct heat *whole = &listing->function->heat;
    sum->self_ns += heat.self_ns;
    sum->total_ns = MIN(sum->total_ns + heat.total_ns, whole->total_ns);
    sum->off_cpu_ns = MIN(sum->off_cpu_ns + heat.off_cpu_ns, whole->off_cpu_ns);
}

struct listing *listing_new(const struct function_heat *function, enum listing_purpose purpose)
{
    struct listing *listing = g_new0(struct listing, 1);
    listing->function = function;
    listing->purpose = purpose;
    listing->files = g_array_new(FALSE, FALSE, sizeof(struct listing_file));
    g_array_set_clear_func(listing->files, listing_file_clear);
    listing->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    g_array_set_clear_func(listing->instructions, instruction_clear);
    for (guint i = 0; i < function->files->len; i++)
        add_heat(listing, &listing->unplaced,
                 lines_heat_at(&g_array_index(function->files, struct file_heat, i), 0));
    return listing;
}

static struct listing_row *find_row(GArray *rows, const struct listing_row *sought)
{
    guint at;
    return g_array_binary_search(rows, sought, compare_rows, &at)
               ? &g_array_index(rows, struct listing_row, at)
               : NULL;
}

/* True if both are the same script: they share a path and some lines, and no line differs. */
static bool is_same_script(const struct listing_file *known, const struct listing_file *file)
{
    if (!file->heat->is_script || !known->heat->is_script ||
        known->heat->file != file->heat->file ||
        known->source->newer_than_module != file->source->newer_than_module ||
        g_strcmp0(known->source->problem, file->source->problem) != 0)
        return false;
    bool overlaps = false;
    for (guint i = 0; i < file->rows->len; i++) {
        const struct listing_row *row = &g_array_index(file->rows, struct listing_row, i);
        const struct listing_row *other = find_row(known->rows, row);
        if (other && g_strcmp0(other->text, row->text) != 0)
            return false;
        overlaps |= other != NULL;
    }
    return overlaps;
}

static void merge_rows(const struct listing *listing, GArray *rows, const GArray *more)
{
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(struct listing_row));
    for (guint i = 0; i < more->len; i++) {
        const struct listing_row *row = &g_array_index(more, struct listing_row, i);
        struct listing_row *known = find_row(rows, row);
        if (known)
            add_heat(listing, &known->heat, row->heat);
        else
            g_array_append_vals(added, row, 1);
    }
    g_array_sort(g_array_append_vals(rows, added->data, added->len), compare_rows);
}

void listing_add_file(struct listing *listing, const struct file_heat *heat, const char *path,
                      const struct source_lines *source)
{
    g_autoptr(GArray) rows = listing_rows(heat, source, listing->purpose);
    struct listing_file file = {.heat = heat, .path = path, .source = source, .rows = rows};
    for (guint i = 0; i < listing->files->len; i++) {
        struct listing_file *known = &g_array_index(listing->files, struct listing_file, i);
        if (!is_same_script(known, &file))
            continue;
        merge_rows(listing, known->rows, rows);
        g_array_append_vals(known->modules, &heat->module, 1);
        return;
    }
    g_array_ref(rows);
    file.modules =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)), &heat->module, 1);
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
