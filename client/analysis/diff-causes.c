#include "client/analysis/diff-causes.h"

#include "common/compare.h"

/* A root is split into at most this many labels. A build's hundreds of files stay one compiler. */
#define LABELS_MAX 3
/* How many of the busiest roots whose total did not change are searched for time that moved. */
#define LEVEL_ROOTS_MAX 4
/* A cause is left out if the first one is over this many times larger. */
#define MINOR_RATIO 10

/* A struct label_total, in the terms that both sides share. */
struct member {
    uint32_t root;
    const char *label;
    const char *container;
    enum side side;
    const struct label_total *total;
    struct estimate time;
};

/* Consecutive members that may become a cause: those of one root, or of one label in it. */
struct subject {
    const struct member *members;
    guint count;
    bool is_part; /* the root has other members too */
    struct change change;
};

static void add_members(GArray *members, const struct diff *diff, enum side side,
                        const GArray *totals)
{
    const struct dictionary *dictionary = diff->views[side]->profile->dictionary;
    for (guint i = 0; i < totals->len; i++) {
        const struct label_total *total = &g_array_index(totals, struct label_total, i);
        int64_t time_ns = total->cpu_ns + (diff_causes_include_waits(diff) ? total->off_cpu_ns : 0);
        struct member member = {
            .root = diff_node_root(diff, diff_stack_node(diff, side, total->stack)),
            .label = dictionary_string(dictionary, total->label),
            .container = module_matching_container(diff->matching, side,
                                                   dictionary_string(dictionary, total->container)),
            .side = side,
            .total = total,
            .time = diff_scale(diff, side, time_ns, total->squared_weights),
        };
        if (member.root && time_ns)
            g_array_append_val(members, member);
    }
}

static int compare_members(const void *left_member, const void *right_member)
{
    const struct member *left = left_member;
    const struct member *right = right_member;
    return ORDER(left->root, right->root) ?: strcmp(left->label, right->label);
}

static bool share_root(const struct member *left, const struct member *right)
{
    return left->root == right->root;
}

static bool share_label(const struct member *left, const struct member *right)
{
    return strcmp(left->label, right->label) == 0;
}

/* Returns the runs (struct subject) of members that belong together. */
static GArray *split(const struct diff *diff, const struct member *members, guint count,
                     bool (*belong_together)(const struct member *, const struct member *))
{
    GArray *subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
    for (guint i = 0; i < count; i++) {
        if (!i || !belong_together(&members[i - 1], &members[i]))
            g_array_append_vals(subjects,
                                &(struct subject){.members = &members[i],
                                                  .change.is_total = diff_roots_are_exact(diff)},
                                1);
        struct subject *subject = &g_array_index(subjects, struct subject, subjects->len - 1);
        subject->count++;
        estimate_add(&subject->change.sides[members[i].side], members[i].time);
    }
    return subjects;
}

static bool has_one_label(const struct subject *subject, enum side side)
{
    const struct member *first = NULL;
    for (guint i = 0; i < subject->count; i++) {
        const struct member *member = &subject->members[i];
        if (member->side != side)
            continue;
        first = first ?: member;
        if (!share_label(first, member))
            return false;
    }
    return true;
}

/* Returns the label that all of the subject's members have, or NULL. */
static const char *label_of(const struct subject *subject)
{
    for (guint i = 1; i < subject->count; i++)
        if (!share_label(subject->members, &subject->members[i]))
            return NULL;
    return *subject->members->label ? subject->members->label : NULL;
}

/* True if the root is one program under two labels: module-matching.h has paired its names, or each
 * side is a run of one script. */
static bool is_renamed(const struct diff *diff, const struct subject *root)
{
    if (!has_one_label(root, SIDE_OLD) || !has_one_label(root, SIDE_NEW))
        return false;
    const char *name =
        diff_function(diff, diff_node(diff, root->members->root)->function)->function.name;
    const GArray *renamings = module_matching_renamings(diff->matching);
    for (guint i = 0; i < renamings->len; i++) {
        const struct renaming *renaming = &g_array_index(renamings, struct renaming, i);
        if (renaming->is_process && strcmp(renaming->names[SIDE_NEW], name) == 0)
            return true;
    }
    return diff->views[SIDE_OLD]->profile->extent != EXTENT_STRETCH &&
           diff->views[SIDE_NEW]->profile->extent != EXTENT_STRETCH;
}

static int compare_changes(const void *left, const void *right)
{
    return ORDER(ABS(change_ns(&((const struct subject *)right)->change)),
                 ABS(change_ns(&((const struct subject *)left)->change)));
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(change_longer_ns(&((const struct subject *)right)->change),
                 change_longer_ns(&((const struct subject *)left)->change));
}

