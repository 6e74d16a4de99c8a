#include "daemon/history/archive.h"

#include <fcntl.h>
#include <inttypes.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/history/directory.h"
#include "daemon/history/retention.h"
#include "daemon/os/log.h"

#define DEFAULT_BYTES_PER_CPU (UINT64_C(256) << 20)
/* When a full disk has room again, each archive_write() moves about this much from memory to the
 * disk, so that queries can run in between. */
#define SAVE_STEP_BYTES (8u << 20)
/* A lost directory is created again only after nobody has changed it for this long. Otherwise a
 * new file would make `rm -rf` fail, and `mv new old` would move `new` into the fresh directory. */
#define QUIET_NS (3 * NS_PER_S / 2)
#define QUIET_WAIT_MAX_NS (30 * NS_PER_S)

/* Rewrites also become due by age, which is checked this often at the least. */
#define PLAN_INTERVAL_NS (60 * NS_PER_S)

enum directory_state {
    DIRECTORY_IN_USE,
    DIRECTORY_LOST,
    DIRECTORY_LOCKED_OUT, /* lost, and an attempt to create it again failed */
};

struct archive {
    struct index index;
    struct directory *directory; /* NULL when history is in memory only */
    enum directory_state directory_state;
    int64_t lost_ns;
    struct segment *current; /* the open segment, last in the index; NULL between segments */
    bool is_current_broken;
    struct history_limits limits;
    uint64_t configured_max_bytes; /* 0 for the default */
    uint32_t cpu_count;
    struct early_deletions early;
    bool has_unsynced_name;
    /* No rewrite is due until a segment ends, a rewrite ends, or this time from boot comes. */
    int64_t next_plan_ns;
    char *disk_error;
    int64_t next_save_ns; /* after an error: when to try the disk again */
};

static void apply_retention(struct archive *archive)
{
    retention_apply(&archive->index, &archive->limits, &archive->early);
    /* Every write ends here, so any later change to the directory was made by someone else. */
    if (archive->directory && archive->directory_state == DIRECTORY_IN_USE)
        directory_take_change(archive->directory);
}

static uint64_t choose_max_bytes(const struct archive *archive)
{
    uint64_t bytes = archive->configured_max_bytes;
    if (!archive->directory)
        return bytes ? MIN(bytes, HISTORY_MEMORY_MAX_BYTES) : HISTORY_MEMORY_MAX_BYTES;
    if (bytes)
        return bytes;
    uint64_t tenth_bytes = directory_capacity_bytes(archive->directory) / 10;
    bytes = DEFAULT_BYTES_PER_CPU * MAX(archive->cpu_count, 1);
    return tenth_bytes ? MIN(bytes, tenth_bytes) : bytes;
}

int64_t history_detail_ns(const struct store_options *options)
{
    return MIN(options->detail_retention_ns ?: INT64_MAX, options->retention_ns);
}

/* True if history is too large mainly for want of thinning, as after an upgrade. The last run's few
 * raw segments are no backlog: they may not be due for minutes, and must count meanwhile. */
static bool has_backlog(const struct archive *archive)
{
    uint64_t raw_bytes = 0;
    for (guint i = 0; i < archive->index.segments->len; i++) {
        const struct segment *segment = archive->index.segments->pdata[i];
        raw_bytes += segment->label.is_indexed ? 0 : segment_footprint_bytes(segment);
    }
    return archive_usage(archive).bytes > archive->limits.max_bytes &&
           raw_bytes > archive->limits.max_bytes / 2;
}

struct archive *archive_open(const struct store_options *options, GError **error)
{
    sd_id128_t boot_id;
    errno = -sd_id128_get_boot(&boot_id);
    if (errno)
        return error_from_errno(error, "cannot read /proc/sys/kernel/random/boot_id");
    struct directory *directory = NULL;
    if (options->directory) {
        directory = directory_open(options->directory, error);
        if (!directory)
            return NULL;
    }

    struct archive *archive = g_new(struct archive, 1);
    *archive = (struct archive){
        .index.segments = g_ptr_array_new_with_free_func((GDestroyNotify)segment_free),
        .index.boot_id = boot_id,
        .index.until_ns = clock_boot_ns(),
        .index.epoch_ns = clock_epoch_ns(),
        .directory = directory,
        .limits = {options->retention_ns, .detail_ns = history_detail_ns(options)},
        .next_plan_ns = INT64_MIN,
        .configured_max_bytes = options->max_bytes,
        .cpu_count = options->cpu_count,
        .next_save_ns = INT64_MIN,
    };
    archive->limits.max_bytes = choose_max_bytes(archive);
    if (directory)
        archive->index.last_sequence = directory_load(directory, archive->index.segments);
    index_update(&archive->index);
    if (options->is_thinned && has_backlog(archive))
        archive->limits.backlog_sequence = archive->index.last_sequence;
    apply_retention(archive);
    return archive;
}

