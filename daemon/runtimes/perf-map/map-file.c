#include "daemon/runtimes/perf-map/map-file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/modules/files/own-root.h"
#include "daemon/os/procfs/process.h"
#include "daemon/runtimes/perf-map/map-watch.h"

#define FOLDER "/tmp"
/* Only the end of a longer map is read, which is where the live code is. */
#define MAP_MAX_BYTES (UINT64_C(256) << 20)
#define BLOCK_BYTES (128u << 10)
#define SCAN_LIMIT_NS (2 * NS_PER_S)
/* The margin for comparing a process's start time with a file's time, because both are coarse. */
#define TIME_SLACK_NS (20 * NS_PER_MS)

static int find_folder(int root_fd, struct file_version *version)
{
    int fd = path_fd_open_in_root(root_fd, FOLDER, 0);
    *version = (struct file_version){0};
    path_fd_version(fd, version);
    return fd;
}

/* Returns a path fd of the /tmp of `task` (or the daemon's, for 0) if that is the map's folder. */
static int find_same_folder(const struct map_file *map, uint32_t task)
{
    scoped_fd int root = task ? procfs_open_root(task) : path_fd_of_own_root();
    struct file_version version;
    scoped_fd int folder = find_folder(root, &version);
    bool is_same = version.device == map->folder.device && version.inode == map->folder.inode;
    return is_same ? g_steal_fd(&folder) : -1;
}

/* Keeps a way to reach the map, in case the process writes it as it exits. */
static void prepare_for_exit(struct map_file *map, int root_fd, int folder_fd, int watch_fd)
{
    fd_close(&map->own_root_fd);
    scoped_fd int ours = find_same_folder(map, 0);
    if (ours >= 0)
        return;
    map->own_root_fd = own_root_find(folder_fd);
    map->is_layer =
        map->own_root_fd < 0 && path_fd_mount_id(folder_fd) == path_fd_mount_id(root_fd);
    if (map->is_layer)
        map->own_root_fd = own_root_find_upper_layer(map->pid, root_fd);
    if (map->own_root_fd < 0 && map->watch <= 0)
        map->watch = map_watch_add(watch_fd, folder_fd);
}

/* Returns a path fd of the process's /tmp, or -1 if the process has ended. */
static int refresh_process(struct map_file *map, int watch_fd)
{
    scoped_fd int root = procfs_open_root(map->pid);
    struct procfs_status status;
    struct procfs_origin origin;
    /* The start time is read last, so that it shows whether the rest is of the same process. */
    if (root < 0 || !procfs_read_status(map->pid, &status) ||
        !procfs_read_origin(map->pid, 0, &origin) || origin.start_ns > map->seen_ns)
        return -1;
    map->inner_pid = status.innermost_pid;
    map->parent_pid = status.parent_pid;
    map->uid = status.file_uid;

    struct file_version before = map->folder;
    int folder = find_folder(root, &map->folder);
    map->started_ns = origin.start_ns;
    map->is_known = folder >= 0;
    if (map->is_known && (before.device != map->folder.device || before.inode != map->folder.inode))
        prepare_for_exit(map, root, folder, watch_fd);
    return folder;
}

/* After the process has ended, its parent or the daemon may still see the same /tmp. */
static int find_shared_folder(const struct map_file *map)
{
    int folder = find_same_folder(map, map->parent_pid);
    if (folder < 0)
        folder = find_same_folder(map, 0);
    if (folder >= 0)
        return folder;
    return map->is_layer ? path_fd_open_in_root(map->own_root_fd, FOLDER, 0)
                         : path_fd_duplicate(map->own_root_fd);
}

static int find_descriptor(const struct map_file *map, int number)
{
    g_autofree char *target = procfs_read_fd_path(map->pid, number);
    g_autofree char *ending = g_strdup_printf("/perf-%u.map (deleted)", map->inner_pid);
    return target && g_str_has_suffix(target, ending) ? procfs_open_fd(map->pid, number) : -1;
}

/* Looks for the map among the process's open descriptors, because a cleaner of /tmp may delete a
 * map that the runtime is still writing. */
static int find_deleted_map(struct map_file *map)
{
    int fd = find_descriptor(map, map->writer_fd);
    g_autoptr(GArray) numbers = fd < 0 ? procfs_list_fds(map->pid) : NULL;
    for (guint i = 0; fd < 0 && i < numbers->len; i++) {
        map->writer_fd = (int)g_array_index(numbers, uint32_t, i);
        fd = find_descriptor(map, map->writer_fd);
    }
    return fd;
}

/* The map must belong to the process's user, or be a public file of root's. It must also be newer
 * than the process, or else an earlier process with this PID left it behind. */
static bool is_its_map(const struct map_file *map, const struct file_version *version)
{
    return (version->owner_uid == map->uid ||
            (version->owner_uid == 0 && version->mode & S_IROTH)) &&
           version->changed_ns >= map->started_ns + clock_epoch_ns() - TIME_SLACK_NS;
}

int map_file_find(struct map_file *map, int watch_fd)
{
    scoped_fd int folder = refresh_process(map, watch_fd);
    bool is_alive = folder >= 0;
    if (!map->is_known)
        return -1;
    if (!is_alive)
        folder = find_shared_folder(map);
    g_autofree char *name = g_strdup_printf("perf-%u.map", map->inner_pid);
    scoped_fd int fd = path_fd_open_in_root(folder, name, O_NOFOLLOW);
    if (fd < 0 && is_alive && map->version.inode)
        fd = find_deleted_map(map);
    if (fd >= 0 && path_fd_version(fd, &map->version) && is_its_map(map, &map->version))
        return g_steal_fd(&fd);
    map->version = (struct file_version){0};
    return -1;
}

static bool scan_from(int fd, uint64_t position, uint64_t end, struct perf_map_match *matches,
                      size_t count)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    int64_t deadline_ns = clock_boot_ns() + SCAN_LIMIT_NS;
    bool is_inside_line = position > 0;
    while (position < end) {
        if (clock_boot_ns() > deadline_ns)
            return false;
        ssize_t size = pread(fd, block, BLOCK_BYTES, (off_t)position);
        const char *line_end = size > 0 ? memchr(block, '\n', size) : NULL;
        if (!line_end && size < (ssize_t)BLOCK_BYTES)
            return size >= 0;
        if (line_end && !is_inside_line)
            position += perf_map_scan(block, size, position, matches, count);
        else
            position += line_end ? line_end + 1 - block : size;
        is_inside_line = !line_end;
    }
    return true;
}

void map_file_scan(int path_fd, struct perf_map_match *matches, size_t count)
{
    struct file_version version;
    uint64_t size = path_fd_version(path_fd, &version) ? version.size : 0;
    if (count == 0 || size == 0)
        return;
    scoped_fd int fd = path_fd_reopen(path_fd);
    uint64_t start = size > MAP_MAX_BYTES ? size - MAP_MAX_BYTES : 0;
    /* If the scan is cut short, all names are dropped, because the unread part may override any of
     * them. Raising `line_count` keeps inherited maps from naming those addresses. */
    if (scan_from(fd, start, size, matches, count))
        return;
    for (size_t i = 0; i < count; i++) {
        g_clear_pointer(&matches[i].name, g_free);
        matches[i].line_count++;
    }
}
