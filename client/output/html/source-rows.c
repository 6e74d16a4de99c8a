#include "client/output/html/source-rows.h"

#include "client/analysis/functions.h"
#include "client/analysis/saved-source.h"
#include "client/output/html/page.h"

/* One source line of one function. The copies of a script that are listed as one file share their
 * rows' ids. */
struct row {
    uint32_t function;
    uint32_t module;
    uint32_t file;
    uint32_t line;
    uint32_t id; /* from 1; not part of the key */
};

#define ROW_KEY_BYTES offsetof(struct row, id)

struct rows {
    struct intern_table table; /* struct row */
    uint32_t last_id;
};

struct link {
    uint32_t parent;
    uint32_t row;
};

/* Returns the id of the row with the key of `row`, or 0. */
static uint32_t find_row(const struct rows *rows, struct row row)
{
    uint32_t hash = intern_table_hash(&rows->table, &row, ROW_KEY_BYTES);
    uint32_t entry =
        intern_table_find(&rows->table, &row, ROW_KEY_BYTES, hash, intern_table_starts_with);
    return entry ? ((const struct row *)intern_table_entry(&rows->table, entry))->id : 0;
}

static uint32_t add_row(struct rows *rows, uint32_t function, const struct listing_file *file,
                        uint32_t line)
{
    struct row row = {function, 0, file->heat->file, line, ++rows->last_id};
    for (guint i = 0; i < file->modules->len; i++) {
        row.module = g_array_index(file->modules, uint32_t, i);
        intern_table_insert(&rows->table, &row,
                            intern_table_hash(&rows->table, &row, ROW_KEY_BYTES));
    }
    return row.id;
}

static uint32_t add_link(struct intern_table *links, struct link link)
{
    uint32_t hash = intern_table_hash(links, &link, sizeof link);
    return intern_table_find(links, &link, sizeof link, hash, intern_table_starts_with)
               ?: intern_table_insert(links, &link, hash);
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

static void write_file(struct json_writer *json, uint32_t function, const struct listing_file *file,
                       struct rows *rows)
{
    const GArray *listed = file->rows;
    bool has_text = false;
    for (guint i = 0; i < listed->len; i++)
        has_text |= g_array_index(listed, struct listing_row, i).text != NULL;
    if (!has_text && !file->source->problem)
        return;

    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_uint(json, "function", function);
    json_write_bool(json, "isNewer", file->source->newer_than_module);
    json_write_string(json, "path", file->path);
    json_begin_array(json, "rows");
    for (guint i = 0; has_text && i < listed->len; i++) {
        const struct listing_row *row = &g_array_index(listed, struct listing_row, i);
        uint32_t id = add_row(rows, function, file, row->line);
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
                        struct rows *rows)
{
    g_autoptr(GPtrArray) functions = measure_user_code(view);
    scoped(saved_source) saved = saved_source_new(excerpts);
    for (guint i = 0; i < functions->len; i++) {
        const struct function_heat *function = functions->pdata[i];
        scoped(listing) listing = listing_new(function, LISTING_TO_SAVE);
        for (guint j = 0; j < function->files->len; j++) {
            const struct file_heat *heat = &g_array_index(function->files, struct file_heat, j);
            const struct source_lines *lines = heat->file ? saved_source_find(saved, heat) : NULL;
            if (lines)
                listing_add_file(listing, heat,
                                 dictionary_string(view->profile->dictionary, heat->file), lines);
        }
        for (guint j = 0; j < listing->files->len; j++)
            write_file(json, function->function,
                       &g_array_index(listing->files, struct listing_file, j), rows);
    }
}

/* Adds a link for each frame whose source line is in `rows`, and returns the last link. The
 * innermost frame always gets a link, with row 0 if its line is not in `rows`. */
static uint32_t link_frames(const GArray *frames, const struct rows *rows,
                            struct intern_table *links)
{
    uint32_t link = 0;
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        uint32_t row = find_row(rows, (struct row){frame->function, frame->module,
                                                   frame->source.file, frame->source.line, 0});
        if (row || i + 1 == frames->len)
            link = add_link(links, (struct link){link, row});
    }
    return link;
}

static void write_links(FILE *file, const struct view *view, const struct rows *rows)
{
    struct intern_table links;
    intern_table_init(&links, sizeof(struct link));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct column stack_links = {0};
    column_add(&stack_links, 0);
    for (uint32_t id = 1; rows->last_id && id <= view_stack_count(view); id++) {
        view_stack_frames(view, view_stack(view, id), frames);
        column_add(&stack_links, link_frames(frames, rows, &links));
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
    struct rows rows = {0};
    intern_table_init(&rows.table, sizeof(struct row));
    struct json_writer json = page_begin_json(file, "source");
    json_begin_array(&json, "files");
    if (excerpts && excerpts->len)
        write_files(&json, view, excerpts, &rows);
    json_end_array(&json);
    json_write_uint(&json, "rowCount", rows.last_id);
    page_end_json(&json);
    write_links(file, view, &rows);
    intern_table_clear(&rows.table);
}
