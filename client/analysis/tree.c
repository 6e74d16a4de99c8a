#include "client/analysis/tree.h"

struct tree {
    const struct view *view;
    bool inverted;
    /* scratch, by function: a child's index plus one; all 0 between calls */
    uint32_t *child_of_function;
    struct path_samples *samples; /* by path; NULL until a walk needs them */
};

struct path_samples {
    uint32_t self;
    uint32_t total;
};

struct level {
    GArray *nodes;
    guint next;
};

struct tree_walk {
    struct tree *tree;
    int max_depth;
    double min_ns;
    uint32_t min_samples;
    GArray *levels; /* struct level; those beyond `depth` are kept to reuse their memory */
    guint depth;
    struct tree_row top;
};

struct tree *tree_new(const struct view *view, bool inverted)
{
    struct tree *tree = g_new0(struct tree, 1);
    tree->view = view;
    tree->inverted = inverted;
    tree->child_of_function = g_new0(uint32_t, (size_t)view_function_count(view) + 1);
    return tree;
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    g_free(tree->child_of_function);
    g_free(tree->samples);
    g_free(tree);
}

static void node_clear(void *element)
{
    struct tree_node *node = element;
    g_clear_pointer(&node->more_cursors, g_array_unref);
}

static struct path_samples *count_samples(const struct view *view)
{
    struct path_samples *samples = g_new0(struct path_samples, (size_t)view_path_count(view) + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        samples[view_stack(view, id)->path].self += (uint32_t)view_stack(view, id)->samples;
    for (uint32_t id = view_path_count(view); id > 0; id--) {
        samples[id].total += samples[id].self;
        samples[view_path(view, id)->parent].total += samples[id].total;
    }
    return samples;
}

static void add_callees(const struct tree *tree, uint32_t parent, GArray *children)
{
    const struct view *view = tree->view;
    for (uint32_t id = view_path(view, parent)->first_child; id;) {
        const struct path *path = view_path(view, id);
        struct tree_node child = {
            .function = path->function,
            .colour = view_path_colour(view, id),
            .self_ns = path->self_ns,
            .total_ns = path->total_ns,
            .off_cpu_ns = path->off_cpu_ns,
            .path = id,
            .samples = tree->samples ? tree->samples[id].total : 0,
        };
        g_array_append_val(children, child);
        id = path->next_sibling;
    }
}

static void add_cursor(struct tree_node *node, struct inverted_cursor cursor)
{
    if (!node->cursor.leaf) {
        node->cursor = cursor;
        return;
    }
    if (!node->more_cursors)
        node->more_cursors = g_array_new(FALSE, FALSE, sizeof(struct inverted_cursor));
    g_array_append_val(node->more_cursors, cursor);
}

static void advance_cursor(struct tree *tree, struct inverted_cursor cursor, GArray *children)
{
    const struct path *passed = view_path(tree->view, cursor.next);
    uint32_t *index = &tree->child_of_function[passed->function];
    enum colour colour = view_path_colour(tree->view, cursor.leaf);
    if (!*index) {
        struct tree_node fresh = {
            .function = passed->function,
            .colour = colour,
        };
        *index = g_array_append_val(children, fresh)->len;
    }

    struct tree_node *child = &g_array_index(children, struct tree_node, *index - 1);
    const struct path *leaf = view_path(tree->view, cursor.leaf);
    child->total_ns += leaf->self_ns;
    child->samples += tree->samples ? tree->samples[cursor.leaf].self : 0;
    if (child->colour != colour)
        child->colour = COLOUR_NONE;
    /* A path's `off_cpu_ns` includes its children's, so it is added only for a path without
     * children. That misses nothing: all waiting is self time of "[off-cpu]", which has none. */
    if (!leaf->first_child)
        child->off_cpu_ns += leaf->off_cpu_ns;
    cursor.next = passed->parent;
    if (view_path(tree->view, cursor.next)->parent)
        add_cursor(child, cursor);
    else
        child->self_ns += leaf->self_ns;
}

static void add_running_functions(struct tree *tree, uint32_t process, GArray *children)
{
    struct path_visit visit = {.path = process};
    while (view_visit_next(tree->view, &visit) && visit.path != process)
        if (!visit.leaving && view_path(tree->view, visit.path)->self_ns)
            advance_cursor(tree, (struct inverted_cursor){.leaf = visit.path, .next = visit.path},
                           children);
}

static int compare_nodes(const void *left_node, const void *right_node, void *view)
{
    const struct tree_node *left = left_node;
    const struct tree_node *right = right_node;
    if (left->total_ns != right->total_ns)
        return left->total_ns > right->total_ns ? -1 : 1;
    return function_compare(view_function(view, left->function),
                            view_function(view, right->function));
}

static void add_callers(struct tree *tree, const struct tree_node *node, GArray *children)
{
    if (node->cursor.leaf)
        advance_cursor(tree, node->cursor, children);
    for (guint i = 0; node->more_cursors && i < node->more_cursors->len; i++)
        advance_cursor(tree, g_array_index(node->more_cursors, struct inverted_cursor, i),
                       children);
}

static void add_children(struct tree *tree, const struct tree_node *node, GArray *children)
{
    if (!node || !tree->inverted)
        add_callees(tree, node ? node->path : 0, children);
    else if (node->path)
        add_running_functions(tree, node->path, children);
    else
        add_callers(tree, node, children);

    for (guint i = 0; i < children->len; i++)
        tree->child_of_function[g_array_index(children, struct tree_node, i).function] = 0;
    if (children->len > 1)
        g_array_sort_with_data(children, compare_nodes, (void *)tree->view);
}

static GArray *nodes_new(void)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(struct tree_node));
    g_array_set_clear_func(nodes, node_clear);
    return nodes;
}

