#include "daemon/modules/files/file-table.h"

#include <linux/magic.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "daemon/modules/files/own-root.h"
#include "daemon/os/log.h"

#define LINGER_NS (60 * NS_PER_S)
#define FRESH_LINGER_NS (2 * NS_PER_S)
/* The result of inspecting a file is kept this long, for the samples that waited for it. */
#define RESULT_LIFETIME_NS (10 * NS_PER_S)
#define RESULTS_MAX 256
/* A file on another mount is copied only once a sample needs it, and a brief program's mount may
 * soon be gone. So the rings are read within URGENT_READ_MS after each of a file's first
 * URGENT_MAPPINGS mappings, and after every mapping once the file could not be found. USUAL_READ_MS
 * applies otherwise, and is about how often a busy machine's rings are read anyway. */
#define URGENT_MAPPINGS 4
#define URGENT_READ_MS 2
#define USUAL_READ_MS 12

struct file_table {
    struct module_set *set;
    struct file_modules *files;
    struct blocking_pool *pool;
    uint64_t root_device;
    GHashTable *inodes; /* struct mapped_file -> struct mapped_inode */
    /* For the mappings of users over their memory limit; made on first use. */
    struct module *refused;
};

/* What an inspection found for one process's mapping. */
struct inspection_result {
    int64_t mapped_ns;
    int64_t made_ns;
    struct module *module; /* a reference, or NULL if the file was not found */
};

/* The `source` of a placeholder module. It holds a reference to each module that it points to,
 * except the placeholder. */
struct mapped_inode {
    struct file_table *table;
    struct module *placeholder;
    struct mapped_file mapping; /* the latest mapping; owns its path */
    unsigned mapping_count;
    int64_t seen_in_proc_ns; /* when a mapping of it was last found in /proc */

    struct module *current; /* the content from `since_ns` to `until_ns`, or NULL */
    struct file_version version;
    int64_t since_ns;
    int64_t until_ns;
    /* True on btrfs, where files in other subvolumes can have the same path, device, inode number
     * and generation. An inspection then says nothing about other processes. */
    bool is_ambiguous;
    GHashTable *results;    /* PID -> struct inspection_result; made on first use */
    struct module *missing; /* for mappings whose file was not found, or NULL */

    struct inspection *inspection;      /* the one under way, or NULL */
    struct inspection *late_inspection; /* the last one that timed out, or NULL */
    bool has_new_mapping;               /* since the inspection began */
    bool was_missed;
};

/* The data of an inspection job. It is reference counted, because its thread may outlive the
 * inode. */
struct inspection {
    atomic_bool has_ended;
    struct mapped_file mapping;
    struct file_version known; /* the version of the inode's current content */
    int64_t started_ns;
    bool is_found;
    struct inspected_file inspected;
};

static guint hash_mapping(const void *pointer)
{
    const struct mapped_file *mapping = pointer;
    return file_id_mix(file_id_mix(mapping->inode_generation, mapping->device), mapping->inode);
}

static gboolean equal_mappings(const void *left, const void *right)
{
    const struct mapped_file *a = left;
    const struct mapped_file *b = right;
    return a->inode == b->inode && a->device == b->device &&
           a->inode_generation == b->inode_generation && g_str_equal(a->path, b->path);
}

struct file_table *file_table_new(struct module_set *set, struct file_modules *files,
                                  struct blocking_pool *pool)
{
    struct file_table *table = g_new(struct file_table, 1);
    *table = (struct file_table){
        .set = set,
        .files = files,
        .pool = pool,
        .root_device = own_root_device(),
        .inodes = g_hash_table_new(hash_mapping, equal_mappings),
    };
    return table;
}

void file_table_free(struct file_table *table)
{
    g_hash_table_unref(table->inodes);
    g_free(table);
}

static void result_free(void *pointer)
{
    struct inspection_result *result = pointer;
    g_clear_pointer(&result->module, module_unref);
    g_free(result);
}

