#include "daemon/history/store.h"

#include "common/clock.h"
#include "common/error.h"
#include "daemon/history/directory.h"
#include "daemon/history/index.h"
#include "daemon/history/segment-writer.h"
#include "daemon/os/log.h"

#define DEFAULT_BYTES_PER_CPU (UINT64_C(256) << 20)
/* What is kept of history that no disk holds. Each such segment takes a descriptor. */
#define MEMORY_MAX_BYTES (UINT64_C(64) << 20)
#define MEMORY_MAX_SEGMENTS 128
/* History is deleted a segment at a time, so none may be a large part of a limit. */
#define SEGMENTS_PER_LIMIT 8
/* Bounds the pause when a full disk has room again. */
#define SAVE_STEP_BYTES (8u << 20)
/* A lost directory is made again once it has been left alone for a whole flush: `rm -rf` would fail
 * on a new file, and `mv new old` would move the new directory into ours. */
#define QUIET_NS (3 * NS_PER_S / 2)
#define QUIET_WAIT_MAX_NS (30 * NS_PER_S)

enum directory_state {
    DIRECTORY_IN_USE,
    DIRECTORY_LOST,
    DIRECTORY_LOCKED_OUT, /* lost, and it could not be made again */
};

struct store {
    struct index index;
    struct directory *directory; /* NULL when history is in memory only */
    enum directory_state directory_state;
    int64_t lost_ns;
    struct segment *current; /* the last of the index; NULL between segments */
    struct segment_writer *writer;
    int64_t retention_ns;
    uint64_t configured_max_bytes; /* or 0 */
    uint64_t max_bytes;
    uint32_t cpu_count;
    uint32_t frequency_hz;
    bool has_begun;
    bool cut_short;
    char *disk_error;
    int64_t next_save_ns;
};

struct footprint {
    uint64_t bytes;
    uint64_t memory_bytes;
    size_t memory_segments;
};

static struct footprint measure(const struct store *store)
{
    struct footprint footprint = {0};
    for (guint i = 0; i < store->index.segments->len; i++) {
        const struct segment *segment = store->index.segments->pdata[i];
        footprint.bytes += segment_footprint_bytes(segment);
        if (segment->memory_fd >= 0) {
            footprint.memory_bytes += segment->bytes;
            footprint.memory_segments++;
        }
    }
    return footprint;
}

static void apply_retention(struct store *store)
{
    GPtrArray *segments = store->index.segments;
    struct footprint left = measure(store);
    int64_t epoch_ns = clock_epoch_ns();
    int64_t oldest_ns = store->index.until_ns + epoch_ns - store->retention_ns;
    for (guint i = 0; i < segments->len && segments->pdata[i] != store->current;) {
        struct segment *segment = segments->pdata[i];
        bool in_memory = segment->memory_fd >= 0;
        bool too_old =
            segment->label.until_ns + index_shift_ns(&store->index, segment, epoch_ns) <= oldest_ns;
        bool too_large = left.bytes > store->max_bytes ||
                         (in_memory && (left.memory_bytes > MEMORY_MAX_BYTES ||
                                        left.memory_segments > MEMORY_MAX_SEGMENTS));
        if (!too_old && !too_large) {
            i++;
            continue;
        }
        if (!i)
            store->cut_short = !too_old;
        left.bytes -= segment_footprint_bytes(segment);
        left.memory_bytes -= in_memory ? segment->bytes : 0;
        left.memory_segments -= in_memory;
        segment_delete_files(segment);
        g_ptr_array_remove_index(segments, i);
    }
    /* Every write ends here, so the next change that is seen is someone else's. */
    if (store->directory && store->directory_state == DIRECTORY_IN_USE)
        directory_take_change(store->directory);
}

static uint64_t choose_max_bytes(const struct store *store)
{
    uint64_t bytes = store->configured_max_bytes;
    if (!store->directory)
        return bytes ? MIN(bytes, MEMORY_MAX_BYTES) : MEMORY_MAX_BYTES;
    if (bytes)
        return bytes;
    uint64_t tenth_bytes = directory_capacity_bytes(store->directory) / 10;
    bytes = DEFAULT_BYTES_PER_CPU * MAX(store->cpu_count, 1);
    return tenth_bytes ? MIN(bytes, tenth_bytes) : bytes;
}

struct store *store_open(const struct store_options *options, GError **error)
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

    struct store *store = g_new(struct store, 1);
    *store = (struct store){
        .index.segments = g_ptr_array_new_with_free_func((GDestroyNotify)segment_free),
        .index.boot_id = boot_id,
        .index.until_ns = clock_boot_ns(),
        .directory = directory,
        .retention_ns = options->retention_ns,
        .configured_max_bytes = options->max_bytes,
        .cpu_count = options->cpu_count,
        .frequency_hz = options->frequency_hz,
        .next_save_ns = INT64_MIN,
    };
    store->max_bytes = choose_max_bytes(store);
    if (directory)
        store->index.last_sequence = directory_load(directory, store->index.segments);
    apply_retention(store);
    return store;
}