static void set_disk_error(struct archive *archive, const char *message)
{
    g_free(archive->disk_error);
    archive->disk_error = g_strdup(message);
    archive->limits.backlog_sequence = 0;
}

static void report_disk_error(struct archive *archive, const GError *error)
{
    if (!error || archive->disk_error)
        return;
    set_disk_error(archive, error->message);
    log_line(LOG_WARNING, "%s; keeping the newest history in memory until the disk takes it again",
             error->message);
}

/* Writes the segments that are in memory to the disk, oldest first. Returns true if none is left.
 */
static bool save_some(struct archive *archive, uint64_t budget_bytes, GError **error)
{
    uint64_t saved_bytes = 0;
    for (guint i = 0; i < archive->index.segments->len; i++) {
        struct segment *segment = archive->index.segments->pdata[i];
        if (segment->memory_fd < 0)
            continue;
        if (saved_bytes >= budget_bytes || !segment_save(segment, error))
            return false;
        saved_bytes += segment->bytes;
        archive->has_unsynced_name = true;
    }
    return true;
}

/* Removes the ended segments that are on disk from the index. Their files are not deleted, because
 * someone may have renamed the directory in order to keep them. */
static void forget_saved_segments(struct archive *archive)
{
    GPtrArray *segments = archive->index.segments;
    for (guint i = segments->len; i--;) {
        const struct segment *segment = segments->pdata[i];
        if (segment->memory_fd < 0 && segment != archive->current)
            g_ptr_array_remove_index(segments, i);
    }
    archive->early = (struct early_deletions){0};
}

/* Returns true if there is a directory to write to. */
static bool reopen_directory(struct archive *archive)
{
    if (archive->directory_state == DIRECTORY_IN_USE)
        return true;
    g_autoptr(GError) error = NULL;
    if (!directory_reopen(archive->directory, &error)) {
        if (archive->directory_state == DIRECTORY_LOST)
            log_line(LOG_WARNING, "%s", error->message);
        archive->directory_state = DIRECTORY_LOCKED_OUT;
        set_disk_error(archive, error->message);
        return false;
    }
    archive->directory_state = DIRECTORY_IN_USE;
    forget_saved_segments(archive);
    uint64_t last_sequence = directory_load(archive->directory, archive->index.segments);
    archive->index.last_sequence = MAX(archive->index.last_sequence, last_sequence);
    index_update(&archive->index);
    archive->limits.max_bytes = choose_max_bytes(archive);
    return true;
}

static void retry_disk(struct archive *archive)
{
    if (!archive->disk_error || archive->index.until_ns < archive->next_save_ns)
        return;
    archive->next_save_ns = archive->index.until_ns + NS_PER_S / 2;
    if (!reopen_directory(archive))
        return;
    /* The error is cleared only while a segment is open. Otherwise there may have been nothing to
     * write, and success would not show that the disk works. */
    g_autoptr(GError) error = NULL;
    if (!save_some(archive, SAVE_STEP_BYTES, &error) || !archive->current) {
        if (error)
            set_disk_error(archive, error->message);
        return;
    }
    g_clear_pointer(&archive->disk_error, g_free);
    log_line(LOG_NOTICE, "history is reaching the disk again");
}

static void begin_segment(struct archive *archive, const struct segment_label *label)
{
    archive->current = segment_new(archive->directory ? archive->directory->fd : -1, label);
    archive->current->label.sequence = ++archive->index.last_sequence;
    if (archive->directory_state != DIRECTORY_IN_USE)
        segment_detach_file(archive->current);
    g_ptr_array_add(archive->index.segments, archive->current);
    archive->has_unsynced_name = true;
}

static void append_to_segment(struct archive *archive, const struct segment_update *update)
{
    struct segment *segment = archive->current;
    uint64_t sequence = segment->label.sequence;
    segment->label = update->label;
    segment->label.sequence = sequence;
    segment->label.ended = false;
    if (archive->is_current_broken || !update->frames->len)
        return;
    g_autoptr(GError) disk_error = NULL;
    archive->is_current_broken = !segment_append(segment, update->frames, &disk_error);
    report_disk_error(archive, disk_error);
}

