#include "daemon/process/containers.h"

#include <string.h>

#include "common/container-cgroup.h"
#include "common/container-id.h"
#include "daemon/process/process-table-private.h"

/* Replaces the UTS namespace of an init that has left it. No real namespace has this inode. */
#define UTS_LEFT 1

/* Returns true if that changed *slot. `text` is interned, or NULL. */
static bool replace(GRefString **slot, GRefString *text)
{
    if (*slot == text)
        return false;
    g_clear_pointer(slot, g_ref_string_release);
    *slot = text ? g_ref_string_acquire(text) : NULL;
    return true;
}

static GRefString *intern(const char *text)
{
    return text && *text ? g_ref_string_new_intern(text) : NULL;
}

static void copy_facts(struct container_facts *copy, const struct container_facts *facts)
{
    copy->place = facts->place;
    memcpy(copy->pid_namespaces, facts->pid_namespaces, sizeof copy->pid_namespaces);
    replace(&copy->cgroup, facts->cgroup);
    replace(&copy->v1_cgroup, facts->v1_cgroup);
    replace(&copy->id, facts->id);
    copy->id_depth = facts->id_depth;
    copy->is_applied = facts->is_applied;
}

void container_facts_inherit(struct process *child, const struct process *parent)
{
    copy_facts(&child->container_facts, &parent->container_facts);
    replace(&child->identity->container, parent->identity->container);
    replace(&child->identity->host_name, parent->identity->host_name);
}

void container_facts_clear(struct container_facts *facts)
{
    copy_facts(facts, &(struct container_facts){0});
}

void containers_init(struct containers *containers)
{
    *containers = (struct containers){.inits = g_hash_table_new(NULL, NULL)};
}

void containers_clear(struct containers *containers)
{
    g_hash_table_unref(containers->inits);
    container_facts_clear(&containers->host);
}

/* For a task that is exiting, /proc shows the root of cgroup v1, or a cgroup that has since been
 * removed. The task has not left its container. */
static bool is_move(GRefString *known, GRefString *seen, bool is_v1)
{
    return seen && seen != known && !g_str_has_suffix(seen, " (deleted)") &&
           !(is_v1 && strcmp(seen, "/") == 0);
}

/* Returns true if the cgroups have changed. */
static bool note_cgroups(struct container_facts *facts, GRefString *cgroup, GRefString *v1_cgroup)
{
    bool has_moved = is_move(facts->cgroup, cgroup, false) && replace(&facts->cgroup, cgroup);
    has_moved |=
        is_move(facts->v1_cgroup, v1_cgroup, true) && replace(&facts->v1_cgroup, v1_cgroup);
    if (!has_moved)
        return false;
    struct cgroup_container found = cgroup_container_find(facts->cgroup ?: "");
    if (!found.id)
        found = cgroup_container_find(facts->v1_cgroup ?: "");
    g_autoptr(GRefString) id = intern(found.id);
    g_free(found.id);
    replace(&facts->id, id);
    facts->id_depth = found.depth;
    return true;
}

/* Returns true if the namespaces or the host name have changed. */
static bool note_namespaces(struct container_facts *facts, const struct capture_task *task)
{
    if (!task->place.uts_namespace)
        return false;
    /* An init that starts a container within its own, as unshare(1) does, moves to that one's UTS
     * namespace. Its own container keeps its name. */
    if (facts->is_named_init && facts->place.uts_namespace != task->place.uts_namespace) {
        facts->place.uts_namespace = UTS_LEFT;
        return false;
    }
    bool has_changed = memcmp(&facts->place, &task->place, sizeof task->place) != 0;
    facts->place = task->place;
    for (size_t level = 0; level < CAPTURE_NESTED_MAX; level++) {
        has_changed |= facts->pid_namespaces[level] != task->nested[level].pid_namespace;
        facts->pid_namespaces[level] = task->nested[level].pid_namespace;
    }
    return has_changed;
}

static void note_init(struct containers *containers, struct container_facts *facts,
                      const struct capture_task *task)
{
    for (size_t level = 0; level < CAPTURE_NESTED_MAX && !facts->init_start_ns; level++) {
        if (task->nested[level].pid != 1 || !facts->pid_namespaces[level])
            continue;
        facts->init_start_ns = MAX((int64_t)task->start_ns, 1);
        facts->is_init_of_root = task->uid == 0;
        g_hash_table_insert(containers->inits, GUINT_TO_POINTER(facts->pid_namespaces[level]),
                            GUINT_TO_POINTER(task->pid));
    }
}

/* The host's facts are those of PID 1 or, if they cannot be read, of a process beside it. */
static void note_host(struct containers *containers, const struct container_facts *facts,
                      uint32_t pid)
{
    struct container_facts *host = &containers->host;
    if (!facts->place.uts_namespace)
        return;
    if (pid == 1 || (!host->place.uts_namespace && !facts->pid_namespaces[0]))
        copy_facts(host, facts);
    if (facts->place.uts_namespace != host->place.uts_namespace ||
        strcmp(facts->place.host_name, containers->host_names[0]) == 0)
        return;
    memmove(containers->host_names[1], containers->host_names[0],
            sizeof containers->host_names - CAPTURE_HOST_NAME_BYTES);
    memcpy(containers->host_names[0], facts->place.host_name, CAPTURE_HOST_NAME_BYTES);
    memcpy(host->place.host_name, facts->place.host_name, CAPTURE_HOST_NAME_BYTES);
}

