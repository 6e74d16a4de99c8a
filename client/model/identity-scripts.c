/* Identifies the functions of scripts. They have no addresses or copies: a function is
 * its name, its parameters if it is Java's, its file's path and its first line. A large application
 * has hundreds of functions with one name and module, such as "<module>" in "__init__.py", so every
 * step here works by sorting. */
#include <string.h>

#include "client/model/identity-group.h"
#include "common/compare.h"

static struct identity_node *node_at(const GPtrArray *group, guint index)
{
    return group->pdata[index];
}

static const char *path_of(const struct identity_node *node)
{
    return node->function.file ?: "";
}

static int compare_definitions(const struct identity_node *left, const struct identity_node *right)
{
    return function_files_compare(path_of(left), path_of(right))
               ?: ORDER(left->function.line, right->function.line);
}

static int compare_signatures(const struct identity_node *left, const struct identity_node *right)
{
    return g_strcmp0(left->function.signature, right->function.signature);
}

static int compare_places(const void *left_node, const void *right_node)
{
    const struct identity_node *left = *(struct identity_node *const *)left_node;
    const struct identity_node *right = *(struct identity_node *const *)right_node;
    return compare_definitions(left, right)
               ?: compare_signatures(left, right) ?: ORDER(left->build, right->build);
}

static int compare_overloads(const void *left, const void *right)
{
    return compare_signatures(*(struct identity_node *const *)left,
                              *(struct identity_node *const *)right)
               ?: compare_places(left, right);
}

void identity_scripts_join_copies(GPtrArray *group)
{
    g_ptr_array_sort(group, compare_places);
    for (guint first = 0, i = 1; i < group->len; i++) {
        if (compare_places(&group->pdata[first], &group->pdata[i]) == 0)
            identity_node_join(node_at(group, first), node_at(group, i));
        else
            first = i;
    }
    identity_group_keep_roots(group);
}

static unsigned count_shared(const GPtrArray *group, guint left, guint right)
{
    return function_files_shared(path_of(node_at(group, left)), path_of(node_at(group, right)));
}

/* Returns the end of the run of nodes from `first` whose paths are equal, or share at least
 * `components` at their end. */
static guint end_of_run(const GPtrArray *group, guint first, unsigned components)
{
    guint end = first + 1;
    while (end < group->len &&
           (strcmp(path_of(node_at(group, first)), path_of(node_at(group, end))) == 0 ||
            count_shared(group, first, end) >= components))
        end++;
    return end;
}

/* Pairs the functions that start at the same line, and leaves in `old` and `new` those that an edit
 * may have moved. These come after the last pair. A function before it is one that only one profile
 * has sampled, which is common among a file's many "(anonymous)". Returns true if it paired any. */
static bool pair_unmoved(GPtrArray *old, GPtrArray *new)
{
    if (end_of_run(old, 0, UINT_MAX) < old->len || end_of_run(new, 0, UINT_MAX) < new->len ||
        node_at(old, 0)->function.signature)
        return false;
    guint old_end = 0;
    guint new_end = 0;
    for (guint i = 0, j = 0; i < old->len && j < new->len;) {
        int order = ORDER(node_at(old, i)->function.line, node_at(new, j)->function.line);
        if (order == 0) {
            identity_node_join(node_at(new, j), node_at(old, i));
            old_end = i + 1;
            new_end = j + 1;
        }
        i += order <= 0;
        j += order >= 0;
    }
    g_ptr_array_remove_range(old, 0, old_end);
    g_ptr_array_remove_range(new, 0, new_end);
    return old_end;
}

static void pair_run(GPtrArray *old, GPtrArray *new)
{
    bool has_pair = pair_unmoved(old, new);
    if (old->len && new->len)
        identity_group_pair_builds(old, new, !has_pair);
}

/* Pairs the functions of each run that has both profiles' functions. Returns the other runs' nodes,
 * in the same order. */
