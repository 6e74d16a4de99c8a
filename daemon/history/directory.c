#include "daemon/history/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "common/error.h"
#include "common/scoped.h"
#include "daemon/history/index.h"
#include "daemon/history/recovery.h"
#include "daemon/os/log.h"

#define HEARTBEAT_NAME "heartbeat"
/* The line has a fixed length within one sector, so a write replaces it whole and needs no new
 * space. */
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
    return error_from_errno(error, "cannot keep history in %s", path);
}

static int make_and_open(const char *path, struct stat *status, GError **error)
{
    scoped_fd int fd = -1;
    if (g_mkdir_with_parents(path, 0700) == 0)
        fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, status) == 0)
        return g_steal_fd(&fd);
    unusable(path, error);
    return -1;
}

static bool lock(int fd, const char *path, GError **error)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return unusable(path, error);
    return error_set(error, ERROR_FAILED, "another profd is already using %s", path);
}

static bool check_writable(struct directory *directory, GError **error)
{
    return open_heartbeat(directory) || errno == ENOSPC || errno == EDQUOT ||
           unusable(directory->path, error);
}

struct directory *directory_open(const char *path, GError **error)
{
    struct directory *directory = g_new(struct directory, 1);
    *directory = (struct directory){.path = g_strdup(path), .heartbeat_fd = -1};
    g_autoptr(GError) cause = NULL;
    directory->fd = make_and_open(path, &directory->at_start, &cause);
    if (directory->fd >= 0 && lock(directory->fd, path, &cause) &&
        check_writable(directory, &cause))
        return directory;
    directory_free(directory);
    return error_set(error, ERROR_FAILED, "%s; choose another directory with --state-dir",
                     cause->message);
}

static bool is_same_file(int fd, const struct stat *status)
{
    struct stat own;
    return fstat(fd, &own) == 0 && own.st_dev == status->st_dev && own.st_ino == status->st_ino;
}

static bool has_trusted_owner(const struct directory *directory, const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == directory->at_start.st_uid;
}

/* The administrator chose the first directory, but under /tmp anyone could have created its
 * replacement. */
