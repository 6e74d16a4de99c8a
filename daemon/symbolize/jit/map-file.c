#include "daemon/symbolize/jit/map-file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/scoped.h"

#define FOLDER "/tmp"
/* Of a longer map, the end is read: that is where the live code is. */
#define MAP_MAX_BYTES (UINT64_C(256) << 20)
#define BLOCK_BYTES (128u << 10)
#define SCAN_LIMIT_NS (2 * NS_PER_S)
/* Start times and file times are both coarse. */
#define TIME_SLACK_NS (20 * NS_PER_MS)
#define STAT_START_TIME_FIELD 19 /* counted from the one after the name */

static char *read_proc(uint32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* The last number on a line of /proc/PID/status: the innermost PID, or the uid that owns files. */
static bool read_last_number(const char *status, const char *label, uint32_t *number)
{
    const char *line = strstr(status, label);
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', end - line) : NULL;
    if (tab)
        *number = g_ascii_strtoull(tab + 1, NULL, 10);
    return tab != NULL;
}

static int64_t read_start_ns(uint32_t pid)
{
    g_autofree char *text = read_proc(pid, "stat");
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    if (g_strv_length(fields) <= STAT_START_TIME_FIELD)
        return INT64_MAX;
    return g_ascii_strtoll(fields[STAT_START_TIME_FIELD], NULL, 10) *
           (NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* Not by its mount, which is another in a service's sandbox. */
static bool is_our_folder(int pin_fd)
{
    struct stat theirs;
    struct stat ours;
    return fstat(pin_fd, &theirs) == 0 && stat(FOLDER, &ours) == 0 &&
           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

static void refresh_process(struct map_file *map)
{
    scoped_fd int root = pin_process_root(map->pid);
    g_autofree char *status = read_proc(map->pid, "status");
    /* Last, so that it vouches for the others. */
    int64_t started_ns = read_start_ns(map->pid);
    if (root < 0 || !status || started_ns > map->seen_ns ||
        !read_last_number(status, "\nNSpid:", &map->inner_pid) ||
        !read_last_number(status, "\nUid:", &map->uid))
        return;

    map->started_ns = started_ns;
    fd_close(&map->folder_fd);
    map->folder_fd = pin_in_root(root, FOLDER, 0);
    map->is_known = map->folder_fd >= 0;
    if (is_our_folder(map->folder_fd))
        fd_close(&map->folder_fd);
}

/* Not one that an earlier process with this PID left behind. */
static bool is_its_map(const struct map_file *map, int pin_fd)
{
    struct file_stamp stamp;
    return pin_stamp(pin_fd, &stamp) &&
           (stamp.owner_uid == map->uid || (stamp.owner_uid == 0 && stamp.mode & S_IROTH)) &&
           stamp.changed_ns >= map->started_ns + clock_epoch_ns() - TIME_SLACK_NS;
}

void map_file_refresh(struct map_file *map)
{
    refresh_process(map);
    if (!map->is_known)
        return;
    char name[32];
    snprintf(name, sizeof name, "%s/perf-%u.map", map->folder_fd < 0 ? FOLDER : "", map->inner_pid);
    scoped_fd int own_root = map->folder_fd < 0 ? pin_own_root() : -1;
    scoped_fd int fd = pin_in_root(MAX(own_root, map->folder_fd), name, O_NOFOLLOW);
    if (fd >= 0 && is_its_map(map, fd)) {
        fd_close(&map->pin_fd);
        map->pin_fd = g_steal_fd(&fd);
    }
    if (map->pin_fd < 0 || !pin_stamp(map->pin_fd, &map->stamp))
        map->stamp = (struct file_stamp){0};
}

bool map_file_has_changed(const struct map_file *map)
{
    struct file_stamp now;
    return map->pin_fd >= 0 && pin_stamp(map->pin_fd, &now) && !file_stamp_equal(&now, &map->stamp);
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
            position += perf_map_scan(block, size, matches, count);
        else
            position += line_end ? line_end + 1 - block : size;
        is_inside_line = !line_end;
    }
    return true;
}

void map_file_scan(const struct map_file *map, struct perf_map_match *matches, size_t count)
{
    uint64_t size = map->stamp.size;
    if (count == 0 || size == 0)
        return;
    scoped_fd int fd = pin_open(map->pin_fd);
    uint64_t start = size > MAP_MAX_BYTES ? size - MAP_MAX_BYTES : 0;
    /* The part that was not read may override any name that was. */
    if (!scan_from(fd, start, size, matches, count))
        for (size_t i = 0; i < count; i++)
            g_clear_pointer(&matches[i].name, g_free);
}
