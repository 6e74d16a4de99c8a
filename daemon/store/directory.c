#include "daemon/store/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "common/error.h"
#include "common/scoped.h"
#include "daemon/log.h"
#include "daemon/store/recovery.h"

#define HEARTBEAT_NAME "heartbeat"
/* Always as long, and within a sector, so that it is replaced whole and needs no new space. */
#define HEARTBEAT_BYTES 256

static bool open_heartbeat(struct directory *directory)
{
    if (directory->heartbeat_fd < 0)
        directory->heartbeat_fd =
            openat(directory->fd, HEARTBEAT_NAME, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    return directory->heartbeat_fd >= 0;
}

static bool unusable(const char *path, GError **error)
{
    return error_set(error, ERROR_FAILED,
                     "cannot keep history in %s: %s; choose another directory with --state-dir",
                     path, g_strerror(errno));
}

static bool claim(struct directory *directory, const char *path, GError **error)
{
    if (g_mkdir_with_parents(path, 0700) < 0)
        return unusable(path, error);
    directory->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory->fd < 0)
        return unusable(path, error);
    if (flock(directory->fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return unusable(path, error);
        return error_set(error, ERROR_FAILED,
                         "another profd is already using %s; stop it, or choose another directory "
                         "with --state-dir",
                         path);
    }
    return open_heartbeat(directory) || errno == ENOSPC || errno == EDQUOT || unusable(path, error);
}

struct directory *directory_open(const char *path, GError **error)
{
    struct directory *directory = g_new(struct directory, 1);
    *directory = (struct directory){.fd = -1, .heartbeat_fd = -1};
    if (!claim(directory, path, error))
        g_clear_pointer(&directory, directory_free);
    return directory;
}

void directory_free(struct directory *directory)
{
    if (!directory)
        return;
    fd_close(&directory->heartbeat_fd);
    fd_close(&directory->fd);
    g_free(directory);
}

void directory_beat(struct directory *directory, const struct segment *segment)
{
    if (!open_heartbeat(directory))
        return;
    g_autofree char *name = segment_label_format(&segment->label);
    g_autofree char *text = g_strdup_printf("%" PRIu64 " %s", segment->bytes, name);
    g_autofree char *check = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
    g_autofree char *line = g_strdup_printf("%s %-*s\n", check, HEARTBEAT_BYTES - 34, text);
    /* Without it, a crash only makes the end of the segment count as damaged. */
    G_GNUC_UNUSED ssize_t size = pwrite(directory->heartbeat_fd, line, HEARTBEAT_BYTES, 0);
}

/* All zeros when there is none that can be trusted. */
static struct heartbeat read_heartbeat(const struct directory *directory)
{
    struct heartbeat heartbeat = {0};
    char line[HEARTBEAT_BYTES + 1] = {0};
    if (pread(directory->heartbeat_fd, line, HEARTBEAT_BYTES, 0) != HEARTBEAT_BYTES)
        return heartbeat;
    g_auto(GStrv) fields = g_strsplit(g_strchomp(line), " ", -1);
    if (g_strv_length(fields) != 3)
        return heartbeat;
    g_autofree char *check =
        g_compute_checksum_for_string(G_CHECKSUM_MD5, strchr(line, ' ') + 1, -1);
    if (strcmp(check, fields[0]) != 0 ||
        !g_ascii_string_to_unsigned(fields[1], 10, 0, INT64_MAX, &heartbeat.bytes, NULL) ||
        !segment_label_parse(fields[2], &heartbeat.label))
        return (struct heartbeat){0};
    return heartbeat;
}

static int compare_sequences(const void *left, const void *right)
{
    uint64_t first = (*(struct segment *const *)left)->label.sequence;
    uint64_t second = (*(struct segment *const *)right)->label.sequence;
    return (first > second) - (first < second);
}

static void find_segments(const struct directory *directory, GPtrArray *segments)
{
    struct dirent **entries = NULL;
    int count = scandirat(directory->fd, ".", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        struct segment *segment = segment_find(directory->fd, entries[i]->d_name);
        if (segment)
            g_ptr_array_add(segments, segment);
        free(entries[i]);
    }
    free(entries);
    g_ptr_array_sort(segments, compare_sequences);
}

uint64_t directory_load(struct directory *directory, GPtrArray *segments)
{
    find_segments(directory, segments);
    struct heartbeat heartbeat = read_heartbeat(directory);
    uint64_t last_sequence = heartbeat.label.sequence;
    const struct segment *next = NULL;
    for (guint i = segments->len; i-- > 0;) {
        struct segment *segment = segments->pdata[i];
        if (next && next->label.sequence == segment->label.sequence) {
            g_autofree char *name = segment_label_format(&segment->label);
            log_line(LOG_WARNING,
                     "leaving out %s: another segment has its number, so move one of them to a "
                     "state directory of its own",
                     name);
            g_ptr_array_remove_index(segments, i);
            continue;
        }
        if (!segment->label.ended && !recovery_end_segment(segment, &heartbeat)) {
            segment_delete_files(segment);
            g_ptr_array_remove_index(segments, i);
            continue;
        }
        /* The clock as it was last set holds for a whole boot, so its segments still adjoin. */
        if (next && sd_id128_equal(next->label.boot_id, segment->label.boot_id))
            segment->label.epoch_ns = next->label.epoch_ns;
        last_sequence = MAX(last_sequence, segment->label.sequence);
        next = segment;
    }
    return last_sequence;
}

uint64_t directory_capacity_bytes(const struct directory *directory)
{
    struct statvfs status;
    return fstatvfs(directory->fd, &status) == 0 ? (uint64_t)status.f_blocks * status.f_frsize : 0;
}
