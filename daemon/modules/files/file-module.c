#include "daemon/modules/files/file-module.h"

#include <sys/resource.h>

#include "common/clock.h"
#include "daemon/modules/files/file-module-private.h"
#include "daemon/modules/files/file-task.h"

/* How long an unused module stays cached, so that a program that runs now and then keeps its rules
 * and names. A fresh (recently modified) file will probably be rebuilt, so it goes sooner. */
#define LINGER_NS (300 * NS_PER_S)
#define FRESH_LINGER_NS (8 * NS_PER_S)
/* A fresh file up to this size is copied even if it is on the own root. A path fd is not enough: cp
 * overwrites a file in place, perhaps before the last samples of the old code have names. */
#define FRESH_COPY_MAX_BYTES (2u << 20)
#define DESCRIPTORS_MAX 8192
/* A deleted file is closed at the second check that finds it deleted. By then its samples have
 * names. */
#define DELETION_CHECK_NS (3 * NS_PER_S)
/* The pause before another attempt to keep a file: after a copy that was cut short, and
 * otherwise. */
#define SHORT_KEEP_PAUSE_NS (300 * NS_PER_MS)
#define KEEP_PAUSE_NS (10 * NS_PER_S)
/* After this many copies have timed out, a smaller part of the file is tried. One timeout may only
 * mean that the page cache was cold. */
#define SLOW_COPIES_MAX 2
/* How long the lookup of a large file's names is delayed, so that its unwind rules are fetched
 * first. The reply with the rules lists the ranges to copy. */
#define FIRST_RULES_MS 40
#define DEBUG_RETRIES_MAX 3

struct file_modules {
    struct module_set *set;
    struct blocking_pool *pool;
    struct copy_cache *copies;
    GHashTable *known; /* a set of struct file_module */
    GQueue open_files; /* files with descriptors, least recently used first */
    size_t descriptors;
    size_t descriptors_max;
    int64_t next_check_ns;
};

struct open_request {
    struct file_module *file;
    enum need need;
    file_opened *done;
    void *context;
    bool is_started;
};

static const enum file_part needed_parts[NEED_COUNT] = {
    [NEED_RULE] = PART_CODE,
    [NEED_NAME] = PART_SYMBOLS,
    [NEED_LINES] = PART_DEBUG,
};

static guint hash_file(const void *pointer)
{
    const struct file_module *file = pointer;
    return file_identity_hash(&file->identity) + file_id_mix(0, file->image.start);
}

static gboolean equal_files(const void *left, const void *right)
{
    const struct file_module *a = left;
    const struct file_module *b = right;
    struct file_version version = b->identity.version;
    /* Each container's overlay has its own device, so the device is ignored. But any user can forge
     * a file's version on an overlay, so this applies only to the files of one user. */
    if (file_identity_is_on_overlay(&a->identity) && file_identity_is_on_overlay(&b->identity) &&
        a->first_uid == b->first_uid)
        version.device = a->identity.version.device;
    return file_version_equal(&a->identity.version, &version) && a->image.start == b->image.start &&
           a->identity.fingerprint == b->identity.fingerprint && g_str_equal(a->path, b->path);
}

/* The key includes the user, because a path can lead through that user's own stuck mount. */
static uint64_t queue_key(const struct file_module *file)
{
    return file_id_mix(file_id_mix(3, file->identity.version.device), file->first_uid);
}

/* Updates the count of descriptors, and marks the file as the most recently used. */
static void count_descriptors(struct file_module *file)
{
    struct file_modules *files = file->files;
    if (file->descriptors)
        g_queue_unlink(&files->open_files, &file->open_link);
    files->descriptors -= file->descriptors;
    file->descriptors =
        (file->path_fd >= 0) + (file->copy_fd >= 0) + debug_files_count_descriptors(&file->debug);
    files->descriptors += file->descriptors;
    if (file->descriptors)
        g_queue_push_tail_link(&files->open_files, &file->open_link);
}

static void close_copies(struct file_module *file)
{
    blocking_pool_close(file->files->pool, queue_key(file), &file->copy_fd);
    file->copied = PART_NOTHING;
    file->next_keep_ns = 0;
    debug_files_close(&file->debug);
    copy_cache_refund(file->files->copies, &file->charge, SIZE_MAX);
    count_descriptors(file);
}

static void evict_copies(void *owner)
{
    struct file_module *file = owner;
    close_copies(file);
    module_notify_closed(file->module);
}

