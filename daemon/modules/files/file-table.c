#include "daemon/modules/files/file-table.h"

#include <linux/magic.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "daemon/modules/files/own-root.h"
#include "daemon/os/log.h"

#define LINGER_NS (60 * NS_PER_S)
#define FRESH_LINGER_NS (2 * NS_PER_S)
/* A verdict serves the samples that waited for it. */
#define VERDICT_NS (10 * NS_PER_S)
#define VERDICTS_MAX 256
/* A file's first few mappings are watched closely, so that a brief program is copied while it is
 * there. So are all, once one has been missed. Others are read no sooner than a busy machine's
 * rings are anyway. */
#define CLOSELY_WATCHED_MAPPINGS 4
#define CLOSE_READ_MS 2
#define USUAL_READ_MS 12

struct file_table {
    struct module_set *set;
    struct file_modules *files;
    struct blocking_pool *pool;
    uint64_t root_device;
    GHashTable *inodes;     /* struct mapped_inode by struct mapped_file */
    struct module *refused; /* for the mappings of users who have no room; made on first use */
};

/* What a look has found for one process's mapping. */
struct verdict {
    int64_t mapped_ns;
    int64_t made_ns;
    struct module *module; /* held; NULL when the file was not found */
};

/* A placeholder's source. */
struct mapped_inode {
    struct file_table *table;
    struct module *placeholder;
    struct mapped_file mapping; /* the latest; owns its path */
    unsigned mapping_count;
    int64_t listed_ns; /* when /proc last told of a mapping */

    struct module *current; /* held: its content from `since_ns` to `until_ns`, or NULL */
    struct file_version version;
    int64_t since_ns;
    int64_t until_ns;
    /* Files in other btrfs subvolumes have the same path, device, inode number and generation, so a
     * look says nothing about other processes. */
    bool may_have_namesakes;
    GHashTable *verdicts;   /* by pid; made on first use */
    struct module *missing; /* held: for mappings whose file was not found; made on first use */

    struct look *look;      /* held while it is under way, or NULL */
    struct look *late_look; /* held: the last one that ran out of time, or NULL */
    bool has_new_mapping;   /* since the look began */
    bool was_missed;
};

