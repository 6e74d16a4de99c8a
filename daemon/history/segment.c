#include "daemon/history/segment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/scoped.h"
#include "daemon/thinning/level.h"

#define BLOCK_BYTES 4096
#define COPY_BYTES (256u << 10)
/* Within these limits, no sum or difference of a label's times overflows. */
#define EPOCH_MAX_NS (INT64_C(1) << 62)
#define LABEL_TIME_MAX_NS (INT64_C(1) << 60)

char *segment_label_format(const struct segment_label *label)
{
    g_autofree char *state = label->is_indexed ? g_strdup_printf("level%u-%" PRIu64, label->level,
                                                                 segment_label_last(label))
                                               : g_strdup(label->ended ? "ended" : "open");
    return g_strdup_printf(
        "%010" PRIu64 "_%s_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "_%s.profd",
        label->sequence, SD_ID128_TO_STRING(label->boot_id), label->epoch_ns, label->since_ns,
        label->until_ns, label->earliest_ns, label->latest_ns, state);
}

static bool parse_time(const char *text, int64_t max_ns, int64_t *time_ns)
{
    return g_ascii_string_to_signed(text, 10, -max_ns, max_ns, time_ns, NULL);
}

/* Reads the last field of a name. */
static bool parse_state(char *text, struct segment_label *label)
{
    label->ended = strcmp(text, "open.profd") != 0;
    if (!label->ended || strcmp(text, "ended.profd") == 0)
        return true;
    char *dash = strchr(text, '-');
    if (!dash || !g_str_has_prefix(text, "level") || !g_str_has_suffix(dash, ".profd"))
        return false;
    *strrchr(dash, '.') = '\0';
    *dash = '\0';
    uint64_t level;
    uint64_t last;
    if (!g_ascii_string_to_unsigned(text + strlen("level"), 10, 0, LEVEL_COUNT - 1, &level, NULL) ||
        !g_ascii_string_to_unsigned(dash + 1, 10, label->sequence, INT64_MAX, &last, NULL))
        return false;
    label->is_indexed = true;
    label->level = level;
    label->later_count = last - label->sequence;
    return true;
}

bool segment_label_parse(const char *name, struct segment_label *label)
{
    g_auto(GStrv) fields = g_strsplit(name, "_", -1);
    if (g_strv_length(fields) != 8)
        return false;
    *label = (struct segment_label){0};
    return g_ascii_string_to_unsigned(fields[0], 10, 1, INT64_MAX, &label->sequence, NULL) &&
           parse_state(fields[7], label) && sd_id128_from_string(fields[1], &label->boot_id) >= 0 &&
           parse_time(fields[2], EPOCH_MAX_NS, &label->epoch_ns) &&
           parse_time(fields[3], LABEL_TIME_MAX_NS, &label->since_ns) &&
           parse_time(fields[4], LABEL_TIME_MAX_NS, &label->until_ns) &&
           parse_time(fields[5], LABEL_TIME_MAX_NS, &label->earliest_ns) &&
           parse_time(fields[6], LABEL_TIME_MAX_NS, &label->latest_ns) &&
           label->since_ns <= label->until_ns;
}

static void extend_span(struct segment_label *label, int64_t time_ns, int64_t duration_ns)
{
    label->earliest_ns = MIN(label->earliest_ns, time_ns);
    label->latest_ns = MAX(label->latest_ns, time_ns + MAX(duration_ns, 1));
}

void segment_label_extend(struct segment_label *label, const struct batch *batch, int64_t until_ns)
{
    label->until_ns = MAX(label->until_ns, until_ns);
    label->latest_ns = MAX(label->latest_ns, until_ns);
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        extend_span(label, sample->time_ns, sample_extent_ns(sample));
    }
    /* Lifecycle events do not extend the span. Every segment repeats the starts of its processes,
     * so every span would reach back to the oldest process's start. */
    for (guint i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind != EVENT_UNKNOWN && !event_is_lifecycle(event))
            extend_span(label, event->time_ns, event->duration_ns);
    }
    /* Keep the times within what segment_label_parse() accepts at the next start. */
    label->until_ns = MIN(label->until_ns, LABEL_TIME_MAX_NS);
    label->latest_ns = MIN(label->latest_ns, LABEL_TIME_MAX_NS);
    label->earliest_ns = MAX(label->earliest_ns, -LABEL_TIME_MAX_NS);
}

struct segment_update *segment_update_new(const struct segment_label *label)
{
    struct segment_update *update = g_new(struct segment_update, 1);
    *update = (struct segment_update){.label = *label, .frames = g_byte_array_new()};
    return update;
}

void segment_update_free(struct segment_update *update)
{
    if (!update)
        return;
    g_clear_pointer(&update->frames, g_byte_array_unref);
    g_free(update);
}

struct segment *segment_new(int directory_fd, const struct segment_label *label)
{
    struct segment *segment = g_new(struct segment, 1);
    *segment = (struct segment){
        .label = *label,
        .directory_fd = directory_fd,
        .file_fd = -1,
        .memory_fd = -1,
    };
    return segment;
}

void segment_measure_file(struct segment *segment)
{
    struct stat status;
    segment->is_missing =
        fstatat(segment->directory_fd, segment->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode);
    segment->saved_bytes = segment->bytes = segment->is_missing ? 0 : status.st_size;
}

struct segment *segment_find(int directory_fd, const char *name)
{
    struct segment_label label;
    if (!segment_label_parse(name, &label))
        return NULL;
    struct segment *segment = segment_new(directory_fd, &label);
    segment->name = g_strdup(name);
    segment_measure_file(segment);
    if (segment->is_missing)
        g_clear_pointer(&segment, segment_free);
    return segment;
}

