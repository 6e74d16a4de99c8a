#include "daemon/symbolize/file-table.h"

#include <sys/resource.h>

#include "common/clock.h"
#include "daemon/log.h"
#include "daemon/symbolize/files/content.h"
#include "daemon/symbolize/files/holding.h"

/* A pin keeps its file system from being unmounted, so not for long. */
#define LINGER_NS (10 * NS_PER_S)
/* Where that is no matter, a program that is run now and then keeps its rules and names. */
#define HARMLESS_LINGER_NS (300 * NS_PER_S)
#define DESCRIPTORS_MAX 8192
#define COPIES_MAX_BYTES (8u << 20)
#define OPEN_LIMIT_S 2

struct file_table {
    struct binary_set *set;
    struct background *background;
    GHashTable *current; /* the struct file that a new mapping may share, by struct mapped_file */
    GQueue holders;      /* files with descriptors, the one mapped longest ago first */
    size_t descriptors;
    size_t descriptors_max;
    size_t copied_bytes;
};

enum file_state {
    FILE_SOUGHT,
    FILE_FOUND,
    FILE_MISSING,
    FILE_STUCK
};

/* A binary's source. */
struct file {
    struct file_table *table;
    struct binary *binary;
    enum file_state state;
    struct mapped_file mapping; /* the latest, as the likeliest to be alive; owns its path */
    int64_t first_mapped_ns;
    uint32_t first_uid;
    bool has_new_mapping;    /* since the search began */
    bool may_have_namesakes; /* in other subvolumes, with the same device and inode number */
    uint64_t subvolume;      /* 0 when unknown */
    struct holding holding;
    GList holder;    /* its data is NULL while it is in no queue */
    GSList *waiters; /* struct errand, until each is finished */
};

/* Whom to tell about a job. It stays with the file, as the job's data goes with its thread. */
struct errand {
    struct file *file;
    file_opened *done;
    void *context;
    bool is_started;
};

/* The data of every job here. */
struct task {
    struct mapped_file mapping;
    struct holding holding;
    bool may_copy;
    bool has_build_id;
    bool is_on_btrfs;
    bool is_harmless;
    struct debug_search search;
    int fd;
    struct file_stamp stamp;
};

static guint hash_mapping(const void *pointer)
{
    const struct mapped_file *mapping = pointer;
    return file_id_mix(file_id_mix(0, mapping->device), mapping->inode);
}

static gboolean equal_mappings(const void *left, const void *right)
{
    const struct mapped_file *a = left;
    const struct mapped_file *b = right;
    return a->inode == b->inode && a->device == b->device && a->subvolume == b->subvolume &&
           g_str_equal(a->path, b->path);
}

struct file_table *file_table_new(struct binary_set *set, struct background *background)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct file_table *table = g_new0(struct file_table, 1);
    table->set = set;
    table->background = background;
    table->current = g_hash_table_new(hash_mapping, equal_mappings);
    table->descriptors_max = MIN(limit.rlim_cur / 4, DESCRIPTORS_MAX);
    return table;
}

void file_table_free(struct file_table *table)
{
    g_hash_table_unref(table->current);
    g_free(table);
}

/* With the user in it, because a path can lead through that user's own stuck mount. */
static uint64_t lane_of(const struct file *file)
{
    return file_id_mix(file_id_mix(1, file->mapping.device), file->first_uid);
}

/* Later mappings get a binary of their own. */
static void retire(struct file *file)
{
    if (g_hash_table_lookup(file->table->current, &file->mapping) == file)
        g_hash_table_remove(file->table->current, &file->mapping);
}

static size_t copied_bytes(const struct holding *holding)
{
    return holding->copy_fd >= 0 ? holding->stamp.size : 0;
}

/* Without a pin there is no telling whether a later mapping is of the same file. */
static void let_go(struct file *file)
{
    struct file_table *table = file->table;
    retire(file);
    if (file->holder.data) {
        g_queue_unlink(&table->holders, &file->holder);
        file->holder.data = NULL;
        table->descriptors -= holding_count_descriptors(&file->holding);
        table->copied_bytes -= copied_bytes(&file->holding);
    }
    /* Dropping the last hold on a deleted file or a detached mount does all the work of that. */
    background_close(table->background, lane_of(file), &file->holding.pin_fd);
    background_close(table->background, lane_of(file), &file->holding.root_fd);
    fd_close(&file->holding.copy_fd);
}

