/* Fuzzes recovery and reading of a history segment that a crash or a bad disk has damaged. The
 * samples read must lie in the requested range, and a second start must find the same history. */
#include <string.h>

#include "daemon/history/archive.h"
#include "daemon/history/directory.h"
#include "daemon/query/cursor.h"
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
};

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

static void write_segment(const struct situation *situation, struct input records)
{
    struct segment_label label = {
        .sequence = 1,
        .epoch_ns = FUZZ_EPOCH_NS ^ situation->epoch_ns,
        .since_ns = STORY_SINCE_NS ^ situation->since_ns,
        .until_ns = STORY_UNTIL_NS ^ situation->until_ns,
        .earliest_ns = STORY_SINCE_NS ^ situation->since_ns,
        .latest_ns = STORY_UNTIL_NS ^ situation->until_ns,
        .ended = !(situation->is_open & 1),
    };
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
static size_t start_and_ask(int64_t since_ns, unsigned contents)
{
    struct store_options options = {.directory = scratch_folder(),
                                    .retention_ns = 86400 * NS_PER_S,
                                    .max_bytes = 1 << 30,
                                    .cpu_count = 1};
    scoped(archive) archive = archive_open(&options, NULL);
    g_assert_nonnull(archive);
    struct question question = {
        {since_ns, FUZZ_NOW_NS}, contents | CONTENT_BIT(CONTENT_NOTES), .enough_samples = 1};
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

static void run(struct input input)
{
    struct situation situation = TAKE(&input, struct situation);
    write_segment(&situation, input);
    int64_t since_ns = CLAMP(FUZZ_EPOCH_NS ^ situation.query_since_ns, 0, FUZZ_NOW_NS);
    size_t count = start_and_ask(since_ns, situation.contents);
    if (situation.is_open & 1)
        g_assert_cmpuint(start_and_ask(since_ns, situation.contents), ==, count);
    empty_folder();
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
    }
}

const struct target target = {run, seed, &profd__record__descriptor, sizeof(struct situation)};