static bool check_replacement(const struct directory *directory, const struct stat *status,
                              GError **error)
{
    g_autofree char *without_slash = g_canonicalize_filename(directory->path, NULL);
    struct stat link;
    if (lstat(without_slash, &link) < 0)
        return unusable(directory->path, error);
    if (has_trusted_owner(directory, &link) && has_trusted_owner(directory, status) &&
        !(status->st_mode & ~directory->at_start.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    return error_set(error, ERROR_FAILED,
                     "%s now belongs to another user, or others can write to it; remove it, and "
                     "profd makes a new one",
                     directory->path);
}

bool directory_reopen(struct directory *directory, GError **error)
{
    struct stat status;
    scoped_fd int fd = make_and_open(directory->path, &status, error);
    if (fd < 0)
        return false;
    if (!is_same_file(directory->fd, &status)) {
        if (!check_replacement(directory, &status, error) || !lock(fd, directory->path, error))
            return false;
        if (dup3(fd, directory->fd, O_CLOEXEC) < 0)
            return unusable(directory->path, error);
    }
    fd_close(&directory->heartbeat_fd);
    return check_writable(directory, error);
}

void directory_free(struct directory *directory)
{
    if (!directory)
        return;
    fd_close(&directory->heartbeat_fd);
    fd_close(&directory->fd);
    g_free(directory->path);
    g_free(directory);
}

bool directory_is_at_its_path(const struct directory *directory)
{
    struct stat status;
    if (stat(directory->path, &status) == 0)
        return is_same_file(directory->fd, &status);
    /* Other errors are faults of the disk, which the next write reports. */
    return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
}

bool directory_has_lost_heartbeat(const struct directory *directory)
{
    struct stat status;
    if (directory->heartbeat_fd < 0)
        return false;
    if (fstatat(directory->fd, HEARTBEAT_NAME, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    return !is_same_file(directory->heartbeat_fd, &status);
}

bool directory_take_change(struct directory *directory)
{
    struct stat status;
    if (fstat(directory->fd, &status) < 0 ||
        (status.st_mtim.tv_sec == directory->modified.tv_sec &&
         status.st_mtim.tv_nsec == directory->modified.tv_nsec))
        return false;
    directory->modified = status.st_mtim;
    return true;
}

void directory_write_heartbeat(struct directory *directory, const struct segment *segment)
{
    if (!open_heartbeat(directory))
        return;
    g_autofree char *name = segment_label_format(&segment->label);
    g_autofree char *text = g_strdup_printf("%" PRIu64 " %s", segment->bytes, name);
    g_autofree char *check = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
    g_autofree char *line = g_strdup_printf("%s %-*s\n", check, HEARTBEAT_BYTES - 34, text);
    /* If this write fails, the only harm is that a crash makes the segment's end read as
     * damaged. */
    G_GNUC_UNUSED ssize_t size = pwrite(directory->heartbeat_fd, line, HEARTBEAT_BYTES, 0);
}

/* Returns all zeros if the heartbeat is missing or fails its checksum. */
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

static gboolean is_same_segment(const void *left, const void *right)
{
    const struct segment_label *first = &((const struct segment *)left)->label;
    const struct segment_label *second = &((const struct segment *)right)->label;
    return sd_id128_equal(first->boot_id, second->boot_id) && first->since_ns == second->since_ns &&
           first->is_indexed == second->is_indexed;
}

/* These are an interrupted rewrite, and the summaries, whole or not, that format version 1 kept
 * beside a raw segment. The levels are made from the segment itself. */
static bool is_leftover(const char *name)
{
    if (!g_str_has_suffix(name, "_ended.outline") && !g_str_has_suffix(name, "_ended.totals"))
        return strcmp(name, UNFINISHED_NAME) == 0 || strcmp(name, "outline.new") == 0;
    g_autofree char *stem = g_strndup(name, strrchr(name, '.') - name);
    g_autofree char *segment_name = g_strconcat(stem, ".profd", NULL);
    struct segment_label label;
    return segment_label_parse(segment_name, &label);
}

/* Adds the directory's segments to `segments`. Deletes any file that holds the first part of a
 * segment in `in_memory`, because that file's samples would count twice. */
static void find_segments(const struct directory *directory, GPtrArray *in_memory,
                          GPtrArray *segments)
{
    struct dirent **entries = NULL;
    int count = scandirat(directory->fd, ".", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        struct segment *segment = segment_find(directory->fd, entries[i]->d_name);
        if (segment &&
            g_ptr_array_find_with_equal_func(in_memory, segment, is_same_segment, NULL)) {
            segment_delete_file(segment);
            segment_free(segment);
        } else if (segment) {
            g_ptr_array_add(segments, segment);
        } else if (is_leftover(entries[i]->d_name)) {
            unlinkat(directory->fd, entries[i]->d_name, 0);
        }
        free(entries[i]);
    }
    free(entries);
    index_sort(segments);
}

/* A step of the clock is written into the file's name, because the segment that tells of it may
 * later be joined with those of another boot. */
static void set_epoch(struct segment *segment, int64_t epoch_ns)
{
    bool is_step = ABS((__int128)segment->label.epoch_ns - epoch_ns) > NS_PER_MS;
    segment->label.epoch_ns = epoch_ns;
    if (is_step)
        segment_end(segment);
}

/* Returns the highest sequence number that was ever used. */
static uint64_t recover_segments(const struct directory *directory, GPtrArray *segments)
{
    struct heartbeat heartbeat = read_heartbeat(directory);
    uint64_t last_sequence = heartbeat.label.sequence;
    g_autoptr(GHashTable) boots = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = segments->len; i-- > 0;) {
        struct segment *segment = segments->pdata[i];
        if (!segment->label.ended && !recovery_end_segment(segment, &heartbeat)) {
            segment_delete_file(segment);
            g_ptr_array_remove_index(segments, i);
            continue;
        }
        /* All segments of one boot take the epoch of its last segment, so that they still adjoin if
         * the clock was set meanwhile. */
        const struct segment *last = g_hash_table_lookup(boots, &segment->label.boot_id);
        if (last && sd_id128_equal(last->label.boot_id, segment->label.boot_id))
            set_epoch(segment, last->label.epoch_ns);
        else
            g_hash_table_insert(boots, &segment->label.boot_id, segment);
        last_sequence = MAX(last_sequence, segment_label_last(&segment->label));
    }
    return last_sequence;
}

uint64_t directory_load(struct directory *directory, GPtrArray *segments)
{
    g_autoptr(GPtrArray) in_memory = g_ptr_array_new();
    while (segments->len)
        g_ptr_array_add(in_memory, g_ptr_array_steal_index(segments, 0));
    find_segments(directory, in_memory, segments);
    uint64_t last_sequence = recover_segments(directory, segments);
    /* A rewrite may have been killed before its result's name was safe, and its inputs are about to
     * be deleted. */
    if (segments->len)
        fsync(directory->fd);

    /* A replacement directory may already use the sequence numbers of the segments in memory. */
    uint64_t used = 0;
    for (guint i = 0; i < segments->len; i++)
        used = MAX(used, segment_label_last(&((struct segment *)segments->pdata[i])->label));
    for (guint i = 0; i < in_memory->len; i++) {
        struct segment *segment = in_memory->pdata[i];
        segment->label.sequence = MAX(segment->label.sequence, used + 1);
        used = segment->label.sequence;
        last_sequence = MAX(last_sequence, segment->label.sequence);
        g_ptr_array_add(segments, segment);
    }
    return last_sequence;
}

uint64_t directory_capacity_bytes(const struct directory *directory)
{
    struct statvfs status;
    return fstatvfs(directory->fd, &status) == 0 ? (uint64_t)status.f_blocks * status.f_frsize : 0;
}