static void file_free(void *pointer)
{
    struct file *file = pointer;
    let_go(file);
    g_slist_free_full(file->waiters, g_free);
    g_free((char *)file->mapping.path);
    g_free(file);
}

/* Past the limit, files are looked for again when they are needed. */
static void hold(struct file *file, struct holding *holding)
{
    struct file_table *table = file->table;
    if (table->copied_bytes + copied_bytes(holding) > COPIES_MAX_BYTES)
        fd_close(&holding->copy_fd);
    file->holding = *holding;
    *holding = HOLDING_EMPTY;

    file->holder.data = file;
    g_queue_push_tail_link(&table->holders, &file->holder);
    table->descriptors += holding_count_descriptors(&file->holding);
    table->copied_bytes += copied_bytes(&file->holding);
    while (table->descriptors > table->descriptors_max)
        let_go(g_queue_peek_head(&table->holders));
}

static struct task *task_new(const struct file *file)
{
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.mapping = file->mapping, .holding = HOLDING_EMPTY, .fd = -1};
    task->mapping.path = g_strdup(file->mapping.path);
    return task;
}

static void task_free(void *data)
{
    struct task *task = data;
    holding_close(&task->holding);
    fd_close(&task->fd);
    g_free((char *)task->mapping.path);
    g_free(task->search.name);
    g_free(task->search.binary_path);
    g_free(task);
}

static void run_open(void *data)
{
    struct task *task = data;
    task->fd = holding_open(&task->holding, &task->mapping, task->has_build_id, &task->stamp);
    holding_close(&task->holding);
}

static void run_open_debug(void *data)
{
    struct task *task = data;
    task->fd = debug_search_open(&task->search);
    holding_close(&task->holding);
}

static void run_nothing(void *data G_GNUC_UNUSED)
{
}

static void finish_errand(void *context, void *data)
{
    g_autofree struct errand *errand = context;
    struct task *task = data;
    errand->file->waiters = g_slist_remove(errand->file->waiters, errand);
    errand->done(errand->context, task ? g_steal_fd(&task->fd) : -1, task ? &task->stamp : NULL);
}

static const struct job_type open_job = {run_open, finish_errand, task_free, OPEN_LIMIT_S};
static const struct job_type debug_job = {run_open_debug, finish_errand, task_free, OPEN_LIMIT_S};
static const struct job_type failing_job = {run_nothing, finish_errand, task_free, OPEN_LIMIT_S};

static struct errand *errand_new(struct file *file, file_opened *done, void *context)
{
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){.file = file, .done = done, .context = context};
    file->waiters = g_slist_prepend(file->waiters, errand);
    return errand;
}

static void start_waiters(struct file *file)
{
    for (GSList *link = file->waiters; link; link = link->next) {
        struct errand *errand = link->data;
        if (errand->is_started)
            continue;
        errand->is_started = true;
        struct task *task = task_new(file);
        task->holding = holding_duplicate(&file->holding);
        task->has_build_id = file->binary->description.build_id != NULL;
        background_start(file->table->background, lane_of(file),
                         file->state == FILE_FOUND ? &open_job : &failing_job, task, errand);
    }
}

void file_open(struct binary *binary, file_opened *done, void *context)
{
    struct file *file = binary->source;
    errand_new(file, done, context);
    if (file->state != FILE_SOUGHT)
        start_waiters(file);
}

void file_open_debug(struct binary *binary, enum debug_file_kind kind, const char *name,
                     unsigned index, file_opened *done, void *context)
{
    struct file *file = binary->source;
    struct task *task = task_new(file);
    task->holding.root_fd = pin_duplicate(file->holding.root_fd);
    task->search = (struct debug_search){
        .kind = kind,
        .name = g_strdup(name),
        .index = index,
        .binary_path = g_strdup(binary->description.path),
        .owner_uid = file->holding.stamp.owner_uid,
        .root_fd = task->holding.root_fd,
    };
    struct errand *errand = errand_new(file, done, context);
    errand->is_started = true;
    /* A lane apart: a search that sticks must not keep the device's binaries from opening. */
    background_start(file->table->background, lane_of(file) + 1, &debug_job, task, errand);
}