static void set_disk_error(struct store *store, const char *message)
{
    g_free(store->disk_error);
    store->disk_error = g_strdup(message);
}

static void note_disk_error(struct store *store, const GError *error)
{
    if (!error || store->disk_error)
        return;
    set_disk_error(store, error->message);
    log_line(LOG_WARNING, "%s; keeping the newest history in memory until the disk takes it again",
             error->message);
}

/* Writes out segments that wait in memory, oldest first. True when none is left. */
static bool save_some(struct store *store, uint64_t budget_bytes, GError **error)
{
    uint64_t saved_bytes = 0;
    for (guint i = 0; i < store->index.segments->len; i++) {
        struct segment *segment = store->index.segments->pdata[i];
        if (segment->memory_fd < 0)
            continue;
        if (saved_bytes >= budget_bytes || !segment_save(segment, error))
            return false;
        saved_bytes += segment->bytes;
    }
    return true;
}

/* Leaves the files alone: a directory that was renamed is now someone's archive. */
static void forget_saved_segments(struct store *store)
{
    GPtrArray *segments = store->index.segments;
    for (guint i = segments->len; i--;) {
        const struct segment *segment = segments->pdata[i];
        if (segment->memory_fd < 0 && segment != store->current)
            g_ptr_array_remove_index(segments, i);
    }
    store->cut_short = false;
}

/* True when there is a directory to write to. */
static bool reopen_directory(struct store *store)
{
    if (store->directory_state == DIRECTORY_IN_USE)
        return true;
    g_autoptr(GError) error = NULL;
    if (!directory_reopen(store->directory, &error)) {
        if (store->directory_state == DIRECTORY_LOST)
            log_line(LOG_WARNING, "%s", error->message);
        store->directory_state = DIRECTORY_LOCKED_OUT;
        set_disk_error(store, error->message);
        return false;
    }
    store->directory_state = DIRECTORY_IN_USE;
    forget_saved_segments(store);
    uint64_t last_sequence = directory_load(store->directory, store->index.segments);
    store->index.last_sequence = MAX(store->index.last_sequence, last_sequence);
    store->max_bytes = choose_max_bytes(store);
    return true;
}

static void retry_disk(struct store *store)
{
    if (!store->disk_error || store->index.until_ns < store->next_save_ns)
        return;
    store->next_save_ns = store->index.until_ns + NS_PER_S / 2;
    if (!reopen_directory(store))
        return;
    /* Only a segment that is on the disk shows that the disk works. */
    g_autoptr(GError) error = NULL;
    if (!save_some(store, SAVE_STEP_BYTES, &error) || !store->current) {
        if (error)
            set_disk_error(store, error->message);
        return;
    }
    g_clear_pointer(&store->disk_error, g_free);
    log_line(LOG_NOTICE, "history is reaching the disk again");
}

/* A run is taken to begin when the store was opened, unless its first batch says otherwise. */
static int64_t find_start_ns(const struct store *store, const struct batch *batch, int64_t until_ns)
{
    int64_t start_ns = store->index.until_ns;
    if (store->has_begun)
        return start_ns;
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        if (!(sample->flags & SAMPLE_OFF_CPU))
            start_ns = MIN(start_ns, sample->time_ns);
    }
    return MIN(start_ns, until_ns);
}

static void begin_segment(struct store *store, int64_t since_ns)
{
    struct segment_label label = {
        .sequence = ++store->index.last_sequence,
        .boot_id = store->index.boot_id,
        .epoch_ns = clock_epoch_ns(),
        .since_ns = since_ns,
        .until_ns = since_ns,
        .earliest_ns = since_ns,
        .latest_ns = since_ns,
    };
    store->current = segment_new(store->directory ? store->directory->fd : -1, &label);
    store->writer = segment_writer_new(store->current, store->cpu_count, store->frequency_hz);
    if (store->directory_state != DIRECTORY_IN_USE)
        segment_detach_file(store->current);
    store->has_begun = true;
    g_ptr_array_add(store->index.segments, store->current);
}

static void end_segment(struct store *store, const struct dictionary *dictionary)
{
    g_autoptr(GError) disk_error = NULL;
    segment_writer_end(store->writer, dictionary, &disk_error);
    note_disk_error(store, disk_error);
    g_clear_pointer(&store->writer, segment_writer_free);
    store->current = NULL;
}

static void lose_directory(struct store *store)
{
    GPtrArray *segments = store->index.segments;
    if (store->current && !segment_detach_file(store->current))
        end_segment(store, NULL);
    for (guint i = 0; i < segments->len; i++)
        if (((struct segment *)segments->pdata[i])->memory_fd >= 0)
            segment_detach_file(segments->pdata[i]);

    store->directory_state = DIRECTORY_LOST;
    store->lost_ns = store->index.until_ns;
    store->next_save_ns = store->lost_ns + QUIET_NS;
    g_autofree char *message =
        g_strdup_printf("%s, or a file in it, was removed or replaced", store->directory->path);
    set_disk_error(store, message);
    log_line(LOG_WARNING, "%s; keeping the newest history in memory until it is made again",
             message);
}

