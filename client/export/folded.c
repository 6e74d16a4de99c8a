/* Folded stacks, as flame graph tools read them: "process;root;…;leaf MICROSECONDS". */
#include <inttypes.h>

#include "client/export/format.h"
#include "client/render/text/terminal.h"
#include "common/clock.h"

static char *element_of(const struct function *function)
{
    g_autofree char *valid = g_utf8_make_valid(function->name, -1);
    GString *element = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == ';')
            character = ':';
        g_string_append_unichar(element, terminal_is_unsafe(character) ? '?' : character);
    }
    if (function->kind == FUNCTION_KERNEL)
        g_string_append(element, "_[k]");
    return g_string_free(element, FALSE);
}

/* The format has no modules, so functions that differ only in theirs read the same. Their stacks
 * must still be one line. */
struct fold {
    uint32_t parent;
    uint32_t element;
    uint32_t first_child;
    uint32_t next_sibling;
    int64_t self_ns;
};

static bool fold_equals(const void *entry, const void *key, size_t key_bytes)
{
    return memcmp(entry, key, key_bytes) == 0;
}

static struct fold *fold_at(const struct intern_table *folds, uint32_t id)
{
    return intern_table_entry(folds, id);
}

/* Fills `elements` with the distinct texts, and returns each function's index among them. */
static uint32_t *name_functions(const struct view *view, GPtrArray *elements)
{
    uint32_t *indexes = g_new0(uint32_t, (size_t)view_function_count(view) + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = view_function_count(view); id > 0; id--) {
        g_autofree char *element = element_of(view_function(view, id));
        uint32_t *earlier = g_hash_table_lookup(seen, element);
        indexes[id] = earlier ? *earlier : elements->len;
        if (!earlier) {
            g_hash_table_insert(seen, element, &indexes[id]);
            g_ptr_array_add(elements, g_steal_pointer(&element));
        }
    }
    return indexes;
}

static void merge_paths(const struct view *view, const uint32_t *indexes,
                        struct intern_table *folds)
{
    const size_t key_bytes = offsetof(struct fold, first_child);
    g_autofree uint32_t *merged = g_new0(uint32_t, (size_t)view_path_count(view) + 1);
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        struct fold fold = {.parent = merged[path->parent], .element = indexes[path->function]};
        uint32_t hash = intern_table_hash(folds, &fold, key_bytes);
        merged[id] = intern_table_find(folds, &fold, key_bytes, hash, fold_equals);
        if (!merged[id]) {
            fold.next_sibling = fold_at(folds, fold.parent)->first_child;
            merged[id] = intern_table_insert(folds, &fold, hash);
            fold_at(folds, fold.parent)->first_child = merged[id];
        }
        fold_at(folds, merged[id])->self_ns += path->self_ns;
    }
}

static void write_lines(FILE *file, const struct intern_table *folds, const GPtrArray *elements)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t id = fold_at(folds, 0)->first_child; id;) {
        const struct fold *fold = fold_at(folds, id);
        g_string_append_c(g_string_append(line, elements->pdata[fold->element]), ';');
        if (fold->self_ns) {
            fwrite(line->str, 1, line->len - 1, file);
            fprintf(file, " %" PRId64 "\n", MAX((fold->self_ns + NS_PER_US / 2) / NS_PER_US, 1));
        }
        for (id = fold->first_child; !id && line->len; fold = fold_at(folds, fold->parent)) {
            g_string_truncate(line, line->len - strlen(elements->pdata[fold->element]) - 1);
            id = fold->next_sibling;
        }
    }
}

void format_write_folded(FILE *file, const struct view *view)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint32_t *indexes = name_functions(view, elements);
    struct intern_table folds;
    intern_table_init(&folds, sizeof(struct fold));
    merge_paths(view, indexes, &folds);
    write_lines(file, &folds, elements);
    intern_table_clear(&folds);
}
