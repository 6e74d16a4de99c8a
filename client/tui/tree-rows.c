#include "client/tui/tree-rows.h"

#include <math.h>

#include "client/analysis/tree.h"
#include "client/tui/rows.h"

/* In the top-down tree, a node with at least 1/HOT_PARTS of the time opens automatically. It stays
 * open if its share then falls. */
#define HOT_PARTS 8
#define OPENED_MAX 100000
#define MATCHES_OPENED_MAX 20
/* Limits the tree lines ("│ │ ├─") in front of each row. Without a limit, their memory would grow
 * with the square of the tree's depth. */
#define BRANCHES_MAX_BYTES 2048

/* One level of the depth-first walk: the children of one row. */
struct level {
    GArray *nodes; /* struct tree_node */
    guint next;
    guint parent; /* 1 + the parent row's index, or 0 */
    char *branches;
    double x; /* flame graph only: the column where the next node's box starts */
};

static void clear_level(void *element)
{
    struct level *level = element;
    g_array_unref(level->nodes);
    g_free(level->branches);
}

static GArray *levels_new(struct tree *tree)
{
    GArray *levels = g_array_new(FALSE, FALSE, sizeof(struct level));
    g_array_set_clear_func(levels, clear_level);
    struct level roots = {.nodes = tree_children(tree, NULL), .branches = g_strdup("")};
    return g_array_append_val(levels, roots);
}

/* Pops finished levels, and returns the deepest level that has nodes left, or NULL. */
static struct level *next_level(GArray *levels)
{
    for (; levels->len; g_array_set_size(levels, levels->len - 1)) {
        struct level *level = &g_array_index(levels, struct level, levels->len - 1);
        if (level->next < level->nodes->len)
            return level;
    }
    return NULL;
}

static uint64_t parent_key(const struct explorer *explorer, const struct level *level)
{
    return level->parent ? explorer_row(explorer, (int)level->parent - 1)->key
                         : explorer->is_inverted;
}

static struct row *add_node(struct explorer *explorer, const struct level *level,
                            const struct tree_node *node, guint depth)
{
    struct row *row = rows_add_function(explorer, node->function, parent_key(explorer, level));
    row->colour = node->colour;
    row->self_ns = node->self_ns;
    row->total_ns = node->total_ns;
    row->off_cpu_ns = node->off_cpu_ns;
    row->parent = level->parent;
    row->depth = (int)depth;
    row->has_children = node->total_ns > node->self_ns;
    return row;
}

void tree_rows_set_open(struct explorer *explorer, uint64_t key, bool is_open)
{
    g_hash_table_insert(explorer->opened, g_memdup2(&key, sizeof key), GINT_TO_POINTER(is_open));
}

bool tree_rows_was_opened(const struct explorer *explorer, uint64_t key)
{
    return g_hash_table_lookup(explorer->opened, &key);
}

static bool is_open(struct explorer *explorer, const struct row *row)
{
    void *value;
    if (g_hash_table_lookup_extended(explorer->opened, &row->key, NULL, &value))
        return value;
    bool is_hot = explorer->is_inverted ? !row->depth && row->total_ns >= explorer->whole_ns / 20
                                        : row->total_ns >= explorer->whole_ns / HOT_PARTS;
    if (is_hot && g_hash_table_size(explorer->opened) < OPENED_MAX)
        tree_rows_set_open(explorer, row->key, true);
    return is_hot;
}

/* An only child is not indented, unless its parent is a root. So a long chain of calls does not
 * push the names off the screen. */
