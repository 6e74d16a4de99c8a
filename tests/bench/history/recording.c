#include "tests/bench/history/recording.h"

#include "common/compare.h"
#include "common/error.h"
#include "daemon/history/part-writer.h"
#include "daemon/thinning/level.h"
#include "daemon/thinning/thinning.h"
#include "tests/bench/history/brief.h"
#include "tests/bench/history/services.h"

/* A drawn segment has about this many samples, which makes it as large as joins would. */
#define DRAWN_SEGMENT_SAMPLES 48000

static uint64_t sequence_at(const struct invented_machine *machine, int64_t time_ns)
{
    return 1 + (time_ns - machine->since_ns) / MINUTE_NS;
}

static void set_clock(struct recording *recording, int64_t now_ns)
{
    archive_index(recording->archive)->epoch_ns = recording->machine->epoch_ns;
    archive_index(recording->archive)->until_ns = now_ns;
}

bool recording_rewrite(struct recording *recording, int64_t now_ns, GError **error)
{
    set_clock(recording, now_ns);
    for (struct rewrite *rewrite; (rewrite = archive_begin_rewrite(recording->archive));) {
        int64_t start_ns = clock_thread_cpu_ns();
        int status = rewrite_run(recording->directory, rewrite->names);
        recording->rewrite_cpu_ns += clock_thread_cpu_ns() - start_ns;
        archive_end_rewrite(recording->archive, rewrite, status);
        if (status)
            return error_set(error, ERROR_FAILED, "a rewrite in %s failed: %s",
                             recording->directory,
                             status < REWRITE_UNREADABLE ? g_strerror(status) : "unreadable input");
    }
    return true;
}

static void run_machine(struct scene *scene, struct stretch time, int64_t limit_ns)
{
    services_run(scene, time, scene->cpu_count - brief_run(scene, time, limit_ns));
}

static void add_to_tallies(const struct recording *recording, const struct scene *scene,
                           const GArray *samples)
{
    for (guint i = 0; i < recording->tallies->len; i++)
        tally_add(recording->tallies->pdata[i], scene->dictionary, samples);
}

/* Samples and events both start with their time. */
static int compare_times(const void *left, const void *right)
{
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* Moves the rows from before `until_ns` to `due`, in order of time. */
static void take_due(GArray *rows, int64_t until_ns, GArray *due)
{
    size_t row_bytes = g_array_get_element_size(rows);
    g_array_sort(rows, compare_times);
    guint count = 0;
    while (count < rows->len && compare_times(rows->data + count * row_bytes, &until_ns) < 0)
        count++;
    g_array_append_vals(due, rows->data, count);
    g_array_remove_range(rows, 0, count);
}

static void write_update(struct recording *recording, struct segment_update *update)
{
    update->label.epoch_ns = recording->machine->epoch_ns;
    archive_write(recording->archive, update);
    segment_update_free(update);
}

static void write_raw_segment(struct recording *recording, struct stretch time)
{
    const struct invented_machine *machine = recording->machine;
    scoped(scene) scene = scene_new(machine->facts.cpu_count, 1, time.since_ns);
    scoped(batch) due = batch_new();
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct sample));
    struct segment_writer *writer = segment_writer_new(&machine->facts, time.since_ns);
    archive_index(recording->archive)->last_sequence = sequence_at(machine, time.since_ns) - 1;
    for (int64_t now_ns = time.since_ns + NS_PER_S; now_ns <= time.until_ns; now_ns += NS_PER_S) {
        run_machine(scene, (struct stretch){now_ns - NS_PER_S, now_ns}, time.until_ns);
        if (now_ns == time.until_ns)
            services_wait(scene, time);
        take_due(scene->batch->samples, now_ns, due->samples);
        take_due(scene->batch->events, now_ns, due->events);
        write_update(recording, segment_writer_append(writer, scene->dictionary, due, now_ns));
        g_array_append_vals(all, due->samples->data, due->samples->len);
        batch_clear(due);
    }
    write_update(recording, segment_writer_end(writer, scene->dictionary));
    segment_writer_free(writer);
    add_to_tallies(recording, scene, all);
}

