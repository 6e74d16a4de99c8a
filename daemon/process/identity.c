#include "daemon/process/identity.h"

struct identity *identity_new(uint32_t pid, int64_t start_ns, const char *name,
                              struct identity *parent)
{
    struct identity *identity = g_rc_box_new0(struct identity);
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
    next->generation = 0;
    if (next->parent)
        identity_ref(next->parent);
    if (next->cgroup)
        g_ref_string_acquire(next->cgroup);
    return next;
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
}

void identity_unref(struct identity *identity)
{
    g_rc_box_release_full(identity, identity_clear);
}

bool identity_is(const struct identity *identity, uint32_t pid, int64_t start_ns,
                 bool or_descendant)
{
    for (; identity; identity = or_descendant ? identity->parent : NULL)
        if (identity->pid == pid && identity->start_ns == start_ns)
            return true;
    return false;
}
