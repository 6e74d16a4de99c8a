#include "client/analysis/diff-paths.h"

/* A path beside the main one is named if it has 1/MINOR_PARTS of the change. */
#define MINOR_PARTS 5
#define SPREAD_PATHS_MAX (CHANGED_PATHS_MAX - 1)

struct search {
    const struct diff *diff;
    uint32_t root;
    GHashTable *selves;
    int64_t *growth_ns; /* for each node under the root, the change of its total time */
};

static enum function_kind kind_at(const struct search *search, uint32_t node)
{
    const struct diff *diff = search->diff;
    return node ? diff_function(diff, diff_node(diff, node)->function)->function.kind
                : FUNCTION_PROCESS;
}

static const struct change *self_of(const struct search *search, uint32_t node)
{
    static const struct change none;
    if (search->diff->sets_waits_apart && kind_at(search, node) == FUNCTION_OFF_CPU)
        return &none;
    if (!search->selves)
        return diff_node_self(search->diff, node);
    return g_hash_table_lookup(search->selves, GUINT_TO_POINTER(node)) ?: &none;
}

/* Steps through `top` and the nodes under it, each before its children. Returns 0 at the end. */
static uint32_t next_node(const struct diff *diff, uint32_t top, uint32_t id)
{
    uint32_t next = diff_node(diff, id)->first_child;
    for (; !next && id != top; id = diff_node(diff, id)->parent)
        next = diff_node(diff, id)->next_sibling;
    return next;
}

static struct change total_of(const struct search *search, uint32_t top)
{
    struct change total = {0};
    for (uint32_t id = top; id; id = next_node(search->diff, top, id))
        change_add(&total, self_of(search, id));
    return total;
}

/* Fills `growth_ns`, and finds the nodes that shrank and grew the most. */
static void measure(struct search *search, uint32_t *shrank, uint32_t *grew)
{
    int64_t *growth_ns = search->growth_ns;
    for (uint32_t id = search->root, next; id; id = next) {
        growth_ns[id] = change_ns(self_of(search, id));
        for (next = diff_node(search->diff, id)->first_child; !next;) {
            *shrank = growth_ns[id] <= growth_ns[*shrank] ? id : *shrank;
            *grew = growth_ns[id] >= growth_ns[*grew] ? id : *grew;
            if (id == search->root)
                return;
            const struct diff_node *node = diff_node(search->diff, id);
            growth_ns[node->parent] += growth_ns[id];
            next = node->next_sibling;
            id = node->parent;
        }
    }
}

/* Returns the child, other than `except`, that changed most in the direction `sign`, or 0. */
static uint32_t largest_child(const struct search *search, uint32_t node, int sign, uint32_t except)
{
    uint32_t largest = 0;
    for (uint32_t id = diff_node(search->diff, node)->first_child; id;
         id = diff_node(search->diff, id)->next_sibling)
        if (id != except && sign * search->growth_ns[id] > sign * search->growth_ns[largest])
            largest = id;
    return largest;
}

/* A path ends where the program enters the kernel. The kernel's many frames would otherwise push
 * the program's own off the line. */
static bool enters_kernel(const struct search *search, uint32_t node)
{
    return kind_at(search, node) == FUNCTION_KERNEL &&
           kind_at(search, diff_node(search->diff, node)->parent) == FUNCTION_USER;
}

static uint32_t descend(const struct search *search, uint32_t node, int sign)
{
    int64_t least_ns = most_of(sign * search->growth_ns[node]);
    for (uint32_t id = node; id; id = diff_node(search->diff, id)->parent)
        if (enters_kernel(search, id) && sign * search->growth_ns[id] >= least_ns)
            node = id;
    while (!enters_kernel(search, node)) {
        uint32_t child = largest_child(search, node, sign, 0);
        if (!child || sign * search->growth_ns[child] < least_ns)
            break;
        node = child;
    }
    return node;
}

