#include "daemon/process/process.h"

#include <string.h>

#include "daemon/process/moved-code.h"

/* The most libraries that are listed for one process. Frames in further files still get names, but
 * no load event is reported for those files. */
#define LIBRARIES_MAX 4096
/* The memory that one library takes, without its path. */
#define LIBRARY_BYTES 80
/* A program moves its code when it starts, in a few pieces. */
#define MOVED_CODE_MAX 256

G_STATIC_ASSERT(CAPTURE_NESTED_MAX == NESTED_NAMESPACES_MAX);

struct process *process_new(struct identity *identity)
{
    struct process *process = g_new0(struct process, 1);
    process->identity = identity;
    process->mappings = mapping_table_new();
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    process->exec_id = EXEC_ID_UNKNOWN;
    process->label.may_have_unknown_title = true;
    return process;
}

/* A child runs its parent's program, but does not have its parent's role. */
static void inherit_label(struct process *child, const struct label_state *parent)
{
    struct label_state *state = &child->label;
    state->program = parent->program ? g_ref_string_acquire(parent->program) : NULL;
    state->inherited_role = parent->role ?: parent->inherited_role;
    state->may_have_unknown_title = !parent->role && (!parent->has_swept_title || parent->read);
    state->has_exec_id = parent->has_exec_id;
    state->exec_id = parent->exec_id;
    state->wants_read = !parent->program && (parent->wants_read || parent->read);
    process_update_label(child, 0);
}

struct process *process_fork(const struct process *parent, const struct module_factory *modules,
                             uint32_t pid, const char *name, int64_t time_ns)
{
    struct process *child = process_new(identity_new(pid, time_ns, name, parent->identity));
    mapping_table_unref(child->mappings);
    child->mappings = mapping_table_ref(parent->mappings);
    struct anonymous_memory copy = {
        .pid = pid,
        .forked_ns = time_ns,
        .parent_code = parent->anonymous ? parent->anonymous : parent->inherited_code,
        .ancestors_code = parent->has_remapped_code ? NULL : parent->inherited_code,
    };
    /* Mappings that are still being read from /proc may turn out to hold generated code. */
    if (copy.parent_code || mapping_table_base(parent->mappings))
        child->inherited_code = modules->for_anonymous(modules->context, &copy);
    child->watched = parent->watched;
    child->moved_count = parent->moved_count;
    child->exec_id = parent->exec_id;
    child->identity->uid = parent->identity->uid;
    container_facts_inherit(child, parent);
    inherit_label(child, &parent->label);
    process_set_thread(child, pid, name);
    return child;
}

void process_free(struct process *process)
{
    if (process->totals)
        user_totals_update(process->totals, process->charged_uid, process->charged_bytes, 0);
    identity_unref(process->identity);
    container_facts_clear(&process->container_facts);
    g_clear_pointer(&process->label.program, g_ref_string_release);
    mapping_table_unref(process->mappings);
    g_clear_pointer(&process->anonymous, module_unref);
    g_clear_pointer(&process->inherited_code, module_unref);
    g_clear_pointer(&process->libraries, g_hash_table_unref);
    g_hash_table_unref(process->threads);
    g_free(process);
}

static struct identity *next_identity(struct process *process, int64_t time_ns)
{
    struct identity *before = process->identity;
    process->identity = identity_successor(before, time_ns);
    identity_unref(before);
    return process->identity;
}

void process_forget_mappings(struct process *process)
{
    mapping_table_unref(process->mappings);
    process->mappings = mapping_table_new();
    g_clear_pointer(&process->inherited_code, module_unref);
    process->exec_id = EXEC_ID_UNKNOWN;
    process->moved_count = 0;
}

bool process_add_library(struct process *process, const char *path, int64_t mapped_ns)
{
    if (g_hash_table_size(process->libraries) >= LIBRARIES_MAX ||
        g_hash_table_contains(process->libraries, path))
        return false;
    process->library_bytes += LIBRARY_BYTES + strlen(path);
    struct library *library = g_new0(struct library, 1);
    library->loaded_ns = mapped_ns >= process->identity->start_ns ? mapped_ns : 0;
    return g_hash_table_insert(process->libraries, g_strdup(path), library);
}

void process_forget_libraries(struct process *process)
{
    g_clear_pointer(&process->libraries, g_hash_table_unref);
    process->library_bytes = 0;
    process->mappings_version++;
}

void process_charge(struct process *process, struct user_totals *totals)
{
    size_t count = 0;
    mapping_table_all(process->mappings, &count);
    user_totals_update(totals, process->charged_uid, process->charged_bytes, 0);
    process->totals = totals;
    process->charged_uid = process->identity->uid;
    /* On average, a third of the array's capacity is unused. */
    process->charged_bytes = count * sizeof(struct mapping) * 3 / 2 + process->library_bytes;
    user_totals_update(totals, process->charged_uid, 0, process->charged_bytes);
}

void process_exec(struct process *process, const char *name, int64_t time_ns)
{
    struct identity *identity = next_identity(process, time_ns);
    g_strlcpy(identity->name, name, sizeof identity->name);
    /* The new program may be setuid, so only privileged users see it until its owner is known. */
    identity->dumpable = false;
    process->owner_known = false;
    process->owner_read_ns = 0;
    process->next_maps_read_ns = 0;
    process->lacks_mappings = false;

    process_forget_label(process, 0);
    process_forget_mappings(process);
    g_clear_pointer(&process->anonymous, module_unref);
    process_forget_libraries(process);
    process->exec_ns = time_ns;
    g_hash_table_remove_all(process->threads);
    process_set_thread(process, identity->pid, name);
}