void store_check_directory(struct store *store)
{
    struct directory *directory = store->directory;
    if (!directory)
        return;
    bool has_moved = !directory_is_at_its_path(directory);
    if (store->directory_state == DIRECTORY_IN_USE &&
        (has_moved || directory_has_lost_heartbeat(directory) ||
         (store->current && segment_has_lost_file(store->current))))
        lose_directory(store);
    if (has_moved && store->directory_state != DIRECTORY_IN_USE)
        forget_saved_segments(store);
    if (!directory_take_change(directory))
        return;

    for (guint i = 0; i < store->index.segments->len; i++) {
        struct segment *segment = store->index.segments->pdata[i];
        if (segment->label.ended && segment->name && segment->memory_fd < 0)
            segment_measure_files(segment);
    }
    int64_t quiet_ns = MIN(store->index.until_ns + QUIET_NS, store->lost_ns + QUIET_WAIT_MAX_NS);
    if (store->directory_state == DIRECTORY_LOST)
        store->next_save_ns = quiet_ns;
}

bool store_is_locked_out(const struct store *store)
{
    return store->directory_state == DIRECTORY_LOCKED_OUT;
}

/* Under small limits, a segment ends before its dictionary does. It may grow to twice its share
 * while names are on their way, since they would never reach it afterwards. */
static bool segment_is_full(const struct store *store)
{
    const struct segment *segment = store->current;
    uint64_t limit_bytes =
        segment->memory_fd >= 0 ? MIN(store->max_bytes, MEMORY_MAX_BYTES) : store->max_bytes;
    int shares = store_unnamed(store) ? 2 : 1;
    return segment->bytes >= limit_bytes / SEGMENTS_PER_LIMIT * shares ||
           segment->label.until_ns - segment->label.since_ns >=
               MAX(store->retention_ns / SEGMENTS_PER_LIMIT, NS_PER_S) * shares;
}

void store_append(struct store *store, const struct dictionary *dictionary,
                  const struct batch *batch, int64_t until_ns)
{
    store_check_directory(store);
    if (!store->current)
        begin_segment(store, find_start_ns(store, batch, until_ns));
    struct segment *segment = store->current;
    segment->label.epoch_ns = clock_epoch_ns();

    g_autoptr(GError) disk_error = NULL;
    bool kept = segment_writer_append(store->writer, dictionary, batch, until_ns, &disk_error);
    note_disk_error(store, disk_error);
    store->index.until_ns = segment->label.until_ns;
    if (kept)
        retry_disk(store);
    if (store->directory && store->directory_state == DIRECTORY_IN_USE)
        directory_write_heartbeat(store->directory, segment);

    if (!kept || segment_is_full(store) ||
        (!store_unnamed(store) && segment_writer_has_old_host_name(store->writer)))
        end_segment(store, dictionary);
    apply_retention(store);
}

uint32_t store_unnamed(const struct store *store)
{
    return store->writer ? segment_writer_unnamed(store->writer) : 0;
}

void store_end_segment(struct store *store, const struct dictionary *dictionary)
{
    /* One that holds nothing goes on, so that an idle machine makes no files. */
    if (!store->writer || segment_writer_is_blank(store->writer))
        return;
    end_segment(store, dictionary);
    apply_retention(store);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    store_check_directory(store);
    if (store->writer)
        end_segment(store, NULL);
    if (store->directory && !(reopen_directory(store) && save_some(store, UINT64_MAX, NULL)))
        log_line(LOG_ERR, "the newest history is lost, because the disk still refuses it");
    g_ptr_array_unref(store->index.segments);
    directory_free(store->directory);
    g_free(store->disk_error);
    g_free(store);
}

struct store_usage store_usage(const struct store *store)
{
    int64_t epoch_ns = clock_epoch_ns();
    struct footprint footprint = measure(store);
    struct store_usage usage = {
        .since_ns = store->index.until_ns + epoch_ns,
        .bytes = footprint.bytes,
        .memory_bytes = footprint.memory_bytes,
        .max_bytes = store->max_bytes,
        .error = store->disk_error,
    };
    int64_t oldest_ns = usage.since_ns - store->retention_ns;
    for (guint i = 0; i < store->index.segments->len; i++) {
        const struct segment *segment = store->index.segments->pdata[i];
        int64_t shift_ns = index_shift_ns(&store->index, segment, epoch_ns);
        if (!segment->is_missing)
            usage.since_ns = MIN(usage.since_ns, segment->label.since_ns + shift_ns);
    }
    usage.cut_short = store->cut_short && usage.since_ns > oldest_ns;
    return usage;
}

struct index *store_index(struct store *store)
{
    return &store->index;
}