void segment_free(struct segment *segment)
{
    fd_close(&segment->file_fd);
    fd_close(&segment->memory_fd);
    g_clear_pointer(&segment->name, g_free);
    segment->is_deleted = true;
    if (!segment->reader_count)
        g_free(segment);
}

struct segment *segment_hold(struct segment *segment)
{
    segment->reader_count++;
    return segment;
}

void segment_release(struct segment *segment)
{
    if (!--segment->reader_count && segment->is_deleted)
        g_free(segment);
}

static int open_file(const struct segment *segment, const char *name, int flags)
{
    return openat(segment->directory_fd, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

static void truncate_keeping_errno(int fd, uint64_t bytes)
{
    int cause = errno;
    /* If this fails too, readers treat the leftover bytes as a partly written frame. */
    G_GNUC_UNUSED int result = ftruncate(fd, (off_t)bytes);
    errno = cause;
}

bool segment_write_at(int fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(fd, bytes + done, size - done, (off_t)(offset + done)));
        if (written <= 0) {
            truncate_keeping_errno(fd, offset);
            return false;
        }
        done += written;
    }
    return true;
}

/* On failure the target ends at `start`. */
static bool copy_range(int source_fd, int target_fd, uint64_t start, uint64_t end)
{
    g_autofree uint8_t *buffer = g_malloc(COPY_BYTES);
    for (uint64_t at = start; at < end;) {
        ssize_t size = pread(source_fd, buffer, MIN(end - at, COPY_BYTES), (off_t)at);
        if (size <= 0 || !segment_write_at(target_fd, buffer, size, at)) {
            truncate_keeping_errno(target_fd, start);
            return false;
        }
        at += size;
    }
    return true;
}

static bool open_for_writing(struct segment *segment)
{
    if (segment->file_fd >= 0)
        return true;
    g_autofree char *name =
        segment->name ? g_strdup(segment->name) : segment_label_format(&segment->label);
    segment->file_fd = open_file(segment, name, O_RDWR | O_CREAT);
    if (segment->file_fd >= 0 && !segment->name)
        segment->name = g_steal_pointer(&name);
    return segment->file_fd >= 0;
}

static bool move_to_memory(struct segment *segment)
{
    scoped_fd int fd = memfd_create("profd-segment", MFD_CLOEXEC);
    if (fd < 0 || !copy_range(segment->file_fd, fd, 0, segment->bytes))
        return false;
    segment->memory_fd = g_steal_fd(&fd);
    return true;
}

bool segment_append(struct segment *segment, const GByteArray *frames, GError **disk_error)
{
    if (segment->memory_fd < 0 && segment->directory_fd >= 0) {
        if (open_for_writing(segment) &&
            segment_write_at(segment->file_fd, frames->data, frames->len, segment->bytes)) {
            segment->saved_bytes = segment->bytes += frames->len;
            segment->is_unsynced = true;
            return true;
        }
        error_from_errno(disk_error, "cannot write history");
    }
    if ((segment->memory_fd < 0 && !move_to_memory(segment)) ||
        !segment_write_at(segment->memory_fd, frames->data, frames->len, segment->bytes))
        return false;
    segment->bytes += frames->len;
    return true;
}

bool segment_save(struct segment *segment, GError **error)
{
    bool saved = open_for_writing(segment) && copy_range(segment->memory_fd, segment->file_fd,
                                                         segment->saved_bytes, segment->bytes);
    if (saved) {
        segment->saved_bytes = segment->bytes;
        segment->is_unsynced = true;
        fd_close(&segment->memory_fd);
    }
    if (segment->label.ended)
        fd_close(&segment->file_fd);
    return saved || error_from_errno(error, "cannot write history");
}

bool segment_has_lost_file(const struct segment *segment)
{
    struct stat own;
    struct stat named;
    if (segment->file_fd < 0 || fstat(segment->file_fd, &own) < 0)
        return false;
    if (fstatat(segment->directory_fd, segment->name, &named, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    return named.st_ino != own.st_ino || (uint64_t)own.st_size < segment->saved_bytes;
}

bool segment_detach_file(struct segment *segment)
{
    if (segment->memory_fd < 0 && !move_to_memory(segment))
        return false;
    fd_close(&segment->file_fd);
    g_clear_pointer(&segment->name, g_free);
    segment->saved_bytes = 0;
    return true;
}

bool segment_truncate(struct segment *segment, uint64_t bytes)
{
    if (!open_for_writing(segment) || ftruncate(segment->file_fd, (off_t)bytes) < 0)
        return false;
    segment->bytes = segment->saved_bytes = bytes;
    return true;
}

void segment_end(struct segment *segment)
{
    segment->label.ended = true;
    fd_close(&segment->file_fd);
    if (!segment->name)
        return;
    /* If the rename fails, the next start recovers the file as if after a crash, and nothing is
     * lost. */
    g_autofree char *name = segment_label_format(&segment->label);
    if (renameat(segment->directory_fd, segment->name, segment->directory_fd, name) == 0) {
        g_free(segment->name);
        segment->name = g_steal_pointer(&name);
    }
}

void segment_delete_file(const struct segment *segment)
{
    if (segment->name)
        unlinkat(segment->directory_fd, segment->name, 0);
}

uint64_t segment_footprint_bytes(const struct segment *segment)
{
    return (segment->bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

int segment_open_samples(const struct segment *segment)
{
    if (segment->memory_fd >= 0)
        return fcntl(segment->memory_fd, F_DUPFD_CLOEXEC, 0);
    errno = ENOENT;
    return segment->name ? open_file(segment, segment->name, O_RDONLY) : -1;
}