static void close_path_fd(struct file_module *file)
{
    /* The last close of a deleted file frees its blocks, which is slow. */
    blocking_pool_close(file->files->pool, queue_key(file), &file->path_fd);
    file->is_deleted = false;
    count_descriptors(file);
}

/* Closes the least recently used files. They are found again when they are needed. */
static void limit_descriptors(struct file_modules *files)
{
    for (GList *link = files->open_files.head, *next;
         link && files->descriptors > files->descriptors_max; link = next) {
        struct file_module *file = link->data;
        next = link->next;
        if (!file->charge.jobs && !file->requests) {
            close_path_fd(file);
            evict_copies(file);
        }
    }
}

static struct file_task *task_new(const struct file_module *file)
{
    struct file_task *task = file_task_new(file->path, &file->identity);
    /* An embedded image's build-id is not in the page that the fingerprint covers. */
    task->has_build_id = file->module->description.build_id && !file->image.start;
    task->first_uid = file->first_uid;
    task->copy_trust = file->copy_trust;
    task->mappers[0] = file->mappers[0];
    task->mappers[1] = file->mappers[1];
    task->path_fd = path_fd_duplicate(file->path_fd);
    return task;
}

static void note_found(struct file_module *file, const struct file_task *task)
{
    if (task && task->found_mapper >= 0)
        file->mappers[1] = task->mappers[task->found_mapper];
}

/* The parts of a large file leave out any embedded image, so the search for one needs the file. */
static bool has_copy_for(const struct file_module *file, enum need need)
{
    return file->copied >= needed_parts[need] &&
           (need != NEED_RULE || !file->has_foreign_code || is_small(file));
}

static bool is_held(const struct file_module *file, enum need need)
{
    return file->path_fd >= 0 || file->copied >= needed_parts[need];
}

static void finish_open(void *context, void *data)
{
    g_autofree struct open_request *request = context;
    struct file_task *task = data;
    struct opened_file opened = task ? task->opened : (struct opened_file){OPEN_STUCK, .fd = -1};
    if (task)
        task->opened.fd = -1;
    note_found(request->file, task);
    request->file->requests = g_slist_remove(request->file->requests, request);
    request->done(request->context, opened);
}

static void run_nothing(void *data G_GNUC_UNUSED)
{
}

static const struct job_type open_job = {
    .run = file_task_open, .finish = finish_open, .free = file_task_free, .limit_s = OPEN_LIMIT_S};
static const struct job_type refusal_job = {
    .run = run_nothing, .finish = finish_open, .free = file_task_free, .limit_s = OPEN_LIMIT_S};

static void start_open(struct open_request *request)
{
    struct file_module *file = request->file;
    struct file_task *task = task_new(file);
    if (has_copy_for(file, request->need))
        task->copy_fd = path_fd_duplicate(file->copy_fd);
    bool is_refused =
        request->need == NEED_LINES && (!is_held(file, NEED_LINES) || file->debug.has_large_file);
    /* If PART_DEBUG was being copied, then it fits, and the copy merely failed this time. */
    if (is_refused && (file->copying != PART_DEBUG || file->debug.has_large_file))
        task->opened.outcome = OPEN_TOO_LARGE;
    request->is_started = true;
    blocking_pool_start(file->files->pool, queue_key(file), is_refused ? &refusal_job : &open_job,
                        task, request);
}

static void start_requests(struct file_module *file)
{
    for (GSList *link = file->requests; link; link = link->next)
        if (!((struct open_request *)link->data)->is_started)
            start_open(link->data);
}

static void take_copy(struct file_module *file, int copy_fd)
{
    /* Refunds the old copy if there is a new one, and otherwise the reservation for the new one. */
    enum file_part dropped = copy_fd >= 0 ? file->copied : file->copying;
    copy_cache_refund(file->files->copies, &file->charge, file->plan.parts[dropped].bytes);
    if (copy_fd < 0)
        return;
    if (file->copy_fd >= 0)
        module_notify_closed(file->module);
    blocking_pool_close(file->files->pool, queue_key(file), &file->copy_fd);
    file->copy_fd = copy_fd;
    file->copied = file->copying;
}

