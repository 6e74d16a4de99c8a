/* Fuzzes recovery, reading and rewriting of a history segment that a crash or a bad disk has
 * damaged. The samples read must lie in the requested range, a second start must find the same
 * history, and a rewrite must give a whole file that keeps the CPU time or has a gap. */
#include <fcntl.h>
#include <string.h>

#include "common/stream/chunk-table.h"
#include "common/stream/stream-file.h"
#include "daemon/history/archive.h"
#include "daemon/history/directory.h"
#include "daemon/history/part-writer.h"
#include "daemon/history/rewrite.h"
#include "daemon/history/segment-reader.h"
#include "daemon/query/cursor.h"
#include "daemon/thinning/level.h"
#include "daemon/thinning/thinning.h"
#include "tests/fuzz/support/streams.h"

/* The times are XORed with the story's times, so zeros give a valid segment. */
struct situation {
    int64_t epoch_ns;
    int64_t since_ns;
    int64_t until_ns;
    int64_t query_since_ns;
    uint16_t torn_bytes;
    uint8_t is_open;
    uint8_t contents;
    uint8_t has_outline;
    uint8_t later_sequence; /* of a second segment with the same bytes */
    uint16_t heartbeat_bytes;
    uint8_t is_indexed;
    uint8_t level;
    uint8_t levels_coarser; /* the rewrite's result is this much coarser than the segment */
    uint8_t expired_s;      /* the rewrite drops this much from the start */
    uint8_t chosen_pid;
    uint8_t is_user;
    uint16_t enough_samples;
};

/* What a whole segment holds. */
struct contents {
    __int128 cpu_ns;
    bool has_failed;
    bool has_damage; /* a gap says so */
};

/* Syncing would take most of the time. */
int __wrap_fsync(int);
int __wrap_fsync(int)
{
    return 0;
}

