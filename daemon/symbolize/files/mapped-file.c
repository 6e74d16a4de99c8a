#include "daemon/symbolize/files/mapped-file.h"

#include <fcntl.h>
#include <glib.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/impatient.h"
#include "daemon/symbolize/files/mapping-probe.h"

#define DELETED_SUFFIX " (deleted)"

bool mapped_file_is_older(const struct mapped_file *file, int64_t unix_ns)
{
    return file->mapped_ns && unix_ns > file->mapped_ns + clock_epoch_ns() &&
           unix_ns <= clock_unix_ns();
}

static bool is_mapped_inode(const struct mapped_file *file, int pin_fd, struct file_stamp *stamp)
{
    if (pin_fd < 0 || !pin_stamp(pin_fd, stamp))
        return false;
    if (stamp->device == file->device && stamp->inode == file->inode)
        return true;
    scoped_fd int fd = pin_open(pin_fd);
    return fd >= 0 && mapping_probe_matches(fd, file->device, file->inode);
}

static int pin_by_address(const struct mapped_file *file, uint32_t task, struct file_stamp *stamp)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, task, file->start,
             file->end);
    scoped_fd int fd = open(path, O_PATH | O_CLOEXEC);
    /* It may have been unmapped, rewritten and mapped there again. */
    if (!is_mapped_inode(file, fd, stamp) || mapped_file_is_older(file, stamp->modified_ns))
        return -1;
    return g_steal_fd(&fd);
}

/* Takes `root_fd`. The inode may have been rewritten, or freed and used again, since. */
static int pin_by_path(const struct mapped_file *file, int root_fd, struct file_stamp *stamp)
{
    scoped_fd int root = root_fd;
    scoped_fd int fd = pin_in_root(root, file->path, 0);
    if (!is_mapped_inode(file, fd, stamp) || mapped_file_is_older(file, stamp->changed_ns))
        return -1;
    return g_steal_fd(&fd);
}

/* A loader maps a whole library and then replaces parts, and mprotect splits mappings, so the
 * range that was reported need not exist any more. */
static int pin_by_current_range(const struct mapped_file *file, struct file_stamp *stamp)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", file->tid ? file->tid : file->pid);
    struct listed_mapping listed;
    if (!mapping_probe_find(path, file->start, &listed))
        return -1;
    struct mapped_file current = *file;
    current.start = listed.start;
    current.end = listed.end;
    return pin_by_address(&current, file->tid ? file->tid : file->pid, stamp);
}

int mapped_file_pin(const struct mapped_file *file, struct file_stamp *stamp)
{
    int fd = pin_by_address(file, file->pid, stamp);
    if (fd < 0 && file->tid != file->pid)
        fd = pin_by_address(file, file->tid, stamp);

    const uint32_t tasks[] = {file->tid, file->pid, file->parent_pid};
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(tasks); i++)
        fd = pin_by_path(file, pin_process_root(tasks[i]), stamp);
    if (fd < 0)
        fd = pin_by_path(file, pin_own_root(), stamp);
    return fd < 0 ? pin_by_current_range(file, stamp) : fd;
}

bool mapped_file_may_be_on_btrfs(const struct mapped_file *file)
{
    glob_t mounted;
    if (major(file->device) != 0 || glob("/sys/fs/btrfs/*-*", GLOB_NOSORT, NULL, &mounted) != 0)
        return false;
    globfree(&mounted);
    return true;
}

struct subvolume_search {
    uint32_t tasks[3];
    uint64_t inode;
    uint64_t subvolume;
    char path[PATH_MAX];
};

static void find_subvolume(void *data)
{
    struct subvolume_search *search = data;
    struct file_stamp stamp;
    for (size_t i = 0; i < G_N_ELEMENTS(search->tasks) && !search->subvolume; i++)
        if (pin_peek(search->tasks[i], search->path, &stamp) && stamp.inode == search->inode)
            search->subvolume = stamp.device;
}

uint64_t mapped_file_subvolume(const struct mapped_file *file)
{
    struct subvolume_search search = {{file->tid, file->parent_pid, 0}, file->inode, 0, ""};
    g_strlcpy(search.path, file->path, sizeof search.path);
    impatient_call(file->uid, find_subvolume, &search, sizeof search);
    return search.subvolume;
}

int mapped_file_pin_root(const struct mapped_file *file)
{
    const uint32_t tasks[] = {file->tid, file->pid, file->parent_pid};
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++) {
        scoped_fd int fd = pin_process_root(tasks[i]);
        if (fd >= 0)
            return pin_is_own_root(fd) ? -1 : g_steal_fd(&fd);
    }
    return -1;
}

char *mapped_file_plain_path(const struct mapped_file *file)
{
    size_t length = strlen(file->path);
    if (g_str_has_suffix(file->path, DELETED_SUFFIX))
        length -= strlen(DELETED_SUFFIX);
    return g_strndup(file->path, length);
}