/* A JIT that never has memory both writable and executable maps one file twice, shared. A program
 * or a library that is loaded from a memfd is mapped privately. */
static bool is_anonymous(const struct captured_mapping *mapping)
{
    const char *path = mapping->path;
    return !mapping->inode || path[0] != '/' || g_str_has_prefix(path, "/dev/zero") ||
           g_str_has_prefix(path, "/anon_hugepage") || g_str_has_prefix(path, "/SYSV") ||
           (mapping->is_shared &&
            (g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/shm/")));
}

struct mapping process_describe_mapping(struct process *process,
                                        const struct module_factory *modules,
                                        const struct kernel_event *event)
{
    const struct captured_mapping *seen = &event->mapping;
    const struct identity *identity = process->identity;
    struct mapping mapping = {seen->start, seen->end, seen->offset, .mapped_ns = event->time_ns};

    mapping.inode = (uint32_t)seen->inode;
    if (strcmp(seen->path, "[vdso]") == 0) {
        mapping.module = modules->for_vdso(modules->context, seen->end <= UINT32_MAX);
    } else if (is_anonymous(seen)) {
        if (!process->anonymous)
            process->anonymous = modules->for_anonymous(
                modules->context, &(struct anonymous_memory){.pid = identity->pid});
        process->has_remapped_code |=
            process->inherited_code &&
            mapping_table_overlaps_older(process->mappings, &mapping, identity->start_ns);
        mapping.module = module_ref(process->anonymous);
        mapping.offset = seen->start;
        mapping.is_private_memory = !seen->is_shared;
    } else {
        mapping.module = modules->for_file(modules->context, identity, event);
        mapping.is_file = true;
    }
    return mapping;
}

void process_guess_moved_code(struct process *process, struct mapping *mapping, const char *path,
                              const struct mapping *file)
{
    if (process->moved_count < MOVED_CODE_MAX)
        mapping->moved = moved_code_new(mapping, path, file);
    process->moved_count += mapping->moved != NULL;
}

void process_guess_copied_code(struct process *process, struct mapping *mapping,
                               const struct mapping_table *table)
{
    struct mapping file;
    if (!mapping->moved && process->moved_count && moved_code_may_be_copied(table, mapping, &file))
        process_guess_moved_code(process, mapping, "", &file);
}

void process_update_label(struct process *process, int64_t since_ns)
{
    const char *label = process->label.role ?: process->label.program;
    if (g_strcmp0(label, process->identity->label) == 0)
        return;
    struct identity *identity = since_ns ? next_identity(process, since_ns) : process->identity;
    g_clear_pointer(&identity->label, g_ref_string_release);
    identity->label = label ? g_ref_string_new_intern(label) : NULL;
    identity_note_change(identity);
}

void process_forget_label(struct process *process, int64_t time_ns)
{
    g_clear_pointer(&process->label.program, g_ref_string_release);
    process->label = (struct label_state){0};
    if (time_ns)
        next_identity(process, time_ns);
    process_update_label(process, 0);
}

void process_rename(struct process *process, const char *name, int64_t time_ns)
{
    if (strncmp(process->identity->name, name, CAPTURE_NAME_BYTES - 1) != 0)
        g_strlcpy(next_identity(process, time_ns)->name, name, CAPTURE_NAME_BYTES);
}

void process_set_owner(struct process *process, const struct capture_task *task, GRefString *cgroup,
                       int64_t time_ns)
{
    struct identity *identity = process->identity;
    bool dumpable =
        task->dumpable == CAPTURE_DUMPABLE || (task->dumpable == CAPTURE_DUMPABLE_UNKNOWN &&
                                               identity->dumpable && identity->uid == task->uid);
    bool moved = cgroup && cgroup != identity->cgroup;
    bool lacks_namespaces = task->nested[0].pid_namespace && !identity->nested[0].pid_namespace;
    if (process->owner_known &&
        (moved || identity->uid != task->uid || identity->dumpable != dumpable))
        identity = next_identity(process, time_ns);
    else if (!process->owner_known || lacks_namespaces)
        identity_note_change(identity); /* these values have held since the fork or exec */
    else
        return;

    process->owner_known |= task->dumpable != CAPTURE_DUMPABLE_UNKNOWN;
    identity->uid = task->uid;
    identity->dumpable = dumpable;
    if (moved) {
        g_clear_pointer(&identity->cgroup, g_ref_string_release);
        identity->cgroup = g_ref_string_acquire(cgroup);
    }
    for (size_t i = 0; i < NESTED_NAMESPACES_MAX && task->nested[i].pid_namespace; i++)
        identity->nested[i] =
            (struct nested_id){task->nested[i].pid_namespace, task->nested[i].pid};
}

void process_set_thread(struct process *process, uint32_t tid, const char *name)
{
    g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), g_strdup(name));
    process->exit_ns = 0;
}

const char *process_thread_name(const struct process *process, uint32_t tid)
{
    const char *name = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));
    return name ? name : process->identity->name;
}