static void end_segment(struct archive *archive)
{
    segment_end(g_steal_pointer(&archive->current));
    archive->is_current_broken = false;
    archive->next_plan_ns = INT64_MIN;
}

static void lose_directory(struct archive *archive)
{
    GPtrArray *segments = archive->index.segments;
    if (archive->current && !segment_detach_file(archive->current))
        archive->is_current_broken = true;
    for (guint i = 0; i < segments->len; i++)
        if (((struct segment *)segments->pdata[i])->memory_fd >= 0)
            segment_detach_file(segments->pdata[i]);

    archive->directory_state = DIRECTORY_LOST;
    archive->lost_ns = archive->index.until_ns;
    archive->next_save_ns = archive->lost_ns + QUIET_NS;
    g_autofree char *message =
        g_strdup_printf("%s, or a file in it, was removed or replaced", archive->directory->path);
    set_disk_error(archive, message);
    log_line(LOG_WARNING, "%s; keeping the newest history in memory until it is made again",
             message);
}

void archive_check_directory(struct archive *archive)
{
    struct directory *directory = archive->directory;
    if (!directory)
        return;
    bool has_moved = !directory_is_at_its_path(directory);
    if (archive->directory_state == DIRECTORY_IN_USE &&
        (has_moved || directory_has_lost_heartbeat(directory) ||
         (archive->current && segment_has_lost_file(archive->current))))
        lose_directory(archive);
    if (has_moved && archive->directory_state != DIRECTORY_IN_USE)
        forget_saved_segments(archive);
    if (!directory_take_change(directory))
        return;

    for (guint i = 0; i < archive->index.segments->len; i++) {
        struct segment *segment = archive->index.segments->pdata[i];
        if (segment->label.ended && segment->name && segment->memory_fd < 0)
            segment_measure_file(segment);
    }
    index_update(&archive->index);
    int64_t quiet_ns =
        MIN(archive->index.until_ns + QUIET_NS, archive->lost_ns + QUIET_WAIT_MAX_NS);
    if (archive->directory_state == DIRECTORY_LOST)
        archive->next_save_ns = quiet_ns;
}

void archive_write(struct archive *archive, const struct segment_update *update)
{
    archive->index.until_ns = update->label.until_ns;
    archive_check_directory(archive);
    if (!archive->current)
        begin_segment(archive, &update->label);
    append_to_segment(archive, update);
    if (!archive->is_current_broken)
        retry_disk(archive);
    if (archive->directory && archive->directory_state == DIRECTORY_IN_USE)
        directory_write_heartbeat(archive->directory, archive->current);
    if (update->label.ended)
        end_segment(archive);
    apply_retention(archive);
}

static void add_descriptor(GArray *fds, int fd)
{
    if (fd >= 0)
        g_array_append_val(fds, fd);
}

GArray *archive_open_unsynced(struct archive *archive)
{
    GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < archive->index.segments->len; i++) {
        struct segment *segment = archive->index.segments->pdata[i];
        if (segment->is_unsynced && segment->memory_fd < 0)
            add_descriptor(fds, segment_open_samples(segment));
        segment->is_unsynced = false;
    }
    /* A duplicate of the directory's descriptor would keep its lock. */
    if (fds->len && archive->directory && archive->has_unsynced_name)
        add_descriptor(fds, openat(archive->directory->fd, ".", O_RDONLY | O_CLOEXEC));
    archive->has_unsynced_name &= !fds->len;
    return fds;
}

void archive_sync(GArray *fds)
{
    /* A disk that fails here also fails the next write, which reports it. */
    for (guint i = 0; i < fds->len; i++) {
        fdatasync(g_array_index(fds, int, i));
        close(g_array_index(fds, int, i));
    }
    g_array_set_size(fds, 0);
}

struct rewrite *archive_begin_rewrite(struct archive *archive)
{
    if (!archive->directory || archive->disk_error ||
        archive->index.until_ns < archive->next_plan_ns)
        return NULL;
    archive->next_plan_ns =
        archive->index.until_ns + MIN(PLAN_INTERVAL_NS, archive->limits.detail_ns / 8);
    return rewrite_plan_next(&archive->index, &archive->limits);
}

/* Someone who removes history must not see it come back. */
static bool has_lost_input(const struct rewrite *rewrite)
{
    for (guint i = 0; i < rewrite->inputs->len; i++)
        if (((const struct segment *)rewrite->inputs->pdata[i])->is_missing)
            return true;
    return false;
}