/* A job's data. It is reference counted, because its thread may outlive the inode. */
struct look {
    atomic_bool has_ended;
    struct mapped_file mapping;
    struct file_version known; /* of the current content */
    int64_t started_ns;
    bool is_found;
    struct file_sighting sighting;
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

static void verdict_free(void *pointer)
{
    struct verdict *verdict = pointer;
    g_clear_pointer(&verdict->module, module_unref);
    g_free(verdict);
}

static gboolean is_stale(void *pid G_GNUC_UNUSED, void *verdict, void *now_ns)
{
    return *(int64_t *)now_ns - ((const struct verdict *)verdict)->made_ns > VERDICT_NS;
}

/* Takes the reference to `module`. */
static void add_verdict(struct mapped_inode *inode, const struct file_user *user,
                        struct module *module)
{
    struct verdict verdict = {user->mapped_ns, clock_boot_ns(), module};
    if (!inode->verdicts)
        inode->verdicts = g_hash_table_new_full(NULL, NULL, NULL, verdict_free);
    g_hash_table_foreach_remove(inode->verdicts, is_stale, &verdict.made_ns);
    if (g_hash_table_size(inode->verdicts) >= VERDICTS_MAX)
        g_hash_table_remove_all(inode->verdicts);
    g_hash_table_insert(inode->verdicts, GUINT_TO_POINTER(user->tasks[FILE_USER_PROCESS]),
                        g_memdup2(&verdict, sizeof verdict));
}

static const struct verdict *find_verdict(const struct mapped_inode *inode,
                                          const struct file_user *user)
{
    void *pid = GUINT_TO_POINTER(user->tasks[FILE_USER_PROCESS]);
    struct verdict *verdict = inode->verdicts ? g_hash_table_lookup(inode->verdicts, pid) : NULL;
    int64_t now_ns = clock_boot_ns();
    return verdict && verdict->mapped_ns == user->mapped_ns && !is_stale(pid, verdict, &now_ns)
               ? verdict
               : NULL;
}

static bool is_of_current(const struct mapped_inode *inode, const struct file_user *user)
{
    if (!inode->current || inode->may_have_namesakes)
        return false;
    bool was_seen = user->mapped_ns
                        ? inode->since_ns <= user->mapped_ns && user->mapped_ns <= inode->until_ns
                        : inode->listed_ns <= inode->until_ns;
    return was_seen || file_module_matches(inode->current, user);
}

static void run_look(void *data)
{
    struct look *look = data;
    struct file_sighting *sighting = &look->sighting;
    look->started_ns = clock_boot_ns();
    look->is_found = mapped_file_find(&look->mapping, &sighting->found) &&
                     file_identity_read(&sighting->found, &sighting->identity);
    bool is_new = look->is_found && !file_version_equal(&look->known, &sighting->identity.version);
    if (look->is_found)
        sighting->own_root_path_fd = own_root_find(sighting->found.path_fd);
    if (!is_new || sighting->own_root_path_fd >= 0)
        fd_close(&sighting->found.path_fd);
    sighting->has_own_root = is_new && own_root_is_root_of(&look->mapping.user);
}

static void free_look(void *data)
{
    struct look *look = data;
    fd_close(&look->sighting.found.path_fd);
    fd_close(&look->sighting.own_root_path_fd);
    g_free((char *)look->mapping.path);
    look->has_ended = true;
    g_atomic_rc_box_release(look);
}

/* With the user in it, because a path can lead through that user's own stuck mount. */
static uint64_t lane_of(const struct mapped_file *mapping)
{
    return file_id_mix(file_id_mix(1, mapping->device), mapping->user.uid);
}

/* Returns a new reference, or NULL. */
static struct module *take_sighting(struct mapped_inode *inode, struct look *look)
{
    const struct file_identity *identity = &look->sighting.identity;
    struct module *module = file_modules_add(inode->table->files, &look->mapping, &look->sighting);
    blocking_pool_close(inode->table->pool, lane_of(&look->mapping), &look->sighting.found.path_fd);
    if (!module)
        return NULL;
    inode->version = identity->version;
    /* A file that was found through its mapping may have been renamed or deleted since. */
    int64_t since_ns = MIN(identity->version.changed_ns - clock_epoch_ns(),
                           look->mapping.user.mapped_ns ?: look->started_ns);
    inode->since_ns = module == inode->current ? MIN(since_ns, inode->since_ns) : since_ns;
    inode->until_ns = look->started_ns;
    g_clear_pointer(&inode->current, module_unref);
    inode->current = module_ref(module);
    inode->may_have_namesakes = identity->file_system == BTRFS_SUPER_MAGIC;
    inode->mapping.stat_device = identity->version.device;
    inode->mapping.stat_inode = identity->version.inode;
    inode->placeholder->linger_ns = file_identity_is_fresh(identity) ? FRESH_LINGER_NS : LINGER_NS;
    return module;
}

/* Takes the reference to `look`. */
static void take_late_look(struct mapped_inode *inode, struct look *look)
{
    if (!inode->late_look)
        log_line(LOG_WARNING, "%s does not open in time: its code has no names until it does",
                 inode->mapping.path);
    add_verdict(inode, &look->mapping.user, NULL);
    g_clear_pointer(&inode->late_look, g_atomic_rc_box_release);
    inode->late_look = look;
}

/* True while a look for that user still blocks a thread, so that another would block one more. */
static bool is_stuck(const struct mapped_inode *inode, const struct file_user *user)
{
    const struct look *look = inode->late_look;
    return look && !look->has_ended && look->mapping.user.uid == user->uid;
}

static void look_if_on_own_root(struct mapped_inode *inode);

static void finish_look(void *context, void *data)
{
    struct mapped_inode *inode = context;
    struct look *look = g_steal_pointer(&inode->look);
    scoped(module) placeholder = inode->placeholder;
    module_notify_progress(placeholder);
    if (!data) {
        take_late_look(inode, look);
        return;
    }
    g_atomic_rc_box_release(look); /* the job still holds it */
    inode->was_missed |= !look->is_found;
    if (!look->is_found)
        log_line(LOG_DEBUG, "cannot find the %s that was mapped", inode->mapping.path);
    add_verdict(inode, &look->mapping.user, look->is_found ? take_sighting(inode, look) : NULL);
    if (inode->has_new_mapping && !is_of_current(inode, &inode->mapping.user))
        look_if_on_own_root(inode);
}

static const struct job_type look_job = {
    .run = run_look, .finish = finish_look, .free = free_look, .limit_s = OPEN_LIMIT_S};

static void start_look(struct mapped_inode *inode, const struct file_user *user)
{
    if (inode->look || is_stuck(inode, user))
        return;
    struct look *look = g_atomic_rc_box_new(struct look);
    *look = (struct look){.mapping = inode->mapping,
                          .known = inode->version,
                          .sighting = {.found.path_fd = -1, .own_root_path_fd = -1}};
    look->mapping.path = g_strdup(inode->mapping.path);
    look->mapping.user = *user;
    inode->look = g_atomic_rc_box_acquire(look);
    inode->has_new_mapping = false;
    module_ref(inode->placeholder);
    blocking_pool_start(inode->table->pool, lane_of(&look->mapping), &look_job, look, inode);
}

static bool is_looked_at_when_mapped(const struct mapped_inode *inode)
{
    return inode->mapping.device == inode->table->root_device && !inode->may_have_namesakes;
}

/* A path fd there harms nothing, and keeps a brief program that is deleted at once. */
static void look_if_on_own_root(struct mapped_inode *inode)
{
    if (is_looked_at_when_mapped(inode))
        start_look(inode, &inode->mapping.user);
}

static void inode_free(void *pointer)
{
    struct mapped_inode *inode = pointer;
    g_hash_table_remove(inode->table->inodes, &inode->mapping);
    g_clear_pointer(&inode->look, g_atomic_rc_box_release);
    g_clear_pointer(&inode->late_look, g_atomic_rc_box_release);
    g_clear_pointer(&inode->verdicts, g_hash_table_unref);
    g_clear_pointer(&inode->current, module_unref);
    g_clear_pointer(&inode->missing, module_unref);
    g_free((char *)inode->mapping.path);
    g_free(inode);
}

/* Its placeholder has no references yet. */
static struct mapped_inode *inode_new(struct file_table *table, const struct mapped_file *mapping)
{
    g_autofree char *path = mapped_file_plain_path(mapping);
    scoped(module) placeholder = module_set_add(table->set, MODULE_FILE, path, mapping->user.uid);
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

/* The table holds it. */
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
    const struct file_user *user = &mapping->user;
    *read_within_ms = 0;
    struct mapped_inode *inode = g_hash_table_lookup(table->inodes, mapping);
    if (!inode && !module_set_has_room(table->set, user->uid))
        return module_ref(refuse(table));
    if (!inode)
        inode = inode_new(table, mapping);

