#include "daemon/history/rewrite.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/error.h"
#include "daemon/history/directory.h"
#include "daemon/history/part-writer.h"
#include "daemon/history/segment-reader.h"
#include "daemon/thinning/thinning.h"

/* This bounds the memory of a rewrite. The daemon ends a segment well before it has as many. */
#define MAX_ROWS 2000000
/* Unix times from about 1960 to 2097. Thinning can round and subtract these without overflow. */
#define EARLIEST_NS (-(INT64_C(1) << 58))
#define LATEST_NS (INT64_C(7) << 59)
/* Thinning adds up CPU time and the counts of regions. This is 127 years of the former. */
#define SUM_MAX (UINT64_C(7) << 59)

void rewrite_free(struct rewrite *rewrite)
{
    g_ptr_array_unref(rewrite->inputs);
    g_strfreev(rewrite->names);
    g_free(rewrite);
}

/* Appends the input to `batch`. Returns false if it is too large, or if another attempt or a later
 * release may be able to read more of it. Damage in a thinned level is not passed on either,
 * because a finer level may still have what it cost. */
static bool read_input(struct segment_reader *reader, struct segment *segment,
                       struct dictionary *dictionary, struct batch *batch)
{
    g_autoptr(GArray) parts = segment_reader_list_parts(reader, segment);
    struct segment_read read = {segment, segment->label.epoch_ns, parts};
    segment_reader_start(reader, &read, dictionary);
    g_autoptr(GError) error = NULL;
    while (segment_reader_read(reader, batch, &error))
        if (batch->samples->len + batch->events->len > MAX_ROWS)
            return false;
    return !error || (!segment->label.level && error->code < 0 && error->code != ERROR_TOO_NEW);
}

static bool is_possible(int64_t time_ns, int64_t duration_ns, uint64_t amount, uint64_t *sum)
{
    if (time_ns < EARLIEST_NS || duration_ns > LATEST_NS - time_ns || amount > SUM_MAX - *sum)
        return false;
    *sum += amount;
    return true;
}

/* Removes the rows that profd cannot have recorded. Returns true if there were any. */
static bool remove_impossible(struct batch *batch)
{
    guint count = batch->samples->len + batch->events->len;
    uint64_t cpu_ns = 0;
    guint kept = 0;
    for (guint i = 0; i < batch->samples->len; i++) {
        struct sample sample = g_array_index(batch->samples, struct sample, i);
        if (is_possible(sample.time_ns, sample_extent_ns(&sample),
                        sample.flags & SAMPLE_OFF_CPU ? 0 : sample.weight_ns, &cpu_ns))
            g_array_index(batch->samples, struct sample, kept++) = sample;
    }
    g_array_set_size(batch->samples, kept);

    uint64_t regions = 0;
    kept = 0;
    for (guint i = 0; i < batch->events->len; i++) {
        struct event event = g_array_index(batch->events, struct event, i);
        if (is_possible(event.time_ns, event.duration_ns,
                        event.kind == EVENT_REGION ? event.value : 0, &regions))
            g_array_index(batch->events, struct event, kept++) = event;
    }
    g_array_set_size(batch->events, kept);
    return batch->samples->len + batch->events->len < count;
}

static void remove_totals(GArray *events)
{
    guint kept = 0;
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).kind != EVENT_TOTAL)
            g_array_index(events, struct event, kept++) = g_array_index(events, struct event, i);
    g_array_set_size(events, kept);
}

/* Returns 0 or an errno. */
static int save(int directory_fd, const char *name, const GByteArray *bytes)
{
    scoped_fd int fd =
        openat(directory_fd, UNFINISHED_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_saved = fd >= 0 && segment_write_at(fd, bytes->data, bytes->len, 0) && fsync(fd) == 0 &&
                    renameat(directory_fd, UNFINISHED_NAME, directory_fd, name) == 0 &&
                    fsync(directory_fd) == 0;
    return is_saved ? 0 : CLAMP(errno, 1, REWRITE_UNREADABLE - 1);
}

int rewrite_run(const char *directory, char *const *names)
{
    struct segment_label label;
    if (g_strv_length((char **)names) % 2 == 0 || !names[1] || !segment_label_parse(*names, &label))
        return EINVAL;
    scoped_fd int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory_fd < 0)
        return errno;

    scoped(dictionary) dictionary = dictionary_new();
    scoped(batch) batch = batch_new();
    scoped(segment_reader) reader = segment_reader_new();
    struct stretch range = {label.since_ns + label.epoch_ns, label.until_ns + label.epoch_ns};
    int64_t covered_ns = range.since_ns;
    bool has_expired = false;
    for (int i = 0; names[2 * i + 1]; i++) {
        struct segment input = {
            .name = names[2 * i + 2], .directory_fd = directory_fd, .file_fd = -1, .memory_fd = -1};
        if (!segment_label_parse(names[2 * i + 1], &input.label))
            return EINVAL;
        int64_t since_ns = input.label.since_ns + input.label.epoch_ns;
        has_expired |= since_ns < range.since_ns;
        index_add_gap(batch->events, GAP_NOT_RUNNING, (struct stretch){covered_ns, since_ns});
        covered_ns = MAX(covered_ns, input.label.until_ns + input.label.epoch_ns);
        if (!read_input(reader, &input, dictionary, batch))
            return REWRITE_UNREADABLE + i;
    }

    remove_totals(batch->events);
    if (remove_impossible(batch))
        index_add_gap(batch->events, GAP_DAMAGED, range);
    if (has_expired)
        thinning_forget_before(batch, dictionary, range.since_ns);
    thinning_apply(batch, dictionary, label.level, range.since_ns, range.until_ns);
    g_autoptr(GByteArray) bytes =
        part_writer_encode(&label, segment_reader_machine(reader), dictionary, batch);
    return save(directory_fd, *names, bytes);
}