static gboolean is_stale(void *pid G_GNUC_UNUSED, void *result, void *now_ns)
{
    return *(int64_t *)now_ns - ((const struct inspection_result *)result)->made_ns >
           RESULT_LIFETIME_NS;
}

/* Takes ownership of the reference to `module`. */
static void add_result(struct mapped_inode *inode, const struct file_mapper *mapper,
                       struct module *module)
{
    struct inspection_result result = {mapper->mapped_ns, clock_boot_ns(), module};
    if (!inode->results)
        inode->results = g_hash_table_new_full(NULL, NULL, NULL, result_free);
    g_hash_table_foreach_remove(inode->results, is_stale, &result.made_ns);
    if (g_hash_table_size(inode->results) >= RESULTS_MAX)
        g_hash_table_remove_all(inode->results);
    g_hash_table_insert(inode->results, GUINT_TO_POINTER(mapper->tasks[FILE_MAPPER_PROCESS]),
                        g_memdup2(&result, sizeof result));
}

static const struct inspection_result *find_result(const struct mapped_inode *inode,
                                                   const struct file_mapper *mapper)
{
    void *pid = GUINT_TO_POINTER(mapper->tasks[FILE_MAPPER_PROCESS]);
    struct inspection_result *result =
        inode->results ? g_hash_table_lookup(inode->results, pid) : NULL;
    int64_t now_ns = clock_boot_ns();
    return result && result->mapped_ns == mapper->mapped_ns && !is_stale(pid, result, &now_ns)
               ? result
               : NULL;
}

static bool maps_current_content(const struct mapped_inode *inode, const struct file_mapper *mapper)
{
    if (!inode->current || inode->is_ambiguous)
        return false;
    bool was_seen = mapper->mapped_ns ? inode->since_ns <= mapper->mapped_ns &&
                                            mapper->mapped_ns <= inode->until_ns
                                      : inode->seen_in_proc_ns <= inode->until_ns;
    return was_seen || file_module_matches(inode->current, mapper);
}

static void run_inspection(void *data)
{
    struct inspection *inspection = data;
    struct inspected_file *inspected = &inspection->inspected;
    inspection->started_ns = clock_boot_ns();
    inspection->is_found = mapped_file_find(&inspection->mapping, &inspected->found) &&
                           file_identity_read(&inspected->found, &inspected->identity);
    bool is_new = inspection->is_found &&
                  !file_version_equal(&inspection->known, &inspected->identity.version);
    if (inspection->is_found)
        inspected->own_root_path_fd = own_root_find(inspected->found.path_fd);
    if (!is_new || inspected->own_root_path_fd >= 0)
        fd_close(&inspected->found.path_fd);
    inspected->has_own_root = is_new && own_root_is_root_of(&inspection->mapping.mapper);
}

static void free_inspection(void *data)
{
    struct inspection *inspection = data;
    fd_close(&inspection->inspected.found.path_fd);
    fd_close(&inspection->inspected.own_root_path_fd);
    g_free((char *)inspection->mapping.path);
    inspection->has_ended = true;
    g_atomic_rc_box_release(inspection);
}

/* The key includes the user, because a path can lead through that user's own stuck mount. */
static uint64_t queue_key(const struct mapped_file *mapping)
{
    return file_id_mix(file_id_mix(1, mapping->device), mapping->mapper.uid);
}

