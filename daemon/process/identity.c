#include "daemon/process/identity.h"

#define KEPT_OLDEST (ANCESTRY_MAX_DEPTH / 2)
#define KEPT_YOUNGEST (ANCESTRY_MAX_DEPTH / 4)

void identity_note_change(struct identity *identity)
{
    static uint64_t last_serial;
    identity->serial = ++last_serial;
}

struct identity *identity_new(uint32_t pid, int64_t start_ns, const char *name,
                              struct identity *parent)
{
    struct identity *identity = g_rc_box_new0(struct identity);
    identity_note_change(identity);
    identity->pid = pid;
    identity->start_ns = identity->since_ns = start_ns;
    identity->uid = UID_UNKNOWN;
    g_strlcpy(identity->name, name, sizeof identity->name);
    if (parent && parent->depth < ANCESTRY_MAX_DEPTH) {
        identity->parent = identity_ref(parent);
        identity->depth = parent->depth + 1;
    }
    return identity;
}

struct identity *identity_successor(const struct identity *identity, int64_t since_ns)
{
    struct identity *next = g_rc_box_new(struct identity);
    *next = *identity;
    next->since_ns = since_ns;
    identity_note_change(next);
    if (next->parent)
        identity_ref(next->parent);
    if (next->cgroup)
        g_ref_string_acquire(next->cgroup);
    if (next->container)
        g_ref_string_acquire(next->container);
    if (next->host_name)
        g_ref_string_acquire(next->host_name);
    if (next->label)
        g_ref_string_acquire(next->label);
    return next;
}

/* Copies an identity and gives the copy another parent. Takes ownership of `parent`. */
static struct identity *copy_under(const struct identity *identity, struct identity *parent)
{
    struct identity *copy = identity_successor(identity, identity->since_ns);
    g_clear_pointer(&copy->parent, identity_unref);
    copy->parent = parent;
    copy->depth = parent ? parent->depth + 1 : 0;
    return copy;
}

struct identity *identity_shorten_ancestry(const struct identity *identity, identity_test *is_alive,
                                           const void *context)
{
    g_autoptr(GPtrArray) ancestors = g_ptr_array_new(); /* youngest first */
    for (struct identity *ancestor = identity->parent; ancestor; ancestor = ancestor->parent)
        if (is_alive(context, ancestor))
            g_ptr_array_add(ancestors, ancestor);
    if (ancestors->len > KEPT_YOUNGEST + KEPT_OLDEST)
        g_ptr_array_remove_range(ancestors, KEPT_YOUNGEST,
                                 ancestors->len - KEPT_YOUNGEST - KEPT_OLDEST);

    struct identity *parent = NULL;
    for (size_t i = ancestors->len; i-- > 0;)
        parent = copy_under(ancestors->pdata[i], parent);
    return copy_under(identity, parent);
}

struct identity *identity_ref(struct identity *identity)
{
    return g_rc_box_acquire(identity);
}

static void identity_clear(void *pointer)
{
    struct identity *identity = pointer;
    g_clear_pointer(&identity->parent, identity_unref);
    g_clear_pointer(&identity->cgroup, g_ref_string_release);
    g_clear_pointer(&identity->container, g_ref_string_release);
    g_clear_pointer(&identity->host_name, g_ref_string_release);
    g_clear_pointer(&identity->label, g_ref_string_release);
}

void identity_unref(struct identity *identity)
{
    g_rc_box_release_full(identity, identity_clear);
}
