#include "client/analysis/saved-source.h"

struct saved_source {
    GHashTable *files; /* struct source_lines, by key_of() */
};

static uint64_t key_of(uint32_t module, uint32_t file)
{
    return (uint64_t)module << 32 | file;
}

struct saved_source *saved_source_new(const GArray *excerpts)
{
    struct saved_source *saved = g_new(struct saved_source, 1);
    saved->files = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                         (GDestroyNotify)source_lines_free);
    size_t bytes = 0;
    for (guint i = 0; i < excerpts->len; i++) {
        const struct source_text *excerpt = &g_array_index(excerpts, struct source_text, i);
        bytes += g_bytes_get_size(excerpt->text);
        if (bytes > SOURCE_MAX_BYTES)
            break;
        uint64_t key = key_of(excerpt->module, excerpt->file);
        struct source_lines *lines = g_hash_table_lookup(saved->files, &key);
        if (!lines) {
            lines = source_lines_new();
            g_hash_table_insert(saved->files, g_memdup2(&key, sizeof key), lines);
        }
        source_lines_add(lines, excerpt->first_line, excerpt->text);
        lines->newer_than_module |= excerpt->newer_than_module;
        if (excerpt->newer_than_module && !g_bytes_get_size(excerpt->text) && !lines->problem)
            lines->problem = g_strdup(
                "the script was edited after a process that ran it started, so its text was not "
                "saved; name the right version's folder with --source-path DIR");
    }
    return saved;
}

void saved_source_free(struct saved_source *saved)
{
    g_hash_table_unref(saved->files);
    g_free(saved);
}

const struct source_lines *saved_source_find(const struct saved_source *saved,
                                             const struct file_heat *file)
{
    uint64_t key = key_of(file->module, file->file);
    const struct source_lines *lines = g_hash_table_lookup(saved->files, &key);
    if (lines && lines->problem)
        return lines;
    for (guint i = 0; lines && i < file->definitions->len; i++)
        if (source_lines_text(lines, g_array_index(file->definitions, struct definition, i).line))
            return lines;
    for (guint i = 0; lines && i < file->lines->len; i++)
        if (source_lines_text(lines, g_array_index(file->lines, struct line_heat, i).line))
            return lines;
    return NULL;
}
