/* Pairs the functions of one name between two builds. Addresses, lines and build folders all change
 * between builds. So functions are paired by signature and by the end of the source path, best
 * match first. Functions that match equally well are paired by their order in the source. */
#include "client/filter/signature.h"
#include "client/model/identity-group.h"

#define NO_MATCH (-1)
#define FILE_SCORE_MAX 1000

struct match {
    guint old;
    guint new;
    int score;
};

static struct function *function_at(const GPtrArray *group, guint index)
{
    return &((struct identity_node *)group->pdata[index])->function;
}

static bool has_similar(const GPtrArray *group, guint index)
{
    for (guint i = 0; i < group->len; i++)
        if (i != index && signatures_agree(function_at(group, i)->signature,
                                           function_at(group, index)->signature))
            return true;
    return false;
}

/* Returns a higher score for a better match, or NO_MATCH. Functions in different files can match,
 * since code moves, but only if no other function has a similar signature or if both are public. */
static int score_pair(const struct function *old, const struct function *new, bool have_similar)
{
    unsigned shared = function_files_shared(old->file, new->file);
    /* Without a line number, the file comes from the symbol table and is the file that was
     * compiled. It is expected to differ from the header that defines the function. */
    bool files_differ = old->file && new->file && !shared &&
                        !(!old->line && function_is_in_header(new)) &&
                        !(!new->line &&function_is_in_header(old));
    if (!signatures_agree(old->signature, new->signature) ||
        (files_differ && have_similar && !(old->is_public && new->is_public)))
        return NO_MATCH;
    bool same_signature = g_strcmp0(old->signature, new->signature) == 0;
    return 4 * FILE_SCORE_MAX * same_signature + 2 * (int)MIN(shared, FILE_SCORE_MAX) +
           (old->is_public == new->is_public);
}

static int compare_matches(const void *left, const void *right)
{
    return ((const struct match *)right)->score - ((const struct match *)left)->score;
}

static int compare_positions(const void *left_node, const void *right_node)
{
    const struct function *left = &(*(struct identity_node *const *)left_node)->function;
    const struct function *right = &(*(struct identity_node *const *)right_node)->function;
    if (left->line != right->line)
        return left->line < right->line ? -1 : 1;
    return (left->address > right->address) - (left->address < right->address);
}

static bool same_position(const struct function *old, const struct function *new)
{
    if (old->line && new->line)
        return old->line == new->line;
    return old->address && old->address == new->address;
}

/* True if old[i] can be paired with new[i] for every i. The lists must have equal lengths, and
 * either all of the functions have line numbers or none has. Also, no function may have the same
 * line or address as one at another index of the other list. */
static bool correspond_in_order(const GPtrArray *old, const GPtrArray *new)
{
    if (old->len != new->len)
        return false;
    for (guint i = 0; old->len > 1 && i < old->len; i++)
        for (guint j = 0; j < new->len; j++)
            if (!function_at(old, i)->line != !function_at(new, j)->line ||
                (i != j && same_position(function_at(old, i), function_at(new, j))))
                return false;
    return true;
}

static void pool_into(struct identity_node *kept, struct identity_node *other)
{
    struct function *function = &kept->function;
    other->parent = kept;
    if (g_strcmp0(function->signature, other->function.signature) != 0)
        function->signature = NULL;
    if (!function_files_shared(function->file, other->function.file))
        function->file = NULL;
    function->line = 0;
    function->address = 0;
}

/* Pairs the functions of `old` and `new`, which all match equally well. If none can be paired and
 * `pool` is set, merges them all into one function. */
static void pair_equals(GPtrArray *old, GPtrArray *new, bool pool)
{
    bool in_order = correspond_in_order(old, new);
    bool paired = false;
    for (guint i = 0; i < old->len; i++) {
        struct identity_node *earlier = old->pdata[i];
        for (guint j = 0; j < new->len && !earlier->parent; j++)
            if (in_order ? i == j : same_position(&earlier->function, function_at(new, j)))
                identity_node_join(new->pdata[j], earlier);
        paired |= earlier->parent != NULL;
    }
    if (paired || !pool)
        return;
    g_ptr_array_extend(old, new, NULL, NULL);
    for (guint i = 0; i + 1 < old->len; i++)
        pool_into(old->pdata[old->len - 1], old->pdata[i]);
}

/* Moves the elements of `from` that have `score` to a new array. The score of element i is
 * scores[i*stride]. */
static GPtrArray *take_equals(GPtrArray *from, const int *scores, size_t stride, int score)
{
    GPtrArray *taken = g_ptr_array_new();
    for (guint i = 0; i < from->len; i++)
        if (from->pdata[i] && scores[i * stride] == score)
            g_ptr_array_add(taken, g_steal_pointer(&from->pdata[i]));
    return taken;
}

static GArray *score_pairs(const GPtrArray *old, const GPtrArray *new, int *scores)
{
    bool new_has_similar[GROUP_COMPARED_MAX];
    for (guint j = 0; j < new->len; j++)
        new_has_similar[j] = has_similar(new, j);
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    for (guint i = 0; i < old->len; i++) {
        bool old_has_similar = has_similar(old, i);
        for (guint j = 0; j < new->len; j++) {
            int score = score_pair(function_at(old, i), function_at(new, j),
                                   old_has_similar || new_has_similar[j]);
            *scores++ = score;
            if (score != NO_MATCH)
                g_array_append_vals(matches, &(struct match){i, j, score}, 1);
        }
    }
    g_array_sort(matches, compare_matches);
    return matches;
}

static void pair_groups(GPtrArray *known, GPtrArray *group, bool pool)
{
    /* An element is set to NULL once it has been handled. */
    g_autoptr(GPtrArray) old = g_ptr_array_copy(known, NULL, NULL);
    g_autoptr(GPtrArray) new = g_ptr_array_copy(group, NULL, NULL);
    g_ptr_array_sort(old, compare_positions);
    g_ptr_array_sort(new, compare_positions);
    g_autofree int *scores = g_new(int, (size_t)old->len *new->len);
    g_autoptr(GArray) matches = score_pairs(old, new, scores);
    for (guint i = 0; i < matches->len; i++) {
        struct match match = g_array_index(matches, struct match, i);
        if (!old->pdata[match.old] || !new->pdata[match.new])
            continue;
        g_autoptr(GPtrArray) olds = take_equals(old, scores + match.new, new->len, match.score);
        g_autoptr(GPtrArray) news =
            take_equals(new, scores + (size_t)match.old * new->len, 1, match.score);
        pair_equals(olds, news, pool);
    }
}

void identity_group_pair_builds(GPtrArray *known, GPtrArray *group, bool pool)
{
    if (known->len && MAX(known->len, group->len) <= GROUP_COMPARED_MAX) {
        pair_groups(known, group, pool);
        identity_group_keep_roots(known);
        identity_group_keep_roots(group);
    } else if (known->len && pool) {
        g_ptr_array_extend(known, group, NULL, NULL);
        for (guint i = 1; i < known->len; i++)
            pool_into(known->pdata[0], known->pdata[i]);
        g_ptr_array_set_size(known, 1);
        return;
    }
    g_ptr_array_extend(known, group, NULL, NULL);
}