static struct changed_path follow(const struct search *search, uint32_t node, int sign)
{
    node = descend(search, node, sign);
    return (struct changed_path){node, total_of(search, node)};
}

/* True if the path tells nothing: like `main`, it has nearly all of the process's time, and the
 * change is in several of its callees. */
static bool is_trunk(const struct search *search, const struct changed_path *path,
                     const struct change *whole, int sign)
{
    if (path->node == search->root)
        return true;
    for (int side = 0; side < SIDE_COUNT; side++)
        if (path->change.sides[side].time_ns < most_of(whole->sides[side].time_ns))
            return false;
    return !enters_kernel(search, path->node) &&
           sign * change_ns(self_of(search, path->node)) < sign * change_ns(&path->change) / 2;
}

static void find_function(const struct search *search, int sign, int64_t least_ns,
                          struct changed_paths *found)
{
    const struct diff *diff = search->diff;
    g_autofree struct change *selves = g_new0(struct change, (size_t)diff_function_count(diff) + 1);
    for (uint32_t id = search->root; id; id = next_node(diff, search->root, id))
        change_add(&selves[diff_node(diff, id)->function], self_of(search, id));
    for (uint32_t id = 1; id <= diff_function_count(diff); id++) {
        if (*diff_function(diff, id)->function.module && sign * change_ns(&selves[id]) > least_ns) {
            least_ns = sign * change_ns(&selves[id]);
            found->function = id;
            found->function_change = selves[id];
        }
    }
}

static void add_main_paths(const struct search *search, uint32_t start, const struct change *whole,
                           struct changed_paths *found)
{
    int sign = change_ns(whole) > 0 ? 1 : -1;
    int64_t whole_ns = sign * change_ns(whole);
    struct changed_path path = follow(search, start, sign);
    if (!is_trunk(search, &path, whole, sign)) {
        found->paths[found->count++] = path;
        return;
    }
    found->fork = path.node;
    find_function(search, sign, most_of(whole_ns), found);
    for (uint32_t child = 0, tried = 0; tried < SPREAD_PATHS_MAX; tried++) {
        child = largest_child(search, path.node, sign, child);
        if (sign * search->growth_ns[child] <= whole_ns / MINOR_PARTS)
            return;
        struct changed_path part = follow(search, child, sign);
        if (diff_is_notable(search->diff, &part.change))
            found->paths[found->count++] = part;
    }
}

/* The path is the extreme of many, and the process's total does not vouch for it. So it must clear
 * the noise by a further third. */
static void add_extreme_path(const struct search *search, uint32_t start, int sign,
                             int64_t least_ns, struct changed_paths *found)
{
    if (sign * search->growth_ns[start] <= least_ns)
        return;
    struct changed_path path = follow(search, start, sign);
    int64_t noise_ns = significance_row_noise_ns(&search->diff->sampling, &path.change);
    if (path.node != search->root && diff_is_notable(search->diff, &path.change) &&
        sign * change_ns(&path.change) > noise_ns + noise_ns / 3)
        found->paths[found->count++] = path;
}

struct changed_paths diff_paths_find(const struct diff *diff, uint32_t root, GHashTable *selves,
                                     const struct change *whole)
{
    g_autofree int64_t *growth_ns = g_new0(int64_t, (size_t)diff_node_count(diff) + 1);
    struct search search = {diff, root, selves, growth_ns};
    uint32_t shrank = 0;
    uint32_t grew = 0;
    measure(&search, &shrank, &grew);

    struct changed_paths found = {0};
    bool has_grown = change_ns(whole) > 0;
    if (diff_is_notable(diff, whole)) {
        add_main_paths(&search, has_grown ? grew : shrank, whole, &found);
        add_extreme_path(&search, has_grown ? shrank : grew, has_grown ? -1 : 1,
                         ABS(change_ns(whole)) / MINOR_PARTS, &found);
    } else {
        add_extreme_path(&search, grew, 1, 0, &found);
        add_extreme_path(&search, shrank, -1, 0, &found);
    }
    return found;
}