static void finish_keep(void *context, void *data)
{
    struct file_module *file = context;
    struct file_task *task = data;
    scoped(module) module = file->module;
    note_found(file, task);
    if (task && file->path_fd < 0)
        file->path_fd = g_steal_fd(&task->path_fd);
    if (task && task->copy_fd >= 0)
        file->copy_trust = task->copy_trust;
    take_copy(file, task ? g_steal_fd(&task->copy_fd) : -1);
    file->slow_copies += !task || task->is_slow;
    if (is_held(file, NEED_NAME))
        module_retry_lookups(module, false);
    bool is_cut_short =
        task && !task->is_slow && file->copying > file->copied && file->copy_attempts <= 2;
    file->next_keep_ns = clock_boot_ns() + (is_cut_short ? SHORT_KEEP_PAUSE_NS : KEEP_PAUSE_NS);
    file->is_being_kept = false;
    file->charge.jobs--;
    count_descriptors(file);
    start_requests(file);
    limit_descriptors(file->files);
}

static const struct job_type keep_job = {
    .run = file_task_keep, .finish = finish_keep, .free = file_task_free, .limit_s = OPEN_LIMIT_S};

/* Charges the cache for the largest part that fits and is larger than the present copy. */
static enum file_part reserve_copy(struct file_module *file)
{
    enum file_part largest = PART_DEBUG - MIN(file->slow_copies / SLOW_COPIES_MAX, PART_DEBUG);
    for (enum file_part part = largest; part > file->copied; part--) {
        /* Nothing is evicted for the sake of source lines, or of a file that also has a path fd. */
        bool is_for_lines = part == PART_DEBUG && file->plan.parts[PART_CODE].ranges;
        if (file->plan.parts[part].ranges &&
            copy_cache_charge(file->files->copies, &file->charge, file->plan.parts[part].bytes,
                              !is_for_lines && file->path_fd < 0))
            return part;
    }
    return PART_NOTHING;
}

/* Starts a job to keep the file, unless one is running or it is too soon. If it starts one, it
 * takes ownership of the path fd in `found`, which may be NULL. So may `relative`, another
 * module of the same file, whose copy is used if it is whole: the file's mount may be gone. */
static void keep(struct file_module *file, struct found_file *found,
                 const struct file_module *relative)
{
    if (file->is_being_kept || clock_boot_ns() < file->next_keep_ns)
        return;
    file->is_being_kept = true;
    file->charge.jobs++;
    file->copying = reserve_copy(file);
    struct file_task *task = task_new(file);
    task->copies_own_root = file->path_fd >= 0;
    if (found) {
        task->found = *found;
        found->path_fd = -1;
    }
    if (relative && is_small(relative) && relative->copy_fd >= 0) {
        task->whole_copy_fd = path_fd_duplicate(relative->copy_fd);
        task->copy_trust = relative->copy_trust;
    }
    if (file->copying != PART_NOTHING) {
        task->ranges = g_array_copy(file->plan.parts[file->copying].ranges);
        /* The first copy of a large file is made only while the file is mapped. Just after its
         * process has ended an umount is likely, and the open file would make that fail. */
        task->needs_mapping = file->copy_attempts++ == 0 && !is_small(file);
    }
    module_ref(file->module);
    blocking_pool_start(file->files->pool, queue_key(file), &keep_job, task, file);
}

void file_module_open(struct module *module, enum need need, file_opened *done, void *context)
{
    struct file_module *file = module->source;
    struct open_request *request = g_new(struct open_request, 1);
    *request = (struct open_request){file, need, done, context, false};
    file->requests = g_slist_prepend(file->requests, request);
    if (!is_held(file, need))
        keep(file, NULL, NULL);
    if (!file->is_being_kept)
        start_open(request);
}

/* A file on the own root is not searched for under its mapper's root, because anyone could run the
 * file under a root that makes the search hang. */
static struct file_mapper debug_mapper(const struct file_module *file)
{
    return file->is_elsewhere ? file->mappers[0] : (struct file_mapper){.uid = file->first_uid};
}

void file_module_open_debug(struct module *module, enum need need,
                            const Profd__WorkerDebugQuery *query, file_opened *done, void *context)
{
    struct file_module *file = module->source;
    struct debug_search search = {
        .kind = query->kind,
        .name = query->name,
        .index = query->index,
        .module_path = (char *)file->path,
        .owner_uid = file->identity.version.owner_uid,
    };
    file->is_retrying = false;
    struct file_mapper mapper = debug_mapper(file);
    debug_files_open(&file->debug, &search, &mapper, need != NEED_LINES, done, context);
}

