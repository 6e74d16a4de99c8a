#include "daemon/modules/files/debug-files.h"

#include <linux/magic.h>

#include "common/scoped.h"
#include "daemon/modules/file-id.h"
#include "daemon/modules/files/content.h"
#include "daemon/modules/files/own-root.h"
#include "daemon/os/procfs/process.h"

/* The most debug files that are kept for one module. A module needs one, and perhaps one more from
 * dwz. The rest is room for candidates that turn out to be the wrong file. */
#define HELD_MAX 6
#define COPY_MAX_BYTES (32u << 20)

struct held_file {
    struct file_version version;
    int fd; /* a path fd, or a copy */
    bool is_copy;
    struct file_trust trust;
};

/* What a search does with a file that is not on the daemon's own root. */
enum elsewhere {
    ELSEWHERE_REPORT, /* only report the file's version */
    ELSEWHERE_COPY,   /* copy the file, if it still has the reported size */
    ELSEWHERE_BORROW,
};

/* The data of a search job. */
struct search_task {
    struct debug_search search;
    struct file_version module_version;
    uint64_t latest_device;
    uint32_t first_uid;
    struct file_mapper mapper;
    enum elsewhere elsewhere;
    bool lists_candidates;
    struct debug_candidates candidates;
    struct opened_file opened;
    int path_fd;       /* set if the outcome is OPEN_ON_OWN_ROOT */
    bool is_root_gone; /* nothing was found, and the module's own file was out of reach too */
};

struct query {
    struct debug_files *files;
    enum debug_file_kind kind;
    bool may_borrow;
    size_t charged_bytes;
    file_opened *done;
    void *context;
    int watch_number; /* -1 unless the watch awaits this search's candidates */
};

static struct search_task *task_new(const struct debug_files *files,
                                    const struct debug_search *search,
                                    const struct file_mapper *mapper)
{
    struct search_task *task = g_new(struct search_task, 1);
    *task =
        (struct search_task){.search = *search, .mapper = *mapper, .opened.fd = -1, .path_fd = -1};
    task->module_version = *files->module_version;
    task->latest_device = files->latest_device;
    task->first_uid = files->first_uid;
    task->search.name = g_strdup(search->name);
    task->search.module_path = g_strdup(search->module_path);
    return task;
}

static void task_free(void *data)
{
    struct search_task *task = data;
    fd_close(&task->opened.fd);
    fd_close(&task->path_fd);
    g_free(task->search.name);
    g_free(task->search.module_path);
    g_free(task);
}

/* True if the module is at its path under `root_fd`. After a container has ended, `root_fd` is the
 * root of a process outside it, where that path may be another file. */
static bool leads_to_module(int root_fd, const struct search_task *task)
{
    scoped_fd int own_root = root_fd < 0 ? path_fd_of_own_root() : -1;
    scoped_fd int fd = path_fd_open_in_root(MAX(root_fd, own_root), task->search.module_path, 0);
    struct file_version version;
    return path_fd_version(fd, &version) && version.size == task->module_version.size &&
           version.modified_ns == task->module_version.modified_ns;
}

static int find_on_own_root(struct found_file *found)
{
    int path_fd = own_root_find(found->path_fd);
    if (path_fd >= 0 || path_fd_file_system(found->path_fd) != OVERLAYFS_SUPER_MAGIC)
        return path_fd;
    /* The kernel gives the file's path with all symbolic links resolved. */
    g_autofree char *path = procfs_read_fd_path(0, found->path_fd);
    scoped_fd int fd = path_fd_reopen(found->path_fd);
    return path && fd >= 0 ? own_root_find_in_layer(found, path, content_fingerprint(fd)) : -1;
}

/* A debug file on the module's device is judged as the module is, by the module's first user.
 * Anywhere else, it may be in a mount that the present mapper has made. */
static struct file_trust examine(const struct search_task *task, int fd)
{
    uint64_t device = task->opened.version.device;
    bool is_beside = device == task->module_version.device || device == task->latest_device;
    return file_trust_examine(fd,
                              (struct program_use){is_beside ? task->first_uid : task->mapper.uid,
                                                   task->module_version.mode, !is_beside});
}