/* Returns NULL if the init of the process's namespace at `level` was missed. */
static struct process *find_init(const struct process_table *table, const struct process *process,
                                 size_t level)
{
    uint32_t inode = process->container_facts.pid_namespaces[level];
    void *pid = g_hash_table_lookup(table->containers.inits, GUINT_TO_POINTER(inode));
    struct process *init = pid ? process_table_find(table, GPOINTER_TO_UINT(pid)) : NULL;
    if (!init || !init->container_facts.init_start_ns ||
        init->container_facts.pid_namespaces[level] != inode)
        return NULL;
    /* A namespace ends with its init, so a much later process is in another with that inode. */
    return init->exit_ns && init->exit_ns + NS_PER_S < process->identity->start_ns ? NULL : init;
}

/* An init may sleep for good, so any process that shares its host name reports a change. */
static void update_host_name(struct container_facts *init, const struct capture_place *place)
{
    if (init->place.uts_namespace != place->uts_namespace ||
        strcmp(init->place.host_name, place->host_name) == 0)
        return;
    memcpy(init->place.host_name, place->host_name, CAPTURE_HOST_NAME_BYTES);
    init->is_applied = false;
}

/* The state of a walk from the host down to a process, through the inits above the process. */
struct walk {
    const struct containers *containers;
    const struct container_facts *outer; /* of the previous step */
    char *id;
    const char *host_name;
};

/* Returns NULL if the host name is the host's, or is inherited from the previous step. */
static const char *own_host_name(const struct walk *walk, const struct container_facts *facts)
{
    const char *name = facts->place.host_name;
    for (size_t i = 0; i < HOST_NAMES_KEPT; i++)
        if (strcmp(name, walk->containers->host_names[i]) == 0)
            return NULL;
    return *name && strcmp(name, walk->outer->place.host_name) != 0 ? name : NULL;
}

static void enter(struct walk *walk, char *id, const char *host_name)
{
    g_free(walk->id);
    walk->id = id;
    walk->host_name = host_name;
}

/* Returns false if the cgroups name no further container. */
static bool enter_cgroup(struct walk *walk, const struct container_facts *facts)
{
    const struct container_facts *outer = walk->outer;
    if (!facts->id || facts->id == outer->id || facts->id_depth < outer->id_depth)
        return false;
    /* A pod's containers share a name, and may share an init. A container within another has no
     * claim to the outer one's name. */
    bool is_within = outer->id && facts->id_depth > outer->id_depth;
    bool shares_name = !is_within && facts->place.uts_namespace == outer->place.uts_namespace;
    enter(walk, g_strdup(facts->id), shares_name ? walk->host_name : own_host_name(walk, facts));
    return true;
}

/* Sandboxes have PID and UTS namespaces too, and set no host name. systemd makes them for
 * services, and browsers and desktops make them without root. */
static bool may_be_sandbox(const struct container_facts *init)
{
    const char *cgroup = init->cgroup && init->cgroup[1] ? init->cgroup : init->v1_cgroup ?: "";
    /* A terminal's scope lies below its user's service. */
    const char *service = g_strrstr(cgroup, ".service");
    return !init->is_init_of_root || (service && !strstr(service, ".scope"));
}

static void enter_namespace(struct walk *walk, const struct process *init, size_t level)
{
    const struct container_facts *facts = &init->container_facts;
    const char *name = own_host_name(walk, facts);
    if (facts->place.uts_namespace == walk->outer->place.uts_namespace ||
        (!name && (walk->id || may_be_sandbox(facts))))
        return;
    enter(walk,
          container_id_of_namespace(facts->pid_namespaces[level], init->identity->pid,
                                    facts->init_start_ns),
          name);
}

static void apply_facts(struct process_table *table, struct process *process, int64_t time_ns)
{
    struct container_facts *facts = &process->container_facts;
    struct walk walk = {.containers = &table->containers, .outer = &table->containers.host};
    bool is_complete = true;
    for (size_t level = 0; level < CAPTURE_NESTED_MAX && facts->pid_namespaces[level]; level++) {
        struct process *init = find_init(table, process, level);
        is_complete &= init != NULL;
        if (!init)
            continue;
        update_host_name(&init->container_facts, &facts->place);
        init->container_facts.is_named_init |= !!own_host_name(&walk, &init->container_facts);
        if (!enter_cgroup(&walk, &init->container_facts))
            enter_namespace(&walk, init, level);
        walk.outer = &init->container_facts;
    }
    enter_cgroup(&walk, facts);
    g_autoptr(GRefString) id = intern(walk.id);
    g_autoptr(GRefString) host_name = intern(walk.host_name);
    g_free(walk.id);

    facts->is_applied = is_complete;
    if ((!id && !is_complete) ||
        (id == process->identity->container && host_name == process->identity->host_name))
        return;
    /* What is first seen after a fork or an exec has held since then. */
    if (process->owner_known) {
        struct identity *before = process->identity;
        process->identity = identity_successor(before, time_ns);
        identity_unref(before);
    }
    replace(&process->identity->container, id);
    replace(&process->identity->host_name, host_name);
    identity_note_change(process->identity);
}

void containers_place(struct process_table *table, struct process *process,
                      const struct capture_task *task, GRefString *cgroup, GRefString *v1_cgroup,
                      int64_t time_ns)
{
    struct container_facts *facts = &process->container_facts;
    bool has_changed = note_cgroups(facts, cgroup, v1_cgroup);
    has_changed |= note_namespaces(facts, task);
    if (!has_changed && facts->is_applied)
        return;
    note_init(&table->containers, facts, task);
    note_host(&table->containers, facts, task->pid);
    apply_facts(table, process, time_ns);
}