bool recording_add_detail(struct recording *recording, struct stretch time, GError **error)
{
    for (int64_t since_ns = time.since_ns; since_ns < time.until_ns; since_ns += MINUTE_NS) {
        if (!recording_rewrite(recording, since_ns, error))
            return false;
        write_raw_segment(recording,
                          (struct stretch){since_ns, MIN(since_ns + MINUTE_NS, time.until_ns)});
        const char *failure = archive_usage(recording->archive).error;
        if (failure)
            return error_set(error, ERROR_FAILED, "%s", failure);
    }
    return true;
}

static void draw_scene(struct scene *scene, struct stretch time, int64_t cell_ns)
{
    for (int64_t at_ns = cell_start_ns(time.since_ns, cell_ns); at_ns < time.until_ns;
         at_ns += cell_ns) {
        struct stretch cell = stretch_overlap(time, (struct stretch){at_ns, at_ns + cell_ns});
        run_machine(scene, cell, time.until_ns);
    }
    /* The daemon sums ordinary waits for a minute at a time. */
    int64_t sum_ns = MAX(cell_ns, MINUTE_NS);
    for (int64_t at_ns = cell_start_ns(time.since_ns, sum_ns); at_ns < time.until_ns;
         at_ns += sum_ns)
        services_wait(scene, stretch_overlap(time, (struct stretch){at_ns, at_ns + sum_ns}));
}

static bool write_drawn_segment(struct recording *recording, struct stretch time, unsigned level,
                                GError **error)
{
    const struct invented_machine *machine = recording->machine;
    scoped(scene) scene = scene_new(machine->facts.cpu_count, levels[level].ratio, time.since_ns);
    draw_scene(scene, time, levels[level].cell_ns);
    add_to_tallies(recording, scene, scene->batch->samples);

    struct segment_label label = {
        .sequence = sequence_at(machine, time.since_ns),
        .later_count = (time.until_ns - time.since_ns) / MINUTE_NS - 1,
        .is_indexed = true,
        .level = level,
        .boot_id = machine->facts.boot_id,
        .since_ns = time.since_ns,
        .earliest_ns = time.since_ns,
        .ended = true,
    };
    segment_label_extend(&label, scene->batch, time.until_ns);
    thinning_apply(scene->batch, scene->dictionary, level, time.since_ns, time.until_ns);
    struct machine header = {(char *)g_get_host_name(), machine->facts.cpu_count, FREQUENCY_HZ};
    g_autoptr(GByteArray) bytes =
        part_writer_encode(&label, &header, scene->dictionary, scene->batch);

    /* The epoch in a name overrides the one in the file. */
    label.epoch_ns = machine->epoch_ns;
    g_autofree char *name = segment_label_format(&label);
    g_autofree char *path = g_build_filename(recording->directory, name, NULL);
    if (!g_file_set_contents_full(path, (const char *)bytes->data, bytes->len,
                                  G_FILE_SET_CONTENTS_NONE, 0600, error))
        return false;
    struct index *index = archive_index(recording->archive);
    g_ptr_array_add(index->segments, segment_find(recording->directory_fd, name));
    index_update(index);
    return true;
}

bool recording_add_drawn(struct recording *recording, struct stretch time, unsigned level,
                         GError **error)
{
    int64_t minutes = (int64_t)DRAWN_SEGMENT_SAMPLES * levels[level].ratio /
                      (60 * FREQUENCY_HZ * MAX(recording->machine->facts.cpu_count, 64));
    int64_t length_ns = MAX(minutes, 1) * MINUTE_NS;
    for (int64_t since_ns = time.since_ns; since_ns < time.until_ns; since_ns += length_ns) {
        struct stretch piece = {since_ns, MIN(since_ns + length_ns, time.until_ns)};
        if (!write_drawn_segment(recording, piece, level, error) ||
            !recording_rewrite(recording, piece.until_ns, error))
            return false;
    }
    return true;
}