/* Takes the segment with this name out of the index, and returns whether its file exists. */
static bool forget_segment(struct archive *archive, const char *name)
{
    GPtrArray *segments = archive->index.segments;
    for (guint i = 0; i < segments->len; i++) {
        const struct segment *segment = segments->pdata[i];
        if (g_strcmp0(segment->name, name) != 0)
            continue;
        bool exists = !segment->is_missing;
        g_ptr_array_remove_index(segments, i);
        return exists;
    }
    return false;
}

/* The inputs may only have been too much together, so one is given up only when it comes first. */
static void avoid_failure(const struct rewrite *rewrite, int status)
{
    for (guint i = 0; i < rewrite->inputs->len; i++) {
        struct segment *input = rewrite->inputs->pdata[i];
        input->is_taken_alone |= status < 0 || status == REWRITE_UNREADABLE + (int)i;
    }
    struct segment *first = rewrite->inputs->pdata[0];
    if (status != REWRITE_UNREADABLE && (status >= 0 || rewrite->inputs->len > 1))
        return;
    first->is_kept_as_is = true;
    log_line(LOG_WARNING,
             "cannot thin history segment %" PRIu64
             ", which is unreadable or too large; keeping it as it is",
             first->label.sequence);
}

void archive_end_rewrite(struct archive *archive, struct rewrite *rewrite, int status)
{
    archive_check_directory(archive);
    g_autofree char *name = segment_label_format(&rewrite->label);
    struct segment *result = NULL;
    /* The index has the result already if a removed file was made again, or if the directory was
     * loaded meanwhile. With two entries, one would replace the other and delete their file. */
    bool is_written = forget_segment(archive, name) || !status;
    if (is_written && archive->directory_state == DIRECTORY_IN_USE && !has_lost_input(rewrite))
        result = segment_find(archive->directory->fd, name);
    if (result) {
        g_ptr_array_add(archive->index.segments, result);
    } else {
        unlinkat(archive->directory->fd, name, 0);
        unlinkat(archive->directory->fd, UNFINISHED_NAME, 0);
    }
    avoid_failure(rewrite, status);
    if (status > 0 && status < REWRITE_UNREADABLE && status != EINTR)
        archive->limits.backlog_sequence = 0;
    rewrite_free(rewrite);
    index_update(&archive->index);
    apply_retention(archive);
    archive->next_plan_ns = INT64_MIN;
}

const struct segment *archive_broken_segment(const struct archive *archive)
{
    return archive->is_current_broken ? archive->current : NULL;
}

void archive_free(struct archive *archive)
{
    archive_check_directory(archive);
    if (archive->directory && !(reopen_directory(archive) && save_some(archive, UINT64_MAX, NULL)))
        log_line(LOG_ERR, "the newest history is lost, because the disk still refuses it");
    g_autoptr(GArray) unsynced = archive_open_unsynced(archive);
    archive_sync(unsynced);
    g_ptr_array_unref(archive->index.segments);
    directory_free(archive->directory);
    g_free(archive->disk_error);
    g_free(archive);
}

struct store_usage archive_usage(const struct archive *archive)
{
    int64_t now_ns = index_now_ns(&archive->index);
    struct store_usage usage = {
        .since_ns = now_ns,
        .detail_since_ns = now_ns,
        .max_bytes = archive->limits.max_bytes,
        .is_locked_out = archive->directory_state == DIRECTORY_LOCKED_OUT,
        .error = archive->disk_error,
    };
    for (guint i = 0; i < archive->index.segments->len; i++) {
        const struct segment *segment = archive->index.segments->pdata[i];
        int64_t since_ns = segment->is_missing || segment->is_replaced
                               ? now_ns
                               : index_recorded(&archive->index, segment).since_ns;
        usage.since_ns = MIN(usage.since_ns, since_ns);
        usage.bytes += segment_footprint_bytes(segment);
        usage.memory_bytes += segment->memory_fd >= 0 ? segment->bytes : 0;
        if (!segment->label.level) {
            usage.detail_since_ns = MIN(usage.detail_since_ns, since_ns);
            usage.detail_bytes += segment_footprint_bytes(segment);
        }
    }
    /* A time of 0 means that nothing was deleted, and a limit can reach back further than that. */
    usage.cut_short =
        archive->early.detail_until_ns > MAX(now_ns - archive->limits.detail_ns, 0) ||
        archive->early.history_until_ns > MAX(now_ns - archive->limits.retention_ns, 0);
    return usage;
}

struct index *archive_index(struct archive *archive)
{
    return &archive->index;
}