void file_module_close(struct module *module, int *fd)
{
    struct file_module *file = module->source;
    blocking_pool_close(file->files->pool, queue_key(file), fd);
}

bool file_module_has_changed(struct module *module, const struct opened_file *opened)
{
    struct file_module *file = module->source;
    if (debug_files_forget_rewritten(&file->debug)) {
        count_descriptors(file);
        module_notify_closed(module);
        return true;
    }
    int fd = opened->outcome == OPEN_ON_OWN_ROOT ? file->path_fd : opened->fd;
    struct file_version now;
    return opened->outcome != OPEN_COPY && fd >= 0 &&
           !(path_fd_version(fd, &now) && file_version_equal(&now, &opened->version));
}

void file_module_note_reply(struct module *module, const Profd__WorkerReply *reply)
{
    struct file_module *file = module->source;
    copy_cache_touch(file->files->copies, &file->charge);
    count_descriptors(file);
    limit_descriptors(file->files);
    if (file->plan.is_known || file->path_fd >= 0)
        return;
    copy_plan_take_reply(&file->plan, file->image.end, reply);
    if (file->plan.is_known) {
        file->next_keep_ns = 0;
        keep(file, NULL, NULL);
    }
}

bool file_module_matches(const struct module *module, const struct file_mapper *mapper)
{
    const struct file_module *file = module->source;
    const struct file_version *version = &file->identity.version;
    struct file_version now;
    /* The devices differ if the path fd is in a layer of an overlay. Such a path fd proves nothing,
     * because a higher layer may have replaced the file. */
    if (file->path_fd < 0 || !path_fd_version(file->path_fd, &now) ||
        now.device != version->device || file_mapper_mapped_before(mapper, version->changed_ns))
        return false;
    /* The file may have been deleted or renamed between the mapping and its report. */
    return file_version_equal(&now, version) ||
           (now.size == version->size && now.modified_ns == version->modified_ns &&
            file_mapper_mapped_before(mapper, now.changed_ns));
}

void file_module_note_mapper(struct module *module, const struct file_mapper *mapper)
{
    struct file_module *file = module->source;
    file->mappers[0] = *mapper;
    debug_watch_note_mapping(&file->watch, mapper->mapped_ns);
    update_needs_identifying(file);
}

unsigned file_module_delay_limit_ms(const struct module *module, enum need need)
{
    const struct file_module *file = module->source;
    bool awaits_plan = file->path_fd < 0 && !file->plan.is_known;
    /* Two requests are urgent, because the mount may disappear: the first for rules, whose reply
     * lists the ranges to copy, and the first for names, which finds the debug files. */
    if (need == NEED_RULE)
        return awaits_plan && file->was_mapped && !module->cache.rules ? 0 : UINT_MAX;
    if (!file->is_elsewhere || (module->cache.symbols && !file->is_retrying))
        return UINT_MAX;
    return awaits_plan ? FIRST_RULES_MS : 0;
}

static void file_free(void *pointer)
{
    struct file_module *file = pointer;
    if (!file->is_renewed)
        g_hash_table_remove(file->files->known, file);
    debug_watch_clear(&file->watch);
    g_clear_pointer(&file->embedded, g_array_unref);
    close_path_fd(file);
    close_copies(file);
    debug_files_clear(&file->debug);
    copy_plan_clear(&file->plan);
    g_slist_free_full(file->requests, g_free);
    g_free(file);
}

static void on_checked(void *owner, bool has_new_file);

static struct file_module *file_new(struct file_modules *files, enum module_kind kind,
                                    const struct file_module *key)
{
    uint32_t owner_uid = key->identity.version.owner_uid;
    struct module *module = module_set_add(files->set, kind, key->path, key->first_uid);
    module_charge(module, owner_uid);
    struct file_module *file = g_memdup2(key, sizeof *key);
    file->files = files;
    file->module = module;
    file->path = module->description.path;
    file->path_fd = file->copy_fd = -1;
    file->open_link.data = file;
    file->charge = (struct copy_charge){.uid = owner_uid, .evict = evict_copies, .owner = file};
    /* Searches have separate queues, so that a stuck search does not stop modules from opening. */
    file->debug = (struct debug_files){.pool = files->pool,
                                       .queue_key = queue_key(file) + 1,
                                       .cache = files->copies,
                                       .charge = &file->charge,
                                       .watch = &file->watch,
                                       .module_version = &file->identity.version,
                                       .first_uid = file->first_uid};
    file->watch = (struct debug_watch){.pool = files->pool,
                                       .queue_key = queue_key(file) + 2,
                                       .checked = on_checked,
                                       .owner = file};
    module->source = file;
    module->free_source = file_free;
    g_hash_table_add(files->known, file);
    return file;
}

