/* Fuzzes stream files, Records and chunks. Damage may only shorten what a file yields, a file must
 * read the same however it grows, and whatever was read must survive being written and read
 * again. */
#include <string.h>

#include "common/stream/stream-file.h"
#include "tests/fuzz/support/streams.h"

struct damage {
    uint16_t offset;
    uint8_t flipped_bits;
    uint8_t first_part; /* in 256ths: how much of the file is there at first */
};

/* Appends the Records that are available now. */
static void read_records(struct file_reader *reader, GByteArray *records)
{
    g_autoptr(GError) error = NULL;
    for (const Profd__Record *record; (record = file_reader_next(reader, &error));) {
        g_assert_no_error(error);
        framing_append(records, &record->base);
    }
}

static GByteArray *read_growing_file(const GByteArray *file, size_t first_bytes)
{
    scoped_fd int fd = memory_file(file->data, first_bytes);
    scoped(file_reader) reader = file_reader_new(fd);
    GByteArray *records = g_byte_array_new();
    read_records(reader, records);
    g_assert_cmpint(pwrite(fd, file->data, file->len, 0), ==, file->len);
    read_records(reader, records);
    return records;
}

static void check_file(struct input input, struct damage damage)
{
    g_autoptr(GByteArray) file = streams_pack(input);
    g_autoptr(GByteArray) whole = read_growing_file(file, file->len);
    file->data[damage.offset % file->len] ^= damage.flipped_bits;
    g_autoptr(GByteArray) damaged = read_growing_file(file, file->len * damage.first_part / 256);
    size_t expected_bytes = damage.flipped_bits ? MIN(damaged->len, whole->len) : whole->len;
    g_assert_cmpmem(damaged->data, damaged->len, whole->data, expected_bytes);
}

static void check_chunks(struct input input, bool is_compact)
{
    scoped(fixture) relay = fixture_new();
    if (is_compact)
        fixture_make_compact(relay);
    scoped(chunk_reader) reader = chunk_reader_new(relay->sent_dictionary, 0);
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    for (const Profd__Record *record; (record = framing_next(framing, NULL));) {
        if (record->kind_case != PROFD__RECORD__KIND_CHUNK)
            continue;
        if (!chunk_reader_read(reader, record->chunk, relay->sent, NULL))
            g_assert_true(batch_is_empty(relay->sent));
        streams_check_batch(relay->sent_dictionary, relay->sent);
        fixture_round_trip(relay);
    }
}

static void run(struct input input)
{
    struct damage damage = TAKE(&input, struct damage);
    if (damage.flipped_bits || damage.first_part) {
        check_file(input, damage);
    } else {
        check_quick_unpack(input.bytes, input.size);
        check_chunks(input, false);
        check_chunks(input, true);
    }
}

static void seed(GPtrArray *seeds)
{
    streams_seed(seeds, sizeof(struct damage));
    const GByteArray *sound = seeds->pdata[0];
    static const struct damage damages[] = {{0, 0, 100}, {21, 1, 0}, {200, 8, 200}};
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++)
        memcpy(seed_add(seeds, sound->data, sound->len)->data, &damages[i], sizeof *damages);
}

const struct target target = {run, seed, &profd__record__descriptor, sizeof(struct damage)};