void file_close(struct binary *binary, int *fd)
{
    struct file *file = binary->source;
    background_close(file->table->background, lane_of(file), fd);
}

bool file_has_changed(const struct binary *binary, const struct file_stamp *stamp)
{
    const struct holding *holding = &((const struct file *)binary->source)->holding;
    struct file_stamp now;
    return holding->copy_fd < 0 && holding->pin_fd >= 0 &&
           !(pin_stamp(holding->pin_fd, &now) && file_stamp_equal(&now, stamp));
}

static void describe(struct binary_description *description, const struct holding *holding)
{
    const struct file_stamp *stamp = &holding->stamp;
    /* Not the device, whose number can differ after a reboot. */
    const uint64_t parts[] = {stamp->inode, stamp->size, stamp->modified_ns, stamp->changed_ns,
                              stamp->owner_uid};
    description->file_id = holding->fingerprint;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        description->file_id = file_id_mix(description->file_id, parts[i]);
    description->modified_ns = stamp->modified_ns;
    description->owner_uid = stamp->owner_uid;
}

static void seek(struct file *file);

static void run_seek(void *data)
{
    struct task *task = data;
    holding_find(&task->holding, &task->mapping, task->may_copy);
    task->is_on_btrfs = pin_is_on_btrfs(task->holding.pin_fd);
    task->is_harmless = holding_is_harmless(&task->holding);
}

static bool should_seek_again(const struct file *file, const struct task *task)
{
    /* It now has a mapping of known age, and must be no younger than that. */
    if (task->mapping.mapped_ns != file->first_mapped_ns)
        return true;
    return task->holding.pin_fd < 0 && file->has_new_mapping && !file->waiters;
}

static void finish_seek(void *context, void *data)
{
    struct file *file = context;
    struct task *task = data;
    scoped(binary) binary = file->binary;
    if (!task) {
        /* It stays current, so that running it again ties up no more threads. */
        log_line(LOG_WARNING, "%s does not open in time: its code will have no names",
                 file->mapping.path);
        file->state = FILE_STUCK;
    } else if (should_seek_again(file, task)) {
        seek(file);
        return;
    } else if (task->holding.pin_fd >= 0) {
        file->state = FILE_FOUND;
        file->may_have_namesakes = task->is_on_btrfs;
        file->subvolume = task->holding.stamp.device;
        binary->linger_ns = task->is_harmless ? HARMLESS_LINGER_NS : LINGER_NS;
        describe(&binary->description, &task->holding);
        hold(file, &task->holding);
    } else {
        log_line(LOG_DEBUG, "cannot find the %s that was mapped", file->mapping.path);
        file->state = FILE_MISSING;
        retire(file);
    }
    start_waiters(file);
}

static const struct job_type seek_job = {run_seek, finish_seek, task_free, OPEN_LIMIT_S};

static void seek(struct file *file)
{
    struct task *task = task_new(file);
    task->mapping.mapped_ns = file->first_mapped_ns;
    task->may_copy = file->table->copied_bytes < COPIES_MAX_BYTES;
    file->has_new_mapping = false;
    binary_ref(file->binary);
    background_start(file->table->background, lane_of(file), &seek_job, task, file);
}

static struct file *file_new(struct file_table *table, enum module_kind kind,
                             const struct mapped_file *mapping)
{
    g_autofree char *path = mapped_file_plain_path(mapping);
    struct file *file = g_new(struct file, 1);
    *file = (struct file){
        .table = table,
        .binary = binary_set_add(table->set, kind, path),
        .mapping = *mapping,
        .first_mapped_ns = mapping->mapped_ns,
        .first_uid = mapping->uid,
        .holding = HOLDING_EMPTY,
    };
    file->mapping.path = g_strdup(mapping->path);
    file->binary->source = file;
    file->binary->free_source = file_free;
    file->binary->linger_ns = LINGER_NS;
    return file;
}