static struct file_module *mapped_file_new(struct file_modules *files,
                                           const struct file_module *key)
{
    struct file_module *file = file_new(files, MODULE_FILE, key);
    const struct file_identity *identity = &key->identity;
    file->module->linger_ns = file_identity_is_fresh(identity) ? FRESH_LINGER_NS : LINGER_NS;
    file->module->description.file_id =
        file_identity_hash(identity) + file_id_mix(0, key->image.start);
    file->module->description.modified_ns = identity->version.modified_ns;
    file->module->description.owner_uid = identity->version.owner_uid;
    copy_plan_init(&file->plan, key->image);
    return file;
}

static struct file_module relative_key(const struct file_module *file, struct byte_range image)
{
    return (struct file_module){
        .path = file->path,
        .identity = file->identity,
        .image = image,
        .first_uid = file->first_uid,
        .mappers = {file->mappers[0], file->mappers[1]},
        .was_mapped = file->was_mapped,
        .is_elsewhere = file->is_elsewhere,
    };
}

/* Makes another module of the same file as `relative`. It has no references yet. */
static struct file_module *relative_new(const struct file_module *relative, struct byte_range image)
{
    struct file_module key = relative_key(relative, image);
    struct file_module *file = mapped_file_new(relative->files, &key);
    scoped(module) module = file->module;
    file->debug.latest_device = relative->debug.latest_device;
    file->path_fd = path_fd_duplicate(relative->path_fd);
    if (file->path_fd < 0 || relative->copy_fd >= 0)
        keep(file, NULL, relative);
    count_descriptors(file);
    return file;
}

struct file_module *file_module_of_image(const struct file_module *outer, struct byte_range image)
{
    struct file_module key = relative_key(outer, image);
    return g_hash_table_lookup(outer->files->known, &key) ?: relative_new(outer, image);
}

static struct file_module *renew(const struct file_module *old)
{
    struct file_module *file = relative_new(old, old->image);
    /* In a stream, only a more detailed name may replace a location's name. A new file id gives the
     * module new locations. */
    struct module_description *description = &file->module->description;
    description->file_id = file_id_mix(description->file_id, clock_unix_ns());
    file->watch.renewals = old->watch.renewals;
    return file;
}

static void on_checked(void *owner, bool has_new_file)
{
    struct file_module *file = owner;
    scoped(module) module = file->module;
    if (has_new_file && module_set_has_room(module->set, file->first_uid)) {
        file->is_renewed = true;
        module->linger_ns = 0;
        renew(file);
    }
    update_needs_identifying(file);
    module_set_notify_progress(module->set);
}

struct module *file_module_identify(struct module *module, const struct file_mapper *mapper)
{
    struct file_module *file = module->source;
    /* A sleeping process can keep a renewed module for longer than its successor is kept. */
    if (file->is_renewed)
        file = g_hash_table_lookup(file->files->known, file) ?: renew(file);
    file_module_note_mapper(file->module, mapper);
    struct file_mapper searched = debug_mapper(file);
    if (debug_watch_note_frame(&file->watch, &searched))
        module_ref(file->module);
    update_needs_identifying(file);
    return debug_watch_holds_samples(&file->watch) ? NULL : file->module;
}

/* Called when a process maps the file. Retries the lookups and the searches for debug files that
 * may have failed because an earlier process, and its container, ended too soon. */
static void retry_what_was_missed(struct file_module *file)
{
    bool seeks_debug_files = file->debug.may_have_missed && file->is_elsewhere &&
                             file->debug_retries < DEBUG_RETRIES_MAX;
    if (file->module->has_failed_lookups && !file->slow_copies)
        file->next_keep_ns = 0;
    if (seeks_debug_files) {
        file->debug.may_have_missed = false;
        file->debug_retries++;
        file->is_retrying = true;
        file->module->pending[NEED_NAME].next_load_ns = 0;
        module_notify_closed(file->module);
    }
    module_retry_lookups(file->module, seeks_debug_files);
}