/* Returns a new reference, or NULL. */
static struct module *take_inspected_file(struct mapped_inode *inode, struct inspection *inspection)
{
    const struct file_identity *identity = &inspection->inspected.identity;
    struct module *module =
        file_modules_add(inode->table->files, &inspection->mapping, &inspection->inspected);
    blocking_pool_close(inode->table->pool, queue_key(&inspection->mapping),
                        &inspection->inspected.found.path_fd);
    if (!module)
        return NULL;
    inode->version = identity->version;
    /* A file that was found through its mapping may have been renamed or deleted since. */
    int64_t since_ns = MIN(identity->version.changed_ns - clock_epoch_ns(),
                           inspection->mapping.mapper.mapped_ns ?: inspection->started_ns);
    inode->since_ns = module == inode->current ? MIN(since_ns, inode->since_ns) : since_ns;
    inode->until_ns = inspection->started_ns;
    g_clear_pointer(&inode->current, module_unref);
    inode->current = module_ref(module);
    inode->is_ambiguous = identity->file_system == BTRFS_SUPER_MAGIC;
    inode->mapping.stat_device = identity->version.device;
    inode->mapping.stat_inode = identity->version.inode;
    inode->placeholder->linger_ns = file_identity_is_fresh(identity) ? FRESH_LINGER_NS : LINGER_NS;
    return module;
}

/* Handles an inspection that timed out. Takes ownership of the reference to `inspection`. */
static void take_late_inspection(struct mapped_inode *inode, struct inspection *inspection)
{
    if (!inode->late_inspection)
        log_line(LOG_WARNING, "%s does not open in time: its code has no names until it does",
                 inode->mapping.path);
    add_result(inode, &inspection->mapping.mapper, NULL);
    g_clear_pointer(&inode->late_inspection, g_atomic_rc_box_release);
    inode->late_inspection = inspection;
}

/* True while an inspection for the same user still blocks a thread. Another would block one
 * more. */
static bool is_stuck(const struct mapped_inode *inode, const struct file_mapper *mapper)
{
    const struct inspection *inspection = inode->late_inspection;
    return inspection && !inspection->has_ended && inspection->mapping.mapper.uid == mapper->uid;
}

static void inspect_if_on_own_root(struct mapped_inode *inode);

static void finish_inspection(void *context, void *data)
{
    struct mapped_inode *inode = context;
    struct inspection *inspection = g_steal_pointer(&inode->inspection);
    scoped(module) placeholder = inode->placeholder;
    module_set_notify_progress(placeholder->set);
    if (!data) {
        take_late_inspection(inode, inspection);
        return;
    }
    g_atomic_rc_box_release(inspection); /* the job still holds a reference */
    inode->was_missed |= !inspection->is_found;
    if (!inspection->is_found)
        log_line(LOG_DEBUG, "cannot find the %s that was mapped", inode->mapping.path);
    add_result(inode, &inspection->mapping.mapper,
               inspection->is_found ? take_inspected_file(inode, inspection) : NULL);
    if (inode->has_new_mapping && !maps_current_content(inode, &inode->mapping.mapper))
        inspect_if_on_own_root(inode);
}

static const struct job_type inspection_job = {.run = run_inspection,
                                               .finish = finish_inspection,
                                               .free = free_inspection,
                                               .limit_s = OPEN_LIMIT_S};

static void start_inspection(struct mapped_inode *inode, const struct file_mapper *mapper)
{
    if (inode->inspection || is_stuck(inode, mapper))
        return;
    struct inspection *inspection = g_atomic_rc_box_new(struct inspection);
    *inspection = (struct inspection){.mapping = inode->mapping,
                                      .known = inode->version,
                                      .inspected = {.found.path_fd = -1, .own_root_path_fd = -1}};
    inspection->mapping.path = g_strdup(inode->mapping.path);
    inspection->mapping.mapper = *mapper;
    inode->inspection = g_atomic_rc_box_acquire(inspection);
    inode->has_new_mapping = false;
    module_ref(inode->placeholder);
    blocking_pool_start(inode->table->pool, queue_key(&inspection->mapping), &inspection_job,
                        inspection, inode);
}

static bool is_inspected_when_mapped(const struct mapped_inode *inode)
{
    return inode->mapping.device == inode->table->root_device && !inode->is_ambiguous;
}

/* A file on the own root is inspected as soon as it is mapped. Its path fd blocks no umount, and
 * keeps the file readable even if it is deleted at once. */
static void inspect_if_on_own_root(struct mapped_inode *inode)
{
    if (is_inspected_when_mapped(inode))
        start_inspection(inode, &inode->mapping.mapper);
}