/* Whether it has changed between its first mapping and this one, all before we could open it. */
static bool has_changed_unseen(const struct file *file, const struct mapped_file *mapping)
{
    struct file_stamp now;
    return file->first_mapped_ns && pin_peek(0, mapping->path, &now) &&
           now.inode == mapping->inode &&
           mapped_file_is_older(&(struct mapped_file){.mapped_ns = file->first_mapped_ns},
                                now.changed_ns) &&
           !mapped_file_is_older(mapping, now.changed_ns);
}

static bool is_same_file(const struct file *file, const struct mapped_file *mapping)
{
    /* /proc gives no generation, and what ran before the daemon must share libc with the rest. */
    uint64_t generation = file->mapping.inode_generation;
    if (generation && mapping->inode_generation && generation != mapping->inode_generation)
        return false;
    if (file->state != FILE_FOUND)
        return file->state != FILE_SOUGHT || !has_changed_unseen(file, mapping);
    const struct file_stamp *stamp = &file->holding.stamp;
    /* Inode numbers repeat across the subvolumes of one btrfs device, which any user can make. */
    bool is_ambiguous = stamp->device != mapping->device && stamp->owner_uid != 0;
    if (is_ambiguous && mapping->uid != file->first_uid)
        return false;
    struct file_stamp now;
    if (!pin_stamp(file->holding.pin_fd, &now) || mapped_file_is_older(mapping, stamp->changed_ns))
        return false;
    /* It may have been deleted or renamed in the moment that the mapping took to be reported. */
    return file_stamp_equal(&now, stamp) ||
           (now.size == stamp->size && now.modified_ns == stamp->modified_ns &&
            mapped_file_is_older(mapping, now.changed_ns));
}

static void note_mapping(struct file *file, const struct mapped_file *mapping)
{
    struct mapped_file before = file->mapping;
    file->mapping = *mapping;
    file->mapping.path = before.path;
    file->mapping.inode_generation = mapping->inode_generation ?: before.inode_generation;
    file->first_mapped_ns = file->first_mapped_ns ?: mapping->mapped_ns;
    file->has_new_mapping = true;
    if (file->holder.data) {
        g_queue_unlink(&file->table->holders, &file->holder);
        g_queue_push_tail_link(&file->table->holders, &file->holder);
    }
}

/* A btrfs snapshot keeps paths, inode numbers and generations, while its files go their own way.
 * The first of such namesakes has the plain key; for the others this adds to `key`. */
static struct file *find_current(const struct file_table *table, struct mapped_file *key)
{
    struct file *first = g_hash_table_lookup(table->current, key);
    if (!first || !first->may_have_namesakes)
        return first;
    uint64_t subvolume = mapped_file_subvolume(key);
    if (subvolume == first->subvolume)
        return first;
    key->subvolume = subvolume ? subvolume : UINT64_MAX;
    return g_hash_table_lookup(table->current, key);
}

struct binary *file_table_map(struct file_table *table, const struct mapped_file *reported)
{
    struct mapped_file key = *reported;
    const struct mapped_file *mapping = &key;
    struct file *file = find_current(table, &key);
    if (file && is_same_file(file, mapping)) {
        note_mapping(file, mapping);
        return binary_ref(file->binary);
    }

    file = file_new(table, MODULE_FILE, mapping);
    struct binary_description *description = &file->binary->description;
    /* Until it is found. Nothing may take a missing file for any other. */
    description->file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), file->binary->id);
    description->owner_uid = UID_UNKNOWN;
    file->may_have_namesakes = mapped_file_may_be_on_btrfs(mapping);
    file->subvolume = file->may_have_namesakes ? mapped_file_subvolume(mapping) : 0;
    g_hash_table_replace(table->current, &file->mapping, file);
    seek(file);
    return file->binary;
}

struct binary *file_table_add_vdso(struct file_table *table)
{
    struct file *file = file_new(table, MODULE_VDSO, &(struct mapped_file){.path = "[vdso]"});
    file->holding.copy_fd = content_copy_vdso();
    file->state = file->holding.copy_fd >= 0 ? FILE_FOUND : FILE_MISSING;
    return file->binary;
}
