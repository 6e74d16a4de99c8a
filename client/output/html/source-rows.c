#include "client/output/html/source-rows.h"

#include "client/analysis/functions.h"
#include "client/analysis/saved-source.h"
#include "client/output/html/page.h"

/* One source line of one function. A row's id is its position in the table, from 1. */
struct row {
    uint32_t function;
    uint32_t module;
    uint32_t file;
    uint32_t line;
};

struct link {
    uint32_t parent;
    uint32_t row;
};

static uint32_t find(const struct intern_table *table, const void *key)
{
    uint32_t hash = intern_table_hash(table, key, table->entry_bytes);
    return intern_table_find(table, key, table->entry_bytes, hash, intern_table_starts_with);
}

static uint32_t intern(struct intern_table *table, const void *key)
{
    return find(table, key)
               ?: intern_table_insert(table, key,
                                      intern_table_hash(table, key, table->entry_bytes));
}

static GPtrArray *measure_user_code(const struct view *view)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < ranked->len; i++) {
        uint32_t id = g_array_index(ranked, struct function_time, i).function;
        if (view_function(view, id)->kind == FUNCTION_USER)
            g_array_append_val(ids, id);
    }
    return lines_measure(view, (uint32_t *)ids->data, ids->len);
}

static void write_file(struct json_writer *json, const struct view *view, uint32_t function,
                       const struct file_heat *heat, const struct source_lines *lines,
                       struct intern_table *rows)
{
    g_autoptr(GArray) listed = listing_rows(heat, lines, LISTING_TO_SAVE);
    bool has_text = false;
    for (guint i = 0; i < listed->len; i++)
        has_text |= g_array_index(listed, struct listing_row, i).text != NULL;
    if (!has_text)
        return;

    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_uint(json, "function", function);
    json_write_bool(json, "isNewer", lines->newer_than_module);
    json_write_bool(json, "isScript", heat->is_script);
    json_write_string(json, "path", dictionary_string(view->profile->dictionary, heat->file));
    json_begin_array(json, "rows");
    for (guint i = 0; i < listed->len; i++) {
        const struct listing_row *row = &g_array_index(listed, struct listing_row, i);
        uint32_t id = intern(rows, &(struct row){function, heat->module, heat->file, row->line});
        json_begin_array(json, NULL);
        json_write_uint(json, NULL, id);
        json_write_uint(json, NULL, row->line);
        json_write_string(json, NULL, row->text ?: "");
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_files(struct json_writer *json, const struct view *view, const GArray *excerpts,
                        struct intern_table *rows)
{
    g_autoptr(GPtrArray) functions = measure_user_code(view);
    scoped(saved_source) saved = saved_source_new(excerpts);
    for (guint i = 0; i < functions->len; i++) {
        const struct function_heat *function = functions->pdata[i];
        for (guint j = 0; j < function->files->len; j++) {
            const struct file_heat *heat = &g_array_index(function->files, struct file_heat, j);
            const struct source_lines *lines = heat->file ? saved_source_find(saved, heat) : NULL;
            if (lines)
                write_file(json, view, function->function, heat, lines, rows);
        }
    }
}

/* Adds a link for each frame whose source line is in `rows`, and returns the last link. The
 * innermost frame always gets a link, with row 0 if its line is not in `rows`. */
static uint32_t link_frames(const struct view *view, const GArray *frames,
                            const struct intern_table *rows, struct intern_table *links)
{
    uint32_t link = 0;
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        uint32_t module = dictionary_location(view->profile->dictionary, frame->location)->module;
        uint32_t row = find(
            rows, &(struct row){frame->function, module, frame->source.file, frame->source.line});
        if (row || i + 1 == frames->len)
            link = intern(links, &(struct link){link, row});
    }
    return link;
}

static void write_links(FILE *file, const struct view *view, const struct intern_table *rows)
{
    struct intern_table links;
    intern_table_init(&links, sizeof(struct link));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct column stack_links = {0};
    column_add(&stack_links, 0);
    for (uint32_t id = 1; rows->count && id <= view_stack_count(view); id++) {
        view_stack_frames(view, view_stack(view, id), frames);
        column_add(&stack_links, link_frames(view, frames, rows, &links));
    }

    struct column parents = {0};
    struct column link_rows = {0};
    column_add(&parents, 0);
    column_add(&link_rows, 0);
    for (uint32_t id = 1; id <= links.count; id++) {
        const struct link *link = intern_table_entry(&links, id);
        column_add(&parents, link->parent);
        column_add(&link_rows, link->row);
    }
    column_write(&stack_links, file, "stack-link");
    column_write(&parents, file, "link-parent");
    column_write(&link_rows, file, "link-row");
    intern_table_clear(&links);
}

void source_rows_write(FILE *file, const struct view *view, const GArray *excerpts)
{
    struct intern_table rows;
    intern_table_init(&rows, sizeof(struct row));
    struct json_writer json = page_begin_json(file, "source");
    json_begin_array(&json, "files");
    if (excerpts && excerpts->len)
        write_files(&json, view, excerpts, &rows);
    json_end_array(&json);
    json_write_uint(&json, "rowCount", rows.count);
    page_end_json(&json);
    write_links(file, view, &rows);
    intern_table_clear(&rows);
}