static void run_search(void *data)
{
    struct search_task *task = data;
    struct opened_file *opened = &task->opened;
    struct found_file found;
    scoped_fd int root = task->search.root_fd = file_mapper_find_root(&task->mapper, &found.task);
    if (task->lists_candidates)
        task->candidates = debug_search_list(&task->search);
    scoped_fd int path_fd = found.path_fd = debug_search_find(&task->search);
    task->is_root_gone = path_fd < 0 && !leads_to_module(root, task);
    uint64_t charged_bytes = opened->version.size;
    if (path_fd < 0 || !path_fd_version(path_fd, &opened->version))
        return;

    found.version = opened->version;
    task->path_fd = find_on_own_root(&found);
    opened->trust = examine(task, task->path_fd >= 0 ? task->path_fd : path_fd);
    if (task->path_fd >= 0) {
        opened->outcome = OPEN_ON_OWN_ROOT;
        opened->fd = path_fd_reopen(task->path_fd);
    } else if (task->elsewhere == ELSEWHERE_BORROW) {
        opened->outcome = OPEN_BORROWED;
        opened->fd = path_fd_reopen(path_fd);
    } else if (task->elsewhere == ELSEWHERE_COPY && opened->version.size == charged_bytes) {
        opened->outcome = OPEN_COPY;
        opened->fd = content_copy_whole(path_fd, charged_bytes);
    } else {
        opened->outcome = OPEN_TOO_LARGE;
        return;
    }
    if (opened->fd < 0)
        opened->outcome = OPEN_MISSING;
}

static const struct held_file *find_held(const struct debug_files *files,
                                         struct file_version version)
{
    for (const GSList *link = files->held; link; link = link->next) {
        const struct held_file *held = link->data;
        /* The device is ignored, because each container of one image has its own. */
        version.device = held->version.device;
        if (file_version_equal(&held->version, &version))
            return held;
    }
    return NULL;
}

/* Keeps a duplicate of `fd`. Returns false if too many files are held. */
static bool hold(struct debug_files *files, const struct opened_file *opened, int fd)
{
    if (g_slist_length(files->held) >= HELD_MAX)
        return false;
    struct held_file held = {opened->version, path_fd_duplicate(fd), opened->outcome == OPEN_COPY,
                             opened->trust};
    files->held = g_slist_prepend(files->held, g_memdup2(&held, sizeof held));
    return true;
}

static bool is_split(const struct query *query)
{
    return query->kind == DEBUG_FILE_PACKAGE || query->kind == DEBUG_FILE_SPLIT_UNIT;
}

/* A worker closes a .dwo file at once, so there is nothing to track. */
static bool is_kept(const struct query *query)
{
    return query->kind != DEBUG_FILE_SPLIT_UNIT;
}

static const struct job_type search_job;

/* Each user has a separate queue, because a process's root can lead to that user's stuck mount. */
static void start_search(struct query *query, struct search_task *task)
{
    const struct debug_files *files = query->files;
    blocking_pool_start(files->pool, file_id_mix(files->queue_key, task->mapper.uid), &search_job,
                        task, query);
}

/* Repeats a search that found a file on another mount, now to copy or borrow the file. Returns
 * false if neither is possible. */
static bool search_again(struct query *query, const struct search_task *first)
{
    struct debug_files *files = query->files;
    uint64_t size = first->opened.version.size;
    bool is_copied = size <= COPY_MAX_BYTES &&
                     (!is_kept(query) || g_slist_length(files->held) < HELD_MAX) &&
                     copy_cache_charge(files->cache, files->charge, size, true);
    files->has_large_file |= size > COPY_MAX_BYTES && !is_split(query);
    if (!is_copied && !query->may_borrow)
        return false;
    query->charged_bytes = is_copied ? size : 0;
    files->charge->jobs += is_copied;
    struct search_task *task = task_new(files, &first->search, &first->mapper);
    task->elsewhere = is_copied ? ELSEWHERE_COPY : ELSEWHERE_BORROW;
    task->opened.version = first->opened.version;
    start_search(query, task);
    return true;
}

