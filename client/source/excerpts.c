#include "client/source/excerpts.h"

#include "client/analysis/functions.h"
#include "client/source/finder.h"

/* A function is hot if its total time, including callees, is at least 1/HOT_SHARE of the view's. */
#define HOT_SHARE 1000
#define EXCERPTS_MAX_FUNCTIONS 2000
#define EXCERPTS_MAX_BYTES (SOURCE_MAX_BYTES / 2)

static GPtrArray *measure_hot(const struct view *view)
{
    int64_t least_ns = view->profile->from_file ? 0 : view_path(view, 0)->total_ns / HOT_SHARE;
    guint most = view->profile->from_file ? G_MAXUINT : EXCERPTS_MAX_FUNCTIONS;
    g_autoptr(GArray) ranked = functions_rank(view);
    g_autoptr(GArray) hot = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < ranked->len && hot->len < most; i++) {
        const struct function_time *time = &g_array_index(ranked, struct function_time, i);
        if (time->total_ns >= least_ns &&
            view_function(view, time->function)->kind == FUNCTION_USER)
            g_array_append_val(hot, time->function);
    }
    return lines_measure(view, (uint32_t *)hot->data, hot->len);
}

/* Adds an excerpt for each run of consecutive lines. Returns their size in bytes. */
static size_t add_file(GArray *sources, const struct file_heat *file,
                       const struct source_lines *lines)
{
    g_autoptr(GArray) listed = listing_rows(file, lines, LISTING_TO_SAVE);
    const struct listing_row *rows = (struct listing_row *)listed->data;
    size_t bytes = 0;
    for (guint first = 0, next; first < listed->len; first = MAX(next, first + 1)) {
        GString *text = g_string_new(NULL);
        for (next = first; next < listed->len && rows[next].text &&
                           rows[next].line - rows[first].line == next - first;
             next++)
            g_string_append_printf(text, "%s\n", rows[next].text);
        bytes += text->len;
        struct source_text source = {g_string_free_to_bytes(text), file->module, file->file,
                                     rows[first].line, lines->newer_than_module};
        if (next > first)
            g_array_append_val(sources, source);
        else
            g_bytes_unref(source.text);
    }
    return bytes;
}

/* `noted` is the set of the modules that have their empty excerpt. */
static void add_edited_script(GArray *sources, const struct file_heat *file, GHashTable *noted)
{
    if (!g_hash_table_add(noted, GUINT_TO_POINTER(file->module)))
        return;
    struct source_text source = {g_bytes_new_static("", 0), file->module, file->file, 1, true};
    g_array_append_val(sources, source);
}

static void clear_excerpt(void *excerpt)
{
    g_bytes_unref(((struct source_text *)excerpt)->text);
}

GArray *excerpts_collect(const struct view *view, struct namer *namer,
                         struct excerpt_counts *counts)
{
    const struct profile *profile = view->profile;
    *counts = (struct excerpt_counts){0};
    bool was_saved_without = profile->from_file && !profile->batch->sources->len;
    if (was_saved_without && !(namer && namer_has_servers(namer)))
        return NULL;
    g_autoptr(GPtrArray) hot = measure_hot(view);
    scoped(source_finder) finder = source_finder_new(
        view, (struct source_places){.namer = namer, .skips_local_files = profile->from_file});
    g_autoptr(GArray) excerpts = g_array_new(FALSE, FALSE, sizeof(struct source_text));
    g_array_set_clear_func(excerpts, clear_excerpt);

    g_autoptr(GHashTable) edited = g_hash_table_new(NULL, NULL);
    size_t bytes = 0;
    for (guint i = 0; i < hot->len && bytes < EXCERPTS_MAX_BYTES; i++) {
        const GArray *files = ((struct function_heat *)hot->pdata[i])->files;
        size_t earlier = bytes;
        for (guint j = 0; j < files->len && bytes < EXCERPTS_MAX_BYTES; j++) {
            const struct file_heat *file = &g_array_index(files, struct file_heat, j);
            if (!file->file)
                continue;
            const struct source_lines *lines = source_finder_find(finder, file);
            if (file->is_script && lines->newer_than_module)
                add_edited_script(excerpts, file, edited);
            else
                bytes += add_file(excerpts, file, lines);
        }
        counts->functions += bytes > earlier;
    }
    counts->edited_scripts = g_hash_table_size(edited);
    return was_saved_without && !excerpts->len ? NULL : g_steal_pointer(&excerpts);
}