GArray *tree_children(struct tree *tree, const struct tree_node *node)
{
    GArray *children = nodes_new();
    add_children(tree, node, children);
    return children;
}

static bool is_within_limits(const struct tree_walk *walk, const struct tree_node *node)
{
    bool is_long_wait = node->off_cpu_ns && (double)node->off_cpu_ns >= walk->min_ns;
    return (double)node->total_ns >= walk->min_ns &&
           (node->samples >= walk->min_samples || is_long_wait);
}

static void count_pruned(struct tree_row *parent, int64_t total_ns, int64_t off_cpu_ns)
{
    parent->pruned_children++;
    parent->pruned_ns += total_ns;
    parent->pruned_off_cpu_ns += off_cpu_ns;
}

/* Pushes the children of `node` as the walk's deepest level, and counts them in `row`. */
static void descend(struct tree_walk *walk, const struct tree_node *node, struct tree_row *row)
{
    bool too_deep = walk->max_depth > 0 && walk->depth >= (guint)walk->max_depth;
    if (walk->depth == walk->levels->len)
        g_array_append_vals(walk->levels, &(struct level){.nodes = nodes_new()}, 1);
    struct level *level = &g_array_index(walk->levels, struct level, walk->depth++);
    level->next = 0;
    add_children(walk->tree, node, g_array_set_size(level->nodes, 0));
    struct tree_node *nodes = (struct tree_node *)level->nodes->data;
    for (guint i = 0; i < level->nodes->len; i++) {
        struct tree_node child = nodes[i];
        bool is_heaviest_root = walk->depth == 1 && !i && walk->min_samples;
        if (too_deep || !(is_heaviest_root || is_within_limits(walk, &child))) {
            count_pruned(row, child.total_ns, child.off_cpu_ns);
            continue;
        }
        nodes[i] = nodes[row->children];
        nodes[row->children++] = child;
    }
    g_array_set_size(level->nodes, row->children);
}

static void level_clear(void *element)
{
    struct level *level = element;
    g_array_unref(level->nodes);
}

struct tree_walk *tree_walk_new(struct tree *tree, struct tree_limits limits)
{
    const struct path *whole = view_path(tree->view, 0);
    struct tree_walk *walk = g_new(struct tree_walk, 1);
    *walk = (struct tree_walk){
        .tree = tree,
        .max_depth = limits.depth,
        .min_ns = (double)whole->total_ns * limits.min_percent / 100,
        .min_samples = limits.min_samples,
        .levels = g_array_new(FALSE, FALSE, sizeof(struct level)),
        .top = {.total_ns = whole->total_ns, .off_cpu_ns = whole->off_cpu_ns, .last = true},
    };
    g_array_set_clear_func(walk->levels, level_clear);
    if (limits.min_samples && !tree->samples)
        tree->samples = count_samples(tree->view);
    struct tree_node root = {.path = whole->first_child};
    bool skips_root = tree->view->filters->by == GROUP_BY_NONE && root.path &&
                      !view_path(tree->view, root.path)->self_ns;
    descend(walk, skips_root ? &root : NULL, &walk->top);
    return walk;
}

void tree_walk_free(struct tree_walk *walk)
{
    if (!walk)
        return;
    g_array_unref(walk->levels);
    g_free(walk);
}

bool tree_walk_next(struct tree_walk *walk, struct tree_row *row)
{
    while (walk->depth) {
        guint depth = walk->depth - 1;
        struct level *level = &g_array_index(walk->levels, struct level, depth);
        if (level->next == level->nodes->len) {
            walk->depth--;
            continue;
        }
        struct tree_node *node = &g_array_index(level->nodes, struct tree_node, level->next++);
        *row = (struct tree_row){
            .function = node->function,
            .colour = node->colour,
            .depth = depth,
            .self_ns = node->self_ns,
            .total_ns = node->total_ns,
            .off_cpu_ns = node->off_cpu_ns,
            .last = level->next == level->nodes->len,
        };
        descend(walk, node, row);
        node_clear(node);
        return true;
    }
    return false;
}

const struct tree_row *tree_walk_top(const struct tree_walk *walk)
{
    return &walk->top;
}

void tree_rows_prune(GArray *rows, struct tree_row *top, double min_ns, uint32_t kept_groups)
{
    struct tree_row *all = (struct tree_row *)rows->data;
    /* By depth: the latest row that stays. It is the parent or the earlier sibling of later rows.
     */
    g_autofree struct tree_row **latest = g_new0(struct tree_row *, (size_t)rows->len + 1);
    guint kept = 0;
    uint32_t roots = 0;
    for (guint i = 0; i < rows->len;) {
        struct tree_row row = all[i++];
        struct tree_row *parent = row.depth ? latest[row.depth - 1] : top;
        if ((!row.depth && roots++ < kept_groups) || (double)row.total_ns >= min_ns) {
            all[kept] = row;
            latest[row.depth] = &all[kept++];
            latest[row.depth + 1] = NULL;
            continue;
        }
        parent->children--;
        count_pruned(parent, row.total_ns, row.off_cpu_ns);
        /* Siblings are sorted by time, so the later ones are pruned too. */
        if (latest[row.depth])
            latest[row.depth]->last = true;
        while (i < rows->len && all[i].depth > row.depth)
            i++;
    }
    g_array_set_size(rows, kept);
}

uint32_t tree_path_to_function(const struct view *view, uint32_t path, uint32_t function)
{
    while (view_path(view, path)->parent && view_path(view, path)->function != function)
        path = view_path(view, path)->parent;
    return path;
}
