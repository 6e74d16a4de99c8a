#include "daemon/modules/files/file-keeping.h"

#include "common/clock.h"
#include "daemon/modules/files/file-task.h"

/* The pause before another attempt to keep a file: after a copy that was cut short, and
 * otherwise. */
#define SHORT_KEEP_PAUSE_NS (300 * NS_PER_MS)
#define KEEP_PAUSE_NS (10 * NS_PER_S)
/* After this many copies have timed out, a smaller part of the file is tried. One timeout may only
 * mean that the page cache was cold. */
#define SLOW_COPIES_MAX 2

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

uint64_t file_queue_key(const struct file_module *file)
{
    return file_id_mix(file_id_mix(3, file->identity.version.device), file->first_uid);
}

void file_count_descriptors(struct file_module *file)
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

void file_close_copies(struct file_module *file)
{
    blocking_pool_close(file->files->pool, file_queue_key(file), &file->copy_fd);
    file->copied = PART_NOTHING;
    file->next_keep_ns = 0;
    debug_files_close(&file->debug);
    copy_cache_refund(file->files->copies, &file->charge, SIZE_MAX);
    file_count_descriptors(file);
}

void file_evict_copies(void *owner)
{
    struct file_module *file = owner;
    file_close_copies(file);
    module_notify_closed(file->module);
}

void file_close_path_fd(struct file_module *file)
{
    /* The last close of a deleted file frees its blocks, which is slow. */
    blocking_pool_close(file->files->pool, file_queue_key(file), &file->path_fd);
    file->is_deleted = false;
    file_count_descriptors(file);
}

void file_limit_descriptors(struct file_modules *files)
{
    for (GList *link = files->open_files.head, *next;
         link && files->descriptors > files->descriptors_max; link = next) {
        struct file_module *file = link->data;
        next = link->next;
        if (!file->charge.jobs && !file->requests) {
            file_close_path_fd(file);
            file_evict_copies(file);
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
    blocking_pool_start(file->files->pool, file_queue_key(file),
                        is_refused ? &refusal_job : &open_job, task, request);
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
    blocking_pool_close(file->files->pool, file_queue_key(file), &file->copy_fd);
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
    file_count_descriptors(file);
    start_requests(file);
    file_limit_descriptors(file->files);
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

void file_keep(struct file_module *file, struct found_file *found,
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
    blocking_pool_start(file->files->pool, file_queue_key(file), &keep_job, task, file);
}

void file_module_open(struct module *module, enum need need, file_opened *done, void *context)
{
    struct file_module *file = module->source;
    struct open_request *request = g_new(struct open_request, 1);
    *request = (struct open_request){file, need, done, context, false};
    file->requests = g_slist_prepend(file->requests, request);
    if (!is_held(file, need))
        file_keep(file, NULL, NULL);
    if (!file->is_being_kept)
        start_open(request);
}

void file_module_close(struct module *module, int *fd)
{
    struct file_module *file = module->source;
    blocking_pool_close(file->files->pool, file_queue_key(file), fd);
}

bool file_module_has_changed(struct module *module, const struct opened_file *opened)
{
    struct file_module *file = module->source;
    if (debug_files_forget_rewritten(&file->debug)) {
        file_count_descriptors(file);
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
    file_count_descriptors(file);
    file_limit_descriptors(file->files);
    if (file->plan.is_known || file->path_fd >= 0)
        return;
    copy_plan_take_reply(&file->plan, file->image.end, reply);
    if (file->plan.is_known) {
        file->next_keep_ns = 0;
        file_keep(file, NULL, NULL);
    }
}

void file_close_if_deleted(struct file_module *file)
{
    if (file->is_deleted) {
        file_close_path_fd(file);
        module_notify_closed(file->module);
    } else if (file->path_fd >= 0 && path_fd_is_deleted(file->path_fd)) {
        file->is_deleted = true;
    }
    if (!file->charge.jobs && debug_files_has_deleted(&file->debug))
        file_evict_copies(file);
}