/* Adds the root's labels that changed, if the other labels together changed little. */
static bool add_changed_labels(GArray *changed, const struct diff *diff, const struct subject *root)
{
    g_autoptr(GArray) labels = split(diff, root->members, root->count, share_label);
    if (labels->len == 1 || is_renamed(diff, root))
        return false;
    g_array_sort(labels, compare_changes);
    guint first = changed->len;
    struct change rest = {.is_total = root->change.is_total};
    int64_t named_ns = 0;
    for (guint i = 0; i < labels->len; i++) {
        struct subject *label = &g_array_index(labels, struct subject, i);
        label->is_part = true;
        if (changed->len - first < LABELS_MAX && diff_is_notable(diff, &label->change)) {
            g_array_append_vals(changed, label, 1);
            named_ns += ABS(change_ns(&label->change));
        } else {
            change_add(&rest, &label->change);
        }
    }
    if (diff_is_notable(diff, &rest) && ABS(change_ns(&rest)) > named_ns / 2)
        g_array_set_size(changed, first);
    return changed->len > first;
}

/* Returns the container whose change comes closest to the subject's, if within a third of it. A far
 * larger change is no cause either: that container has taken over from another. */
static const char *find_container(const struct subject *subject)
{
    g_autoptr(GHashTable) changes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < subject->count; i++) {
        const struct member *member = &subject->members[i];
        if (!g_hash_table_contains(changes, member->container))
            g_hash_table_insert(changes, (char *)member->container, g_new0(struct change, 1));
        struct change *change = g_hash_table_lookup(changes, member->container);
        estimate_add(&change->sides[member->side], member->time);
    }
    int64_t whole_ns = change_ns(&subject->change);
    const char *found = g_hash_table_size(changes) == 1 ? subject->members->container : "";
    int64_t least_ns = ABS(whole_ns) - most_of(ABS(whole_ns));
    for (guint i = 0; i < subject->count; i++) {
        const char *container = subject->members[i].container;
        int64_t rest_ns = ABS(whole_ns - change_ns(g_hash_table_lookup(changes, container)));
        if (rest_ns < least_ns) {
            found = container;
            least_ns = rest_ns;
        }
    }
    return *found ? found : NULL;
}

static void add_selves(GHashTable *selves, const struct diff *diff, const struct member *member,
                       const struct view_labels *labels)
{
    enum side side = member->side;
    g_autoptr(GArray) parts = view_labels_stacks(labels, diff->views[side], member->total);
    for (guint i = 0; i < parts->len; i++) {
        const struct label_stack *part = &g_array_index(parts, struct label_stack, i);
        void *node = GUINT_TO_POINTER(diff_stack_node(diff, side, part->stack));
        if (!g_hash_table_contains(selves, node))
            g_hash_table_insert(selves, node, g_new0(struct change, 1));
        struct change *self = g_hash_table_lookup(selves, node);
        estimate_add(&self->sides[side], diff_estimate(diff, side, part->stack, part->weight_ns,
                                                       part->squared_weights));
    }
}

/* Returns the self times of one label, as diff_paths_find() takes them. */
static GHashTable *collect_selves(const struct diff *diff, const struct subject *label,
                                  struct view_labels *const labels[SIDE_COUNT])
{
    GHashTable *selves = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    /* A group's stacks are not split by container, so several members may have the same ones. */
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < label->count; i++) {
        const struct member *member = &label->members[i];
        size_t key = (size_t)member->total->group * SIDE_COUNT + member->side;
        if (g_hash_table_add(added, GSIZE_TO_POINTER(key)))
            add_selves(selves, diff, member, labels[member->side]);
    }
    return selves;
}

static enum cause_kind kind_of(const struct diff *diff, const struct change *change)
{
    if (!diff_is_notable(diff, change))
        return CAUSE_MOVED;
    if (!change->sides[SIDE_OLD].time_ns)
        return CAUSE_APPEARED;
    if (!change->sides[SIDE_NEW].time_ns)
        return CAUSE_VANISHED;
    return change_ns(change) > 0 ? CAUSE_GREW : CAUSE_SHRANK;
}

static void add_causes(GArray *causes, const struct diff *diff, const GArray *subjects, guint limit,
                       struct view_labels *const labels[SIDE_COUNT])
{
    for (guint i = 0; i < MIN(subjects->len, limit); i++) {
        const struct subject *subject = &g_array_index(subjects, struct subject, i);
        g_autoptr(GHashTable) selves =
            subject->is_part ? collect_selves(diff, subject, labels) : NULL;
        struct cause cause = {
            .kind = kind_of(diff, &subject->change),
            .root = subject->members->root,
            .label = label_of(subject),
            .change = subject->change,
            .paths = diff_paths_find(diff, subject->members->root, selves, &subject->change),
        };
        cause.container = cause.kind == CAUSE_MOVED ? NULL : find_container(subject);
        if (cause.kind != CAUSE_MOVED || cause.paths.count)
            g_array_append_val(causes, cause);
    }
}

