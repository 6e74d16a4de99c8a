#include "daemon/modules/files/file-task.h"

#include "common/scoped.h"
#include "daemon/modules/files/copy-plan.h"
#include "daemon/modules/files/own-root.h"

struct file_task *file_task_new(const char *path, const struct file_identity *identity)
{
    struct file_task *task = g_new(struct file_task, 1);
    *task = (struct file_task){
        .path = g_strdup(path),
        .identity = *identity,
        .path_fd = -1,
        .found.path_fd = -1,
        .whole_copy_fd = -1,
        .copy_fd = -1,
        .opened.fd = -1,
        .found_mapper = -1,
    };
    return task;
}

void file_task_free(void *data)
{
    struct file_task *task = data;
    fd_close(&task->path_fd);
    fd_close(&task->found.path_fd);
    fd_close(&task->whole_copy_fd);
    fd_close(&task->copy_fd);
    fd_close(&task->opened.fd);
    g_clear_pointer(&task->ranges, g_array_unref);
    g_free(task->path);
    g_free(task);
}

/* Returns a descriptor for reading, or -1. The caller closes the path fd in `found`. */
static int open_original(struct file_task *task, struct found_file *found)
{
    const struct file_identity *identity = &task->identity;
    *found = task->found;
    task->found.path_fd = -1;
    int path_fd = MAX(task->path_fd, found->path_fd);
    if (path_fd >= 0)
        return file_identity_open(identity, path_fd, task->has_build_id, &found->version);

    for (int i = 0; i < (int)G_N_ELEMENTS(task->mappers); i++) {
        struct mapped_file file = {
            .path = task->path,
            .stat_device = file_identity_is_on_overlay(identity) ? 0 : identity->version.device,
            .stat_inode = identity->version.inode,
            .mapper = task->mappers[i],
        };
        /* The content decides whether this is the same file, so the mapping's time is ignored. */
        file.mapper.mapped_ns = 0;
        mapped_file_find(&file, found);
        int fd = file_identity_open(identity, found->path_fd, task->has_build_id, &found->version);
        if (fd >= 0) {
            task->found_mapper = i;
            return fd;
        }
        fd_close(&found->path_fd);
    }
    return -1;
}

static struct file_trust examine(const struct file_task *task, int fd)
{
    return file_trust_examine(fd, (struct program_use){.runner_uid = task->first_uid,
                                                       .mode = task->identity.version.mode});
}

void file_task_keep(void *data)
{
    struct file_task *task = data;
    if (task->whole_copy_fd >= 0 && task->ranges) {
        task->copy_fd =
            content_copy(task->whole_copy_fd, task->identity.version.size, task->ranges, "");
        return;
    }
    struct found_file found;
    scoped_fd int fd = open_original(task, &found);
    scoped_fd int path_fd = found.path_fd;
    if (fd < 0)
        return;
    if (path_fd >= 0)
        task->path_fd = own_root_find(path_fd);
    if (task->path_fd < 0 && file_identity_is_on_overlay(&task->identity))
        task->path_fd = own_root_find_in_layer(&found, task->path, task->identity.fingerprint);

    bool is_wanted = task->path_fd < 0 || task->copies_own_root;
    if (!task->ranges || !is_wanted || (task->needs_mapping && !found.link[0]))
        return;
    /* A large copy stops if the file is unmapped, so that it does not make an umount fail. A small
     * copy ends before an umount could start. */
    const char *guard = found.version.size > SMALL_FILE_BYTES ? found.link : "";
    scoped_fd int copy = content_copy(fd, found.version.size, task->ranges, guard);
    task->is_slow = copy < 0 && errno == ETIME;
    task->copy_trust = examine(task, task->path_fd >= 0 ? task->path_fd : fd);
    struct file_version after;
    if (path_fd_version(fd, &after) && after.modified_ns == found.version.modified_ns)
        task->copy_fd = g_steal_fd(&copy);
}

void file_task_open(void *data)
{
    struct file_task *task = data;
    struct opened_file *opened = &task->opened;
    if (task->copy_fd >= 0) {
        *opened = (struct opened_file){.outcome = OPEN_COPY, .fd = path_fd_reopen(task->copy_fd)};
        opened->trust = task->copy_trust;
    } else {
        struct found_file found;
        opened->fd = open_original(task, &found);
        opened->version = found.version;
        opened->trust = examine(task, opened->fd);
        opened->outcome = task->path_fd >= 0 ? OPEN_ON_OWN_ROOT : OPEN_BORROWED;
        fd_close(&found.path_fd);
    }
    if (opened->fd < 0)
        opened->outcome = OPEN_MISSING;
}