static void inode_free(void *pointer)
{
    struct mapped_inode *inode = pointer;
    g_hash_table_remove(inode->table->inodes, &inode->mapping);
    g_clear_pointer(&inode->inspection, g_atomic_rc_box_release);
    g_clear_pointer(&inode->late_inspection, g_atomic_rc_box_release);
    g_clear_pointer(&inode->results, g_hash_table_unref);
    g_clear_pointer(&inode->current, module_unref);
    g_clear_pointer(&inode->missing, module_unref);
    g_free((char *)inode->mapping.path);
    g_free(inode);
}

/* The new inode's placeholder has no references yet. */
static struct mapped_inode *inode_new(struct file_table *table, const struct mapped_file *mapping)
{
    g_autofree char *path = mapped_file_plain_path(mapping);
    scoped(module) placeholder = module_set_add(table->set, MODULE_FILE, path, mapping->mapper.uid);
    struct mapped_inode *inode = g_new(struct mapped_inode, 1);
    *inode = (struct mapped_inode){.table = table, .placeholder = placeholder, .mapping = *mapping};
    inode->mapping.path = g_strdup(mapping->path);
    placeholder->is_placeholder = true;
    placeholder->source = inode;
    placeholder->free_source = inode_free;
    placeholder->linger_ns = FRESH_LINGER_NS;
    g_hash_table_insert(table->inodes, &inode->mapping, inode);
    return inode;
}

/* Returns the module for the mappings of users over their memory limit. It is not a new
 * reference. */
static struct module *refuse(struct file_table *table)
{
    if (!table->refused)
        table->refused =
            module_set_add_unreadable(table->set, MODULE_FILE, "[too many files]", UID_UNKNOWN);
    return table->refused;
}

struct module *file_table_map(struct file_table *table, const struct mapped_file *mapping,
                              unsigned *read_within_ms)
{
    const struct file_mapper *mapper = &mapping->mapper;
    *read_within_ms = 0;
    struct mapped_inode *inode = g_hash_table_lookup(table->inodes, mapping);
    if (!inode && !module_set_has_room(table->set, mapper->uid))
        return module_ref(refuse(table));
    if (!inode)
        inode = inode_new(table, mapping);

    /* This reference is taken even for a known file. It resets the placeholder's idle time, so that
     * the inode stays cached. */
    scoped(module) placeholder = module_ref(inode->placeholder);
    inode->mapping.mapper = *mapper;
    if (!mapper->mapped_ns)
        inode->seen_in_proc_ns = clock_boot_ns();
    if (maps_current_content(inode, mapper)) {
        file_module_note_mapper(inode->current, mapper);
        return module_ref(inode->current);
    }

    inode->has_new_mapping = true;
    inspect_if_on_own_root(inode);
    bool is_urgent = inode->mapping_count++ < URGENT_MAPPINGS || inode->was_missed;
    if (mapper->mapped_ns && !is_inspected_when_mapped(inode))
        *read_within_ms = is_urgent ? URGENT_READ_MS : USUAL_READ_MS;
    return g_steal_pointer(&placeholder);
}

struct identification file_table_identify(struct module *placeholder,
                                          const struct file_mapper *mapper)
{
    struct mapped_inode *inode = placeholder->source;
    const struct inspection_result *result = find_result(inode, mapper);
    if (result && result->module)
        return (struct identification){result->module, true};
    if (maps_current_content(inode, mapper))
        return (struct identification){inode->current, true};
    if (!result && !is_stuck(inode, mapper)) {
        start_inspection(inode, mapper);
        return (struct identification){0};
    }
    if (!inode->missing && !module_set_has_room(inode->table->set, mapper->uid))
        return (struct identification){refuse(inode->table), false};
    if (!inode->missing)
        inode->missing = module_set_add_unreadable(inode->table->set, MODULE_FILE,
                                                   placeholder->description.path, mapper->uid);
    return (struct identification){inode->missing, false};
}