static void write_file(const char *name, const GByteArray *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(scratch_folder(), name, NULL);
    g_assert_true(g_file_set_contents_full(path, (const char *)bytes->data, (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void empty_folder(void)
{
    g_autoptr(GDir) folder = g_dir_open(scratch_folder(), 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(scratch_folder(), name, NULL);
        unlink(path);
    }
}

static struct segment_label label_of(const struct situation *situation)
{
    bool is_indexed = situation->is_indexed & 1;
    return (struct segment_label){
        .sequence = 1,
        .is_indexed = is_indexed,
        .level = is_indexed ? situation->level % LEVEL_COUNT : 0,
        .epoch_ns = FUZZ_EPOCH_NS ^ situation->epoch_ns,
        .since_ns = STORY_SINCE_NS ^ situation->since_ns,
        .until_ns = STORY_UNTIL_NS ^ situation->until_ns,
        .earliest_ns = STORY_SINCE_NS ^ situation->since_ns,
        .latest_ns = STORY_UNTIL_NS ^ situation->until_ns,
        .ended = is_indexed || !(situation->is_open & 1),
    };
}

static void write_segment(const struct situation *situation, struct input records)
{
    struct segment_label label = label_of(situation);
    g_autofree char *name = segment_label_format(&label);
    g_autoptr(GByteArray) file = streams_pack(records);
    write_file(name, file, file->len - MIN(file->len, situation->torn_bytes));
    if (situation->heartbeat_bytes) {
        struct directory *directory = directory_open(scratch_folder(), NULL);
        directory_write_heartbeat(
            directory, &(struct segment){.label = label, .bytes = situation->heartbeat_bytes});
        directory_free(directory);
    }
    if (situation->later_sequence) {
        struct segment_label later = {.sequence = situation->later_sequence,
                                      .boot_id.bytes = {1},
                                      .epoch_ns = FUZZ_EPOCH_NS,
                                      .latest_ns = STORY_UNTIL_NS};
        g_autofree char *later_name = segment_label_format(&later);
        write_file(later_name, file, file->len);
    }
    if (situation->has_outline & 1) {
        *strrchr(name, '.') = '\0';
        g_autofree char *outline = g_strconcat(name, ".outline", NULL);
        write_file(outline, file, file->len);
    }
}

/* Opens the store and queries it. Returns the number of samples found. */
static size_t start_and_ask(const struct situation *situation)
{
    struct store_options options = {.directory = scratch_folder(),
                                    .retention_ns = 86400 * NS_PER_S,
                                    .max_bytes = 1 << 30,
                                    .cpu_count = 1};
    scoped(archive) archive = archive_open(&options, NULL);
    g_assert_nonnull(archive);
    int64_t since_ns = CLAMP(FUZZ_EPOCH_NS ^ situation->query_since_ns, 0, FUZZ_NOW_NS);
    scoped(selection) selection = selection_new();
    if (situation->chosen_pid)
        g_array_append_vals(selection->pids, &(uint32_t){situation->chosen_pid}, 1);
    struct peer user = {.uid = STORY_UID};
    struct question question = {{since_ns, FUZZ_NOW_NS},
                                situation->contents | CONTENT_BIT(CONTENT_NOTES),
                                .enough_samples = situation->enough_samples + 1u,
                                .selection = selection,
                                .peer = situation->is_user & 1 ? &user : NULL};
    scoped(history_cursor) cursor = history_cursor_new(archive_index(archive), &question, NULL);
    size_t count = 0;
    for (const struct history_part *part; (part = history_cursor_next(cursor));) {
        streams_check_batch(part->dictionary, part->batch);
        for (guint i = 0; i < part->batch->samples->len; i++, count++) {
            const struct sample *sample = &g_array_index(part->batch->samples, struct sample, i);
            g_assert_cmpint(sample->time_ns, >=, since_ns);
            g_assert_cmpint(sample->time_ns, <, FUZZ_NOW_NS);
        }
        for (guint i = 0; i < part->batch->events->len; i++)
            g_assert_true(question.contents & CONTENT_BIT(content_of_event(&g_array_index(
                                                  part->batch->events, struct event, i))));
    }
    return count;
}

static struct contents read_whole(char *name)
{
    scoped_fd int directory_fd = open(scratch_folder(), O_RDONLY | O_CLOEXEC);
    struct segment segment = {
        .name = name, .directory_fd = directory_fd, .file_fd = -1, .memory_fd = -1};
    g_assert_true(segment_label_parse(name, &segment.label));
    scoped(dictionary) dictionary = dictionary_new();
    scoped(batch) batch = batch_new();
    scoped(segment_reader) reader = segment_reader_new();
    g_autoptr(GArray) parts = segment_reader_list_parts(reader, &segment);
    segment_reader_start(reader, &(struct segment_read){&segment, segment.label.epoch_ns, parts},
                         dictionary);
    g_autoptr(GError) error = NULL;
    while (segment_reader_read(reader, batch, &error))
        continue;

    struct contents contents = {.has_failed = error != NULL};
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        contents.cpu_ns += sample->flags & SAMPLE_OFF_CPU ? 0 : sample->weight_ns;
    }
    for (guint i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        contents.has_damage |= event->kind == EVENT_GAP && event->cause == GAP_DAMAGED;
    }
    return contents;
}

/* Leaves the result beside its input, as a crash would. */
static void rewrite_and_compare(const struct situation *situation)
{
    struct segment_label label = label_of(situation);
    g_autofree char *input = segment_label_format(&label);
    if (!label.ended || !segment_label_parse(input, &label))
        return;
    label.is_indexed = true;
    label.level = MIN(label.level + situation->levels_coarser % LEVEL_COUNT, LEVEL_COUNT - 1);
    label.since_ns = MIN(label.since_ns + situation->expired_s * NS_PER_S, label.until_ns);
    g_autofree char *result = segment_label_format(&label);
    if (strcmp(input, result) == 0)
        return;

    struct contents before = read_whole(input);
    int status = rewrite_run(scratch_folder(), (char *[]){result, input, input, NULL});
    g_assert_true(!status || (status == REWRITE_UNREADABLE && before.has_failed));
    if (status)
        return;
    struct contents after = read_whole(result);
    if (situation->epoch_ns || situation->since_ns || situation->until_ns || situation->expired_s)
        return;
    g_assert_false(after.has_failed);
    g_assert_true(after.has_damage || (after.cpu_ns == before.cpu_ns && !before.has_failed));
}

static void run(struct input input)
{
    struct situation situation = TAKE(&input, struct situation);
    write_segment(&situation, input);
    size_t count = start_and_ask(&situation);
    if (situation.is_open & 1)
        g_assert_cmpuint(start_and_ask(&situation), ==, count);
    empty_folder();

    write_segment(&situation, input);
    rewrite_and_compare(&situation);
    start_and_ask(&situation);
    empty_folder();
}

/* Adds a pool, with enough samples and regions that the next level thins them. */
static void add_pool(struct fixture *fixture)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct process_entry entry = {.name = dictionary_add_string(dictionary, "cc"),
                                  .uid = STORY_UID,
                                  .dumpable = 1,
                                  .pool = POOL_OF_PROCESSES};
    uint32_t pool = dictionary_add_process(dictionary, &entry);
    uint32_t thread = dictionary_add_thread(dictionary, &(struct thread_entry){.process = pool});
    struct event start = {STORY_SINCE_NS, .value = 70, .kind = EVENT_START, .process = pool};
    g_array_append_val(fixture->sent->events, start);
    for (int i = 0; i < 200; i++) {
        int64_t time_ns = STORY_SINCE_NS + i * NS_PER_MS;
        struct sample sample = {time_ns, NS_PER_S, thread, 1, .count = 2};
        struct event region = {time_ns, i, 3, EVENT_REGION, 0, pool, thread, entry.name};
        g_array_append_val(fixture->sent->samples, sample);
        if (i < 60)
            g_array_append_val(fixture->sent->events, region);
    }
}

/* Adds rows that a reader accepts, but whose sums do not fit or whose cells cannot be counted. */
static void add_extremes(struct batch *batch, unsigned kind)
{
    int64_t huge_ns = TIME_MAX_NS / 2;
    struct sample sample = {STORY_SINCE_NS, huge_ns, 1, 1, .count = UINT32_MAX};
    struct event event = {STORY_SINCE_NS, 1, UINT64_C(1) << 63, EVENT_REGION, 0, 1, 1, 1};
    if (kind == 1)
        sample.flags = wait_flags(WAIT_DISK) | SAMPLE_SUMMED;
    if (kind == 2)
        sample.flags = wait_flags(WAIT_DISK) | SAMPLE_HELD;
    if (kind == 4)
        event = (struct event){STORY_SINCE_NS, TIME_MAX_NS, 1, EVENT_LOSS, 1};
    for (int i = 0; i < 60; i++, sample.time_ns += NS_PER_MS, event.time_ns += NS_PER_MS) {
        if (kind < 3)
            g_array_append_val(batch->samples, sample);
        else
            g_array_append_val(batch->events, event);
    }
}

/* Appends the Records of a level's file. The index gets the sizes that streams_pack() gives. */
static void append_records(GByteArray *seed, const GByteArray *file)
{
    scoped_fd int fd = memory_file(file->data, file->len);
    scoped(file_reader) reader = file_reader_new(fd);
    framing_append(seed, &file_reader_next(reader, NULL)->base);
    const Profd__Record *record = file_reader_next(reader, NULL);
    g_autofree uint8_t *packed = g_malloc(protobuf_c_message_get_packed_size(&record->base));
    Profd__Record *copy =
        profd__record__unpack(NULL, protobuf_c_message_pack(&record->base, packed), packed);

    g_autoptr(GByteArray) empty = streams_pack((struct input){0});
    g_autoptr(GByteArray) rest = g_byte_array_new();
    for (size_t i = 0; i < copy->index->n_parts; i++) {
        guint start = rest->len;
        for (uint32_t left = copy->index->parts[i]->chunks; left; left--)
            framing_append(rest, &file_reader_next(reader, NULL)->base);
        g_autoptr(GByteArray) part =
            streams_pack((struct input){rest->data + start, rest->len - start});
        copy->index->parts[i]->bytes = part->len - empty->len;
    }
    framing_append(rest, &file_reader_next(reader, NULL)->base);
    framing_append(seed, &copy->base);
    g_byte_array_append(seed, rest->data, rest->len);
    profd__record__free_unpacked(copy, NULL);
}

static void seed_level(GPtrArray *seeds, uint8_t variant)
{
    struct situation situation = {.contents = UINT8_MAX,
                                  .is_indexed = 1,
                                  .level = variant % 4,
                                  .levels_coarser = variant / 4 == 1 ? 3 : 1,
                                  .expired_s = variant == 5 ? 4 : 0,
                                  .chosen_pid = variant % 3 ? 0 : 11,
                                  .is_user = variant / 4};
    struct segment_label label = label_of(&situation);
    label.epoch_ns = 0; /* the story's times count from boot */
    scoped(fixture) fixture = fixture_new();
    story_add(fixture);
    thinning_apply(fixture->sent, fixture->sent_dictionary, label.level, label.since_ns,
                   label.until_ns);
    if (label.level)
        add_pool(fixture);
    if (variant >= 8)
        add_extremes(fixture->sent, variant - 8);
    g_autoptr(GByteArray) file =
        part_writer_encode(&label, &(struct machine){0}, fixture->sent_dictionary, fixture->sent);
    append_records(seed_add(seeds, &situation, sizeof situation), file);
}

static void seed(GPtrArray *seeds)
{
    streams_seed(seeds, sizeof(struct situation));
    for (uint8_t i = 1; i < 24; i++) {
        const GByteArray *story = seeds->pdata[1 + i / 12];
        struct situation *situation = (void *)seed_add(seeds, story->data, story->len)->data;
        situation->is_open = i % 2;
        situation->contents = i % 3 ? UINT8_MAX : CONTENT_BIT(CONTENT_TOTALS);
        situation->has_outline = i / 6;
        situation->later_sequence = i % 5 ? 0 : 3;
        situation->heartbeat_bytes = i % 4 == 3 ? 16 : 0;
        situation->torn_bytes = i % 4 == 1 ? 5 : 0;
        situation->levels_coarser = i / 2;
    }
    for (uint8_t variant = 0; variant < 13; variant++)
        seed_level(seeds, variant);
}

const struct target target = {run, seed, &profd__record__descriptor, sizeof(struct situation)};