static void finish_search(void *context, void *data)
{
    struct query *query = context;
    struct debug_files *files = query->files;
    struct search_task *task = data;
    struct opened_file opened = task ? task->opened : (struct opened_file){OPEN_STUCK, .fd = -1};
    const struct held_file *held = find_held(files, opened.version);
    if (query->watch_number >= 0)
        debug_watch_set_seen(files->watch, query->watch_number, task ? &task->candidates : NULL);
    query->watch_number = -1;
    files->may_have_missed |= !task || task->is_root_gone;
    if (opened.outcome == OPEN_TOO_LARGE && held && held->is_copy)
        opened = (struct opened_file){OPEN_COPY, path_fd_duplicate(held->fd), opened.version,
                                      held->trust};
    else if (opened.outcome == OPEN_TOO_LARGE && task->elsewhere == ELSEWHERE_REPORT &&
             search_again(query, task))
        return;

    /* The module keeps its lines, and the worker reports that the inlined functions are missing. */
    if (opened.outcome == OPEN_TOO_LARGE && is_split(query))
        opened.outcome = OPEN_MISSING;

    bool is_new_copy =
        is_kept(query) && query->charged_bytes && opened.outcome == OPEN_COPY && !held;
    files->charge->jobs -= query->charged_bytes > 0;
    if (!(is_new_copy && hold(files, &opened, opened.fd)))
        copy_cache_refund(files->cache, files->charge, query->charged_bytes);
    if (opened.outcome == OPEN_ON_OWN_ROOT && is_kept(query) && !held &&
        !hold(files, &opened, task->path_fd))
        opened.outcome = OPEN_BORROWED;
    if (task)
        task->opened.fd = -1;
    files->queries = g_slist_remove(files->queries, query);
    query->done(query->context, opened);
    g_free(query);
}

static const struct job_type search_job = {
    .run = run_search, .finish = finish_search, .free = task_free, .limit_s = OPEN_LIMIT_S};

void debug_files_open(struct debug_files *files, const struct debug_search *search,
                      const struct file_mapper *mapper, bool may_borrow, file_opened *done,
                      void *context)
{
    struct query *query = g_new(struct query, 1);
    *query = (struct query){
        files, search->kind, may_borrow, 0, done, context, debug_watch_add(files->watch, search)};
    files->queries = g_slist_prepend(files->queries, query);
    struct search_task *task = task_new(files, search, mapper);
    task->lists_candidates = query->watch_number >= 0;
    start_search(query, task);
}

unsigned debug_files_count_descriptors(const struct debug_files *files)
{
    return g_slist_length(files->held);
}

bool debug_files_has_deleted(const struct debug_files *files)
{
    for (const GSList *link = files->held; link; link = link->next) {
        const struct held_file *held = link->data;
        if (!held->is_copy && path_fd_is_deleted(held->fd))
            return true;
    }
    return false;
}

bool debug_files_forget_rewritten(struct debug_files *files)
{
    bool has_any = false;
    for (GSList *link = files->held, *next; link; link = next) {
        struct held_file *held = link->data;
        struct file_version now;
        next = link->next;
        if (held->is_copy || !path_fd_version(held->fd, &now) ||
            (now.size == held->version.size && now.modified_ns == held->version.modified_ns))
            continue;
        blocking_pool_close(files->pool, files->queue_key, &held->fd);
        files->held = g_slist_delete_link(files->held, link);
        g_free(held);
        has_any = true;
    }
    return has_any;
}

void debug_files_close(struct debug_files *files)
{
    for (GSList *link = files->held; link; link = link->next)
        blocking_pool_close(files->pool, files->queue_key, &((struct held_file *)link->data)->fd);
    g_clear_slist(&files->held, g_free);
    files->has_large_file = false;
}

void debug_files_clear(struct debug_files *files)
{
    debug_files_close(files);
    g_clear_slist(&files->queries, g_free);
}