/* Returns how much the cause grew (`sign` 1) or shrank (-1), which is never negative. */
static int64_t moved_ns(const struct cause *cause, int sign)
{
    if (cause->kind != CAUSE_MOVED)
        return MAX(sign * change_ns(&cause->change), 0);
    int64_t sum_ns = 0;
    for (unsigned i = 0; i < cause->paths.count; i++)
        sum_ns += MAX(sign * change_ns(&cause->paths.paths[i].change), 0);
    return sum_ns;
}

static int64_t size_ns(const struct cause *cause)
{
    return MAX(moved_ns(cause, 1), moved_ns(cause, -1));
}

static int compare_causes(const void *left, const void *right)
{
    return ORDER(size_ns(right), size_ns(left));
}

static GArray *list_causes(const struct diff *diff, struct view_labels *const labels[SIDE_COUNT])
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct member));
    for (int side = 0; side < SIDE_COUNT; side++)
        add_members(members, diff, side, labels[side]->totals);
    g_array_sort(members, compare_members);

    g_autoptr(GArray) roots =
        split(diff, (const struct member *)members->data, members->len, share_root);
    g_autoptr(GArray) changed = g_array_new(FALSE, FALSE, sizeof(struct subject));
    g_autoptr(GArray) level = g_array_new(FALSE, FALSE, sizeof(struct subject));
    for (guint i = 0; i < roots->len; i++) {
        const struct subject *root = &g_array_index(roots, struct subject, i);
        if (!add_changed_labels(changed, diff, root))
            g_array_append_vals(diff_is_notable(diff, &root->change) ? changed : level, root, 1);
    }
    g_array_sort(changed, compare_changes);
    g_array_sort(level, compare_times);
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct cause));
    add_causes(causes, diff, changed, CAUSES_MAX, labels);
    add_causes(causes, diff, level, LEVEL_ROOTS_MAX, labels);
    g_array_sort(causes, compare_causes);
    return causes;
}

static const struct change *whole_of(const struct diff *diff)
{
    return diff->sets_waits_apart ? &diff->sampling.cpu : &diff->whole;
}

static enum diff_verdict judge(const struct diff *diff, const struct diff_causes *found)
{
    int64_t grew_ns = 0;
    int64_t shrank_ns = 0;
    for (unsigned i = 0; i < found->count; i++) {
        grew_ns += moved_ns(&found->causes[i], 1);
        shrank_ns += moved_ns(&found->causes[i], -1);
    }
    int64_t whole_ns = change_ns(whole_of(diff));
    int64_t larger_ns = MAX(grew_ns, shrank_ns);
    bool is_notable = diff_is_notable(diff, whole_of(diff));
    if (MIN(grew_ns, shrank_ns) > larger_ns / 2 && (!is_notable || ABS(whole_ns) < larger_ns / 4))
        return DIFF_CANCELLED;
    if (is_notable && (whole_ns > 0 ? grew_ns : shrank_ns) < ABS(whole_ns) / 2)
        return DIFF_SPREAD;
    return found->count ? DIFF_EXPLAINED : DIFF_UNCHANGED;
}

/* Nobody knows whose samples were lost, so all of them could belong to the cause. */
static bool lacks_samples(const struct diff *diff, const struct diff_causes *found, enum side side)
{
    const struct summary *summary = &diff->views[side]->summary;
    double missing_ns = (double)summary->lost * significance_weight_ns(&diff->sampling, side) +
                        (double)summary->suspended_ns * diff->normalization.scales[side];
    int64_t growth_ns = change_ns(found->count ? &found->causes->change : whole_of(diff));
    int64_t shortfall_ns = side == SIDE_OLD ? growth_ns : -growth_ns;
    bool is_claimed = found->count ? found->causes->kind != CAUSE_MOVED
                                   : !significance_total_is_noise(&diff->sampling);
    return is_claimed && shortfall_ns > 0 && 2 * missing_ns >= (double)shortfall_ns;
}

struct diff_causes diff_causes_find(const struct diff *diff,
                                    struct view_labels *const labels[SIDE_COUNT])
{
    struct diff_causes found = {0};
    g_autoptr(GArray) causes = list_causes(diff, labels);
    const struct cause *ranked = (const struct cause *)causes->data;
    for (guint i = 0; i < MIN(causes->len, CAUSES_MAX); i++)
        if (size_ns(&ranked[i]) >= size_ns(&ranked[0]) / MINOR_RATIO)
            found.causes[found.count++] = ranked[i];
    found.verdict = judge(diff, &found);
    for (int side = 0; side < SIDE_COUNT; side++)
        found.lacks_samples[side] = lacks_samples(diff, &found, side);
    return found;
}