int tree_rows_make(struct explorer *explorer)
{
    const struct canvas *canvas = explorer->canvas;
    scoped(tree) tree = tree_new(explorer->view, explorer->is_inverted);
    g_autoptr(GArray) levels = levels_new(tree);
    for (struct level *level; (level = next_level(levels));) {
        const struct tree_node *node =
            &g_array_index(level->nodes, struct tree_node, level->next++);
        struct row *row = add_node(explorer, level, node, levels->len - 1);
        row->is_open = row->has_children && is_open(explorer, row);

        bool is_last = level->next == level->nodes->len;
        bool forks = row->depth && (level->nodes->len > 1 || row->depth == 1) &&
                     strlen(level->branches) < BRANCHES_MAX_BYTES;
        const char *fork = canvas_glyph(canvas, is_last ? "└─" : "├─", is_last ? "`-" : "|-");
        const char *sign = !row->has_children ? canvas_glyph(canvas, "· ", ". ")
                           : row->is_open     ? canvas_glyph(canvas, "▾ ", "- ")
                                              : canvas_glyph(canvas, "▸ ", "+ ");
        row->prefix = g_strconcat(level->branches, forks ? fork : "", sign, NULL);
        if (!row->is_open)
            continue;
        const char *beside = !forks ? "" : is_last ? "  " : canvas_glyph(canvas, "│ ", "| ");
        struct level below = {
            .nodes = tree_children(tree, node),
            .parent = explorer->rows->len,
            .branches = g_strconcat(level->branches, beside, NULL),
        };
        g_array_append_val(levels, below);
    }
    return 0;
}

static void add_boxes(struct explorer *explorer, struct tree *tree)
{
    const GArray *zoom = explorer->zoom;
    double width = explorer->canvas->width - 2;
    double ns_per_cell = (double)explorer->whole_ns / width;
    g_autoptr(GArray) levels = levels_new(tree);
    for (struct level *level; (level = next_level(levels));) {
        const struct tree_node *node =
            &g_array_index(level->nodes, struct tree_node, level->next++);
        guint depth = levels->len - 1;
        if (depth < zoom->len) {
            if (explorer_key(parent_key(explorer, level),
                             view_function(explorer->view, node->function)) !=
                g_array_index(zoom, uint64_t, depth))
                continue;
            ns_per_cell = (double)node->total_ns / width;
        }
        double left = level->x;
        level->x += ns_per_cell > 0 ? (double)node->total_ns / ns_per_cell : 0;
        if (level->x - left < 0.5 || lround(level->x) == lround(left))
            continue;
        struct row *row = add_node(explorer, level, node, depth);
        row->x = 1 + (int)lround(left);
        row->width = (int)(lround(level->x) - lround(left));
        struct level above = {
            .nodes = tree_children(tree, node), .parent = explorer->rows->len, .x = left};
        g_array_append_val(levels, above);
    }
}

int flame_rows_make(struct explorer *explorer)
{
    scoped(tree) tree = tree_new(explorer->view, explorer->is_inverted);
    add_boxes(explorer, tree);
    guint found = explorer->rows->len;
    if (found < explorer->zoom->len) {
        g_array_set_size(explorer->zoom, found);
        g_array_set_size(explorer->rows, 0);
        add_boxes(explorer, tree);
    }
    return 0;
}

static int compare_paths(const void *left, const void *right, void *view)
{
    int64_t first = view_path(view, *(const uint32_t *)left)->total_ns;
    int64_t second = view_path(view, *(const uint32_t *)right)->total_ns;
    return (first < second) - (first > second);
}

uint64_t tree_rows_reveal(struct explorer *explorer, uint32_t path)
{
    const struct view *view = explorer->view;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = path; id; id = view_path(view, id)->parent)
        g_array_append_vals(functions, &view_path(view, id)->function, 1);
    uint64_t key = 0;
    for (guint i = functions->len; i > 0; i--) {
        if (key)
            tree_rows_set_open(explorer, key, true);
        key = explorer_key(key, view_function(view, g_array_index(functions, uint32_t, i - 1)));
    }
    return key;
}

void tree_rows_open_matches(struct explorer *explorer)
{
    struct view *view = explorer->view;
    g_autofree bool *matches = g_new0(bool, (size_t)view_function_count(view) + 1);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        g_autofree char *name = function_shown_name(view_function(view, id));
        matches[id] = explorer_matches(explorer, name);
    }
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= view_path_count(view); id++)
        if (matches[view_path(view, id)->function])
            g_array_append_val(paths, id);
    g_array_sort_with_data(paths, compare_paths, view);
    for (guint i = 0; i < MIN(paths->len, MATCHES_OPENED_MAX); i++)
        tree_rows_reveal(explorer, g_array_index(paths, uint32_t, i));
    explorer->rows_are_stale = true;
}
