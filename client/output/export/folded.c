/* Writes folded stacks, as flame graph tools read them: "process;root;…;leaf MICROSECONDS". */
#include <inttypes.h>

#include "client/output/export/export.h"
#include "client/output/export/numbering.h"
#include "client/present/escape.h"
#include "common/clock.h"

static char *element_of(const struct function *function)
{
    g_autofree char *valid = g_utf8_make_valid(function->name, -1);
    GString *element = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == ';')
            character = ':';
        g_string_append_unichar(element, escape_is_needed(character) ? '?' : character);
    }
    if (function->kind == FUNCTION_KERNEL)
        g_string_append(element, "_[k]");
    return g_string_free(element, FALSE);
}

/*
 * The format has only names, so different functions with one name print the same. Paths that print
 * the same must be merged into one line. Each path has a `struct fold`, and its time is added to
 * the fold of the first path that prints the same.
 */
struct fold {
    uint32_t merged; /* the first path that prints the same as this one */
    uint32_t first_child;
    uint32_t next_sibling;
    bool may_merge;
    int64_t self_ns;
};

struct element {
    char *text;
    uint32_t first; /* the first function that prints the same as this one */
    bool shared;
};

struct merged_path {
    uint32_t parent;
    uint32_t element;
    uint32_t path;
};

static struct element *name_functions(const struct view *view)
{
    struct element *elements = g_new0(struct element, (size_t)view_function_count(view) + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        struct element *element = &elements[id];
        element->text = element_of(view_function(view, id));
        struct element *earlier = g_hash_table_lookup(seen, element->text);
        element->first = earlier ? earlier->first : id;
        if (earlier)
            earlier->shared = element->shared = true;
        else
            g_hash_table_insert(seen, element->text, element);
    }
    return elements;
}

static uint32_t find_merged_path(struct intern_table *merged_paths, struct merged_path key)
{
    uint32_t id = numbering_add_row(merged_paths, &key, offsetof(struct merged_path, path));
    return ((const struct merged_path *)intern_table_entry(merged_paths, id))->path;
}

static struct fold *fold_paths(const struct view *view, const struct element *elements)
{
    struct fold *folds = g_new0(struct fold, (size_t)view_path_count(view) + 1);
    struct intern_table merged_paths;
    intern_table_init(&merged_paths, sizeof(struct merged_path));
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        const struct element *element = &elements[path->function];
        uint32_t parent = folds[path->parent].merged;
        struct fold *fold = &folds[id];
        fold->may_merge = element->shared || folds[parent].may_merge;
        fold->merged =
            fold->may_merge
                ? find_merged_path(&merged_paths, (struct merged_path){parent, element->first, id})
                : id;
        folds[fold->merged].self_ns += path->self_ns;
        if (fold->merged == id) {
            fold->next_sibling = folds[parent].first_child;
            folds[parent].first_child = id;
        }
    }
    intern_table_clear(&merged_paths);
    return folds;
}

static void write_lines(FILE *file, const struct view *view, const struct fold *folds,
                        const struct element *elements)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t id = folds[0].first_child; id;) {
        g_string_append(line, elements[view_path(view, id)->function].text);
        if (folds[id].self_ns) {
            int64_t self_us = (folds[id].self_ns + NS_PER_US / 2) / NS_PER_US;
            /* With --by none the root is left out, unless it is all that the line has. */
            const char *callee = view->filters->by == GROUP_BY_NONE ? strchr(line->str, ';') : NULL;
            fputs(callee ? callee + 1 : line->str, file);
            fprintf(file, " %" PRId64 "\n", MAX(self_us, 1));
        }
        g_string_append_c(line, ';');

        uint32_t next = folds[id].first_child;
        while (!next && id) {
            const struct path *path = view_path(view, id);
            g_string_truncate(line, line->len - strlen(elements[path->function].text) - 1);
            next = folds[id].next_sibling;
            id = folds[path->parent].merged;
        }
        id = next;
    }
}

void export_folded(FILE *file, const struct view *view)
{
    g_autofree struct element *elements = name_functions(view);
    g_autofree struct fold *folds = fold_paths(view, elements);
    write_lines(file, view, folds, elements);
    for (uint32_t id = view_function_count(view); id > 0; id--)
        g_free(elements[id].text);
}
