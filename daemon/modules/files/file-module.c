#include "daemon/modules/files/file-module.h"

#include <sys/resource.h>

#include "common/clock.h"
#include "daemon/modules/files/content.h"
#include "daemon/modules/files/file-keeping.h"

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
/* How long the lookup of a large file's names is delayed, so that its unwind rules are fetched
 * first. The reply with the rules lists the ranges to copy. */
#define FIRST_RULES_MS 40
#define DEBUG_RETRIES_MAX 3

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
    file_close_path_fd(file);
    file_close_copies(file);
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
    file->charge =
        (struct copy_charge){.uid = owner_uid, .evict = file_evict_copies, .owner = file};
    /* Searches have separate queues, so that a stuck search does not stop modules from opening. */
    file->debug = (struct debug_files){.pool = files->pool,
                                       .queue_key = file_queue_key(file) + 1,
                                       .cache = files->copies,
                                       .charge = &file->charge,
                                       .watch = &file->watch,
                                       .module_version = &file->identity.version,
                                       .first_uid = file->first_uid};
    file->watch = (struct debug_watch){.pool = files->pool,
                                       .queue_key = file_queue_key(file) + 2,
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
        file_keep(file, NULL, relative);
    file_count_descriptors(file);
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
        file_keep(file, &inspected->found, NULL);
    file_count_descriptors(file);
    file_limit_descriptors(files);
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

void file_modules_sweep(struct file_modules *files, int64_t now_ns)
{
    if (now_ns < files->next_check_ns)
        return;
    files->next_check_ns = now_ns + DELETION_CHECK_NS;
    g_autoptr(GList) open_files = g_list_copy(files->open_files.head);
    for (GList *link = open_files; link; link = link->next)
        file_close_if_deleted(link->data);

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