    /* Also for a file that is known: a reference restarts the time for which it lingers. */
    scoped(module) placeholder = module_ref(inode->placeholder);
    inode->mapping.user = *user;
    if (!user->mapped_ns)
        inode->listed_ns = clock_boot_ns();
    if (is_of_current(inode, user)) {
        file_module_note_user(inode->current, user);
        return module_ref(inode->current);
    }

    inode->has_new_mapping = true;
    look_if_on_own_root(inode);
    bool is_close = inode->mapping_count++ < CLOSELY_WATCHED_MAPPINGS || inode->was_missed;
    if (user->mapped_ns && !is_looked_at_when_mapped(inode))
        *read_within_ms = is_close ? CLOSE_READ_MS : USUAL_READ_MS;
    return g_steal_pointer(&placeholder);
}

struct identification file_table_identify(struct module *placeholder, const struct file_user *user)
{
    struct mapped_inode *inode = placeholder->source;
    const struct verdict *verdict = find_verdict(inode, user);
    if (verdict && verdict->module)
        return (struct identification){verdict->module, true};
    if (is_of_current(inode, user))
        return (struct identification){inode->current, true};
    if (!verdict && !is_stuck(inode, user)) {
        start_look(inode, user);
        return (struct identification){0};
    }
    if (!inode->missing && !module_set_has_room(inode->table->set, user->uid))
        return (struct identification){refuse(inode->table), false};
    if (!inode->missing)
        inode->missing = module_set_add_unreadable(inode->table->set, MODULE_FILE,
                                                   placeholder->description.path, user->uid);
    return (struct identification){inode->missing, false};
}