static GPtrArray *pair_runs(const GPtrArray *group, unsigned components)
{
    GPtrArray *unpaired = g_ptr_array_new();
    for (guint first = 0, end; first < group->len; first = end) {
        end = end_of_run(group, first, components);
        g_autoptr(GPtrArray) old = g_ptr_array_new();
        g_autoptr(GPtrArray) new = g_ptr_array_new();
        for (guint i = first; i < end; i++)
            g_ptr_array_add(node_at(group, i)->build ? new : old, node_at(group, i));
        if (old->len && new->len)
            pair_run(old, new);
        else
            g_ptr_array_extend(unpaired, old->len ? old : new, NULL, NULL);
    }
    return unpaired;
}

static bool has_one_file_in_each_profile(const GPtrArray *group)
{
    const char *paths[2] = {NULL, NULL};
    for (guint i = 0; i < group->len; i++) {
        const char **known = &paths[node_at(group, i)->build != 0];
        if (*known && strcmp(*known, path_of(node_at(group, i))) != 0)
            return false;
        *known = path_of(node_at(group, i));
    }
    return true;
}

/* A release is often unpacked in a new folder, so files pair by their whole path, then by their
 * package and base name. The base name alone is enough only if there is no other candidate. */
void identity_scripts_pair_profiles(GPtrArray *group)
{
    g_ptr_array_sort(group, compare_places);
    g_autoptr(GPtrArray) moved = pair_runs(group, UINT_MAX);
    g_ptr_array_unref(pair_runs(moved, has_one_file_in_each_profile(group) ? 0 : 2));
    identity_group_keep_roots(group);
}

static bool has_line_of(const GPtrArray *group, guint index, guint other)
{
    return node_at(group, index)->function.line == node_at(group, other)->function.line;
}

/* Labels the functions of one file. `file` is the end of its path that no other file has, or NULL.
 */
static void label_file(const GPtrArray *group, guint first, guint end, const char *name,
                       const char *file, GStringChunk *text)
{
    g_autoptr(GString) label = g_string_new(NULL);
    for (guint i = first; i < end; i++) {
        struct function *function = &node_at(group, i)->function;
        bool line_is_shared = (i > first && has_line_of(group, i, i - 1)) ||
                              (i + 1 < end && has_line_of(group, i, i + 1));
        if (group->len == 1)
            g_string_assign(label, name);
        else if (file && end - first == 1)
            g_string_printf(label, "%s (%s)", name, file);
        else if (file && function->line && !line_is_shared)
            g_string_printf(label, "%s (%s:%u)", name, file, function->line);
        else
            g_string_printf(label, "%s (#%u)", name, i + 1);
        function->long_name = g_string_chunk_insert(text, label->str);
    }
}

/* `group` is sorted by place, and its labels start with `name`. */
static void label_places(const GPtrArray *group, const char *name, GStringChunk *text)
{
    for (guint first = 0, end; first < group->len; first = end) {
        end = end_of_run(group, first, UINT_MAX);
        unsigned before = first ? count_shared(group, first - 1, first) : 0;
        unsigned after = end < group->len ? count_shared(group, first, end) : 0;
        const char *path = node_at(group, first)->function.file;
        const char *file = path ? identity_path_end(path, MAX(before, after)) : NULL;
        /* An absolute path is never the end of another, because its first "/" counts too. */
        label_file(group, first, end, name, file ?: path && *path == '/' ? path : NULL, text);
    }
}

void identity_scripts_label(GPtrArray *group, GStringChunk *text)
{
    g_ptr_array_sort(group, compare_overloads);
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        const struct identity_node *node = node_at(group, i);
        g_ptr_array_add(alike, group->pdata[i]);
        if (i + 1 < group->len && compare_signatures(node, node_at(group, i + 1)) == 0)
            continue;
        const char *signature = alike->len < group->len ? node->function.signature : NULL;
        g_autofree char *name = g_strconcat(node->function.name, signature, NULL);
        label_places(alike, name, text);
        g_ptr_array_set_size(alike, 0);
    }
}
