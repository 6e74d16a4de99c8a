#include "daemon/modules/files/mapped-file.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/os/mapping-probe.h"
#include "daemon/os/procfs/maps.h"
#include "daemon/os/procfs/process.h"

#define DELETED_SUFFIX " (deleted)"

bool file_mapper_mapped_before(const struct file_mapper *mapper, int64_t unix_ns)
{
    return mapper->mapped_ns && unix_ns > mapper->mapped_ns + clock_epoch_ns() &&
           unix_ns <= clock_unix_ns();
}

static bool is_mapped_inode(const struct mapped_file *file, int path_fd,
                            struct file_version *version)
{
    if (path_fd < 0 || !path_fd_version(path_fd, version))
        return false;
    if ((version->device == file->device && version->inode == file->inode) ||
        (version->inode == file->stat_inode &&
         (version->device == file->stat_device || !file->stat_device)))
        return true;
    scoped_fd int fd = file->device ? path_fd_reopen(path_fd) : -1;
    return fd >= 0 && mapping_probe_matches(fd, file->device, file->inode);
}

static bool find_by_address(const struct mapped_file *file, uint32_t task, uint64_t start,
                            uint64_t end, struct found_file *found)
{
    g_autofree char *link = procfs_path(task, "map_files/%" PRIx64 "-%" PRIx64, start, end);
    g_strlcpy(found->link, link, sizeof found->link);
    scoped_fd int fd = task ? open(found->link, O_PATH | O_CLOEXEC) : -1;
    /* The file may have been unmapped, rewritten and mapped at the same address again. */
    if (!is_mapped_inode(file, fd, &found->version) ||
        file_mapper_mapped_before(&file->mapper, found->version.modified_ns))
        return false;
    found->path_fd = g_steal_fd(&fd);
    found->task = task;
    return true;
}

/* Rejects a file that changed after the mapping was made: the inode may have been rewritten, or
 * freed and reused. */
static bool find_by_path(const struct mapped_file *file, uint32_t task, struct found_file *found)
{
    scoped_fd int root = task ? procfs_open_root(task) : path_fd_of_own_root();
    scoped_fd int fd = path_fd_open_in_root(root, file->path, 0);
    if (!is_mapped_inode(file, fd, &found->version) ||
        file_mapper_mapped_before(&file->mapper, found->version.changed_ns))
        return false;
    found->path_fd = g_steal_fd(&fd);
    found->task = task;
    found->link[0] = '\0';
    return true;
}

/* Looks up the mapping's present range in /proc/PID/maps. The reported range may no longer exist,
 * because a loader replaces parts of a library's first mapping, and mprotect() splits mappings. */
static bool find_by_current_range(const struct mapped_file *file, uint32_t task,
                                  struct found_file *found)
{
    struct procfs_mapping listed;
    return task && procfs_find_mapping(task, file->mapper.start, &listed) &&
           find_by_address(file, task, listed.start, listed.end, found);
}

static bool is_new_task(const struct file_mapper *mapper, size_t index)
{
    return mapper->tasks[index] && (index == 0 || mapper->tasks[index] != mapper->tasks[index - 1]);
}

bool mapped_file_find(const struct mapped_file *file, struct found_file *found)
{
    const struct file_mapper *mapper = &file->mapper;
    found->path_fd = -1;
    /* The parent is tried too, because a child that has not called exec has the same mappings. */
    for (size_t i = 0; i <= FILE_MAPPER_PARENT; i++)
        if (is_new_task(mapper, i) &&
            find_by_address(file, mapper->tasks[i], mapper->start, mapper->end, found))
            return true;
    for (size_t i = 0; i < FILE_MAPPER_TASKS; i++)
        if (is_new_task(mapper, i) && find_by_path(file, mapper->tasks[i], found))
            return true;
    return find_by_current_range(file, mapper->tasks[FILE_MAPPER_THREAD], found) ||
           find_by_current_range(file, mapper->tasks[FILE_MAPPER_PROCESS], found) ||
           find_by_path(file, 0, found);
}

int file_mapper_find_root(const struct file_mapper *mapper, uint32_t *task)
{
    for (size_t i = 0; i < FILE_MAPPER_TASKS; i++) {
        scoped_fd int fd = is_new_task(mapper, i) ? procfs_open_root(mapper->tasks[i]) : -1;
        *task = mapper->tasks[i];
        if (fd >= 0)
            return path_fd_is_own_root(fd) ? -1 : g_steal_fd(&fd);
    }
    *task = 0;
    return -1;
}

char *mapped_file_plain_path(const struct mapped_file *file)
{
    size_t length = strlen(file->path);
    if (g_str_has_suffix(file->path, DELETED_SUFFIX))
        length -= strlen(DELETED_SUFFIX);
    return g_strndup(file->path, length);
}