/* Passes on to an embedded image what a new mapping of its file has brought. */
static void note_new_mapping(struct file_module *image, const struct file_module *outer)
{
    image->mappers[0] = image->mappers[1] = outer->mappers[0];
    image->debug.latest_device = outer->debug.latest_device;
    image->was_mapped = outer->was_mapped;
    retry_what_was_missed(image);
}

struct module *file_modules_add(struct file_modules *files, const struct mapped_file *mapping,
                                struct inspected_file *inspected)
{
    const struct file_identity *identity = &inspected->identity;
    g_autofree char *path = mapped_file_plain_path(mapping);
    struct file_module key = {
        .path = path,
        .identity = *identity,
        .image = {0, identity->version.size},
        .first_uid = mapping->mapper.uid,
        .is_elsewhere = inspected->own_root_path_fd < 0 || !inspected->has_own_root,
    };
    struct file_module *file = g_hash_table_lookup(files->known, &key);
    bool is_new = !file;
    if (is_new && !module_set_has_room(files->set, mapping->mapper.uid))
        return NULL;
    bool is_fresh = file_identity_is_fresh(identity);
    if (is_new)
        file = mapped_file_new(files, &key);
    else
        module_ref(file->module);

    file->mappers[0] = file->mappers[1] = mapping->mapper;
    file->debug.latest_device = identity->version.device;
    file->was_mapped = inspected->found.link[0] != '\0';
    retry_what_was_missed(file);
    for (guint i = 0; file->embedded && i < file->embedded->len; i++)
        note_new_mapping(g_array_index(file->embedded, struct embedded_code, i).module->source,
                         file);
    if (file->path_fd < 0)
        file->path_fd = g_steal_fd(&inspected->own_root_path_fd);
    if (file->path_fd < 0 ? file->copy_fd < 0
                          : is_new && is_fresh && identity->version.size <= FRESH_COPY_MAX_BYTES)
        keep(file, &inspected->found, NULL);
    count_descriptors(file);
    limit_descriptors(files);
    return file->module;
}

/* The vDSO's copy is charged to no user, and is never closed. */
struct module *file_modules_add_vdso(struct file_modules *files)
{
    struct file_module *file =
        file_new(files, MODULE_VDSO, &(struct file_module){.path = "[vdso]"});
    file->copy_fd = content_copy_vdso();
    file->copied = file->copy_fd >= 0 ? PART_DEBUG : PART_NOTHING;
    file->plan.is_known = true;
    file->charge.jobs = 1;
    return file->module;
}

static void close_if_deleted(struct file_module *file)
{
    if (file->is_deleted) {
        close_path_fd(file);
        module_notify_closed(file->module);
    } else if (file->path_fd >= 0 && path_fd_is_deleted(file->path_fd)) {
        file->is_deleted = true;
    }
    if (!file->charge.jobs && debug_files_has_deleted(&file->debug))
        evict_copies(file);
}

void file_modules_sweep(struct file_modules *files, int64_t now_ns)
{
    if (now_ns < files->next_check_ns)
        return;
    files->next_check_ns = now_ns + DELETION_CHECK_NS;
    g_autoptr(GList) open_files = g_list_copy(files->open_files.head);
    for (GList *link = open_files; link; link = link->next)
        close_if_deleted(link->data);

    GHashTableIter each;
    g_hash_table_iter_init(&each, files->known);
    for (struct file_module *file; g_hash_table_iter_next(&each, (void **)&file, NULL);) {
        debug_watch_note_time(&file->watch, now_ns);
        update_needs_identifying(file);
    }
}

void file_modules_recheck_debug_files(struct file_modules *files)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, files->known);
    for (struct file_module *file; g_hash_table_iter_next(&each, (void **)&file, NULL);) {
        debug_watch_note_recording(&file->watch);
        update_needs_identifying(file);
    }
}

struct file_modules *file_modules_new(struct module_set *set, struct blocking_pool *pool,
                                      struct copy_cache *copies)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct file_modules *files = g_new(struct file_modules, 1);
    *files = (struct file_modules){
        .set = set,
        .pool = pool,
        .copies = copies,
        .known = g_hash_table_new(hash_file, equal_files),
        .descriptors_max = MIN(limit.rlim_cur / 4, DESCRIPTORS_MAX),
    };
    return files;
}

void file_modules_free(struct file_modules *files)
{
    g_hash_table_unref(files->known);
    g_free(files);
}
