/* Tests stream files and their framing: intact, truncated, with flipped bits, forged and still
 * growing. */
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "common/error.h"
#include "common/stream/stream-file.h"
#include "tests/unit/common/stream-fixture.h"

#define MAGIC_BYTES 16
#define RECORD_COUNT 4

/* A header, two chunks and an end, each in its own frame. */
struct saved {
    GByteArray *file;
    GByteArray *records;
    size_t frame_ends[RECORD_COUNT];
};

static void saved_clear(struct saved *saved)
{
    g_byte_array_unref(saved->file);
    g_byte_array_unref(saved->records);
}

typedef struct saved saved_profile;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(saved_profile, saved_clear)

static struct saved save_profile(uint32_t version)
{
    struct saved saved = {.file = g_byte_array_new(), .records = g_byte_array_new()};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    scoped(fixture) fixture = fixture_new();
    scoped(file_packer) packer = file_packer_new(3);
    Profd__Header header = PROFD__HEADER__INIT;
    Profd__End end = PROFD__END__INIT;
    header.version = version;
    for (int i = 0; i < RECORD_COUNT; i++) {
        g_byte_array_set_size(fixture->bytes, 0);
        if (i == 0) {
            framing_append_header(fixture->bytes, &header);
        } else if (i == RECORD_COUNT - 1) {
            framing_append_end(fixture->bytes, &end);
        } else {
            fixture_add_random(fixture, random, 3);
            fixture_write(fixture);
        }
        file_packer_pack(packer, fixture->bytes, saved.file);
        g_byte_array_append(saved.records, fixture->bytes->data, fixture->bytes->len);
        saved.frame_ends[i] = saved.file->len;
    }
    return saved;
}

static int open_bytes(const void *bytes, size_t size)
{
    int fd = memfd_create("profile", MFD_CLOEXEC);
    g_assert_cmpint(pwrite(fd, bytes, size, 0), ==, size);
    return fd;
}

static size_t read_available(struct file_reader *reader, GByteArray *records, GError **error)
{
    size_t count = 0;
    for (const Profd__Record *record; (record = file_reader_next(reader, error)); count++)
        framing_append(records, &record->base);
    return count;
}

/* Returns how many Records the first `size` bytes yield, and asserts that they match the saved
 * ones. */
static size_t read_start(const struct saved *saved, size_t size, GError **error)
{
    scoped_fd int fd = open_bytes(saved->file->data, size);
    scoped(file_reader) reader = file_reader_new(fd);
    g_autoptr(GByteArray) records = g_byte_array_new();
    size_t count = read_available(reader, records, error);
    g_assert_cmpmem(records->data, records->len, saved->records->data,
                    MIN(records->len, saved->records->len));
    return count;
}

static size_t count_whole_frames(const struct saved *saved, size_t size)
{
    size_t count = 0;
    while (count < RECORD_COUNT && saved->frame_ends[count] <= size)
        count++;
    return count;
}

static void test_cut_anywhere(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    for (size_t size = 1; size <= saved.file->len; size++) {
        g_autoptr(GError) error = NULL;
        size_t count = read_start(&saved, size, &error);
        g_assert_cmpuint(count, ==, count_whole_frames(&saved, size));
        if (count && saved.frame_ends[count - 1] == size)
            g_assert_no_error(error);
        else
            g_assert_error(error, PROFD_ERROR, ERROR_CUT_SHORT);
    }
}

static void test_flip_anywhere(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    for (size_t at = 0; at < saved.file->len; at++) {
        g_autoptr(GError) error = NULL;
        saved.file->data[at] ^= 1 << at % 8;
        size_t count = read_start(&saved, saved.file->len, &error);
        /* zstd ignores a few bits of a frame, so not every flip is an error. */
        g_assert_cmpuint(count, ==, error ? count_whole_frames(&saved, at) : RECORD_COUNT);
        saved.file->data[at] ^= 1 << at % 8;
    }
}

static void test_growing_file(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    scoped_fd int fd = open_bytes("", 0);
    scoped(file_reader) reader = file_reader_new(fd);
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_assert_null(file_reader_next(reader, NULL));
    size_t count = 0;
    for (size_t at = 0; at < saved.file->len; at++) {
        g_autoptr(GError) error = NULL;
        g_assert_cmpint(pwrite(fd, saved.file->data + at, 1, (off_t)at), ==, 1);
        size_t gained = read_available(reader, records, &error);
        count += gained;
        g_assert_cmpuint(count, ==, count_whole_frames(&saved, at + 1));
        g_assert_cmpint(error ? error->code : 0, ==, gained ? 0 : ERROR_CUT_SHORT);
    }
    g_assert_cmpmem(records->data, records->len, saved.records->data, saved.records->len);
}

static void assert_fails(const struct saved *saved, enum error_code code, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    read_start(saved, saved->file->len, &error);
    g_assert_error(error, PROFD_ERROR, (int)code);
    if (!g_pattern_match_simple(pattern, error->message))
        g_assert_cmpstr(error->message, ==, pattern);
}

static void test_not_ours(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION + 1);
    assert_fails(&saved, ERROR_TOO_NEW, "*upgrade profd");
    g_byte_array_remove_range(saved.file, MAGIC_BYTES, saved.frame_ends[0] - MAGIC_BYTES);
    assert_fails(&saved, ERROR_DAMAGED, "*no header");
    g_byte_array_remove_range(saved.file, 0, MAGIC_BYTES);
    assert_fails(&saved, ERROR_FAILED, "not a profile*");
    g_byte_array_set_size(saved.file, 0);
    assert_fails(&saved, ERROR_FAILED, "*empty");
}

static void assert_frame_refused(const void *frame, size_t size, const char *pattern)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    g_byte_array_set_size(saved.file, saved.frame_ends[0]);
    g_byte_array_append(saved.file, frame, size);
    assert_fails(&saved, ERROR_DAMAGED, pattern);
}

static void test_decompression_bomb(void)
{
    /* RFC 8878: a checksummed frame of unstated size, then 8 GiB as run-length blocks. */
    const uint8_t start[] = {0x28, 0xb5, 0x2f, 0xfd, 0x04, 0x50};
    const uint8_t block[] = {0x02, 0x00, 0x10, 0x00};
    g_autoptr(GByteArray) frame = g_byte_array_append(g_byte_array_new(), start, sizeof start);
    for (int i = 0; i < 65536; i++)
        g_byte_array_append(frame, block, sizeof block);
    assert_frame_refused(frame->data, frame->len, "*over the limit of 16 MiB");

    frame->data[sizeof start - 1] = 0xa8; /* a window of 2 GiB */
    assert_frame_refused(frame->data, frame->len, "*does not decompress*");
}

static void test_forged_frames(void)
{
    uint8_t frame[64];
    size_t size = ZSTD_compress(frame, sizeof frame, "", 1, 1);
    assert_frame_refused(frame, size, "*no checksum");

    const char *const cases[][2] = {
        {"\x05\x12", "*ends inside a record"},
        {"\xff\xff\xff\xff\x0f", "*over the limit*"},
        {"\x02\x12\x7f", "*not a valid Record"},
    };
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        size = ZSTD_compress2(context, frame, sizeof frame, cases[i][0], strlen(cases[i][0]));
        assert_frame_refused(frame, size, cases[i][1]);
    }
    ZSTD_freeCCtx(context);
}

static void test_many_megabytes_at_once(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    scoped(fixture) fixture = fixture_new();
    fixture_add_random(fixture, random, 2000);
    fixture_write(fixture);
    size_t copies = RECORD_MAX_BYTES / fixture->bytes->len + 1;
    for (size_t i = 0; i < copies; i++)
        g_byte_array_append(saved.records, fixture->bytes->data, fixture->bytes->len);

    g_autoptr(GError) error = NULL;
    scoped(file_packer) packer = file_packer_new(1);
    g_byte_array_set_size(saved.file, 0);
    file_packer_pack(packer, saved.records, saved.file);
    g_assert_cmpuint(read_start(&saved, saved.file->len, &error), ==, RECORD_COUNT + copies);
    g_assert_no_error(error);
}

static void test_framing_byte_by_byte(void)
{
    g_auto(saved_profile) saved = save_profile(STREAM_VERSION);
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    g_autoptr(GByteArray) records = g_byte_array_new();
    for (size_t at = 0; at < saved.records->len; at++) {
        framing_feed(framing, saved.records->data + at, 1);
        const Profd__Record *record = framing_next(framing, NULL);
        g_assert_cmpint(framing_has_partial(framing), ==, !record);
        if (record)
            framing_append(records, &record->base);
    }
    g_assert_cmpmem(records->data, records->len, saved.records->data, saved.records->len);
}

/* The file has random values in every table, as version 1 stored them. Never regenerate it. */
static void test_stored_version_1(void)
{
    scoped_fd int fd =
        open(g_test_get_filename(G_TEST_DIST, "version-1.profd", NULL), O_RDONLY | O_CLOEXEC);
    scoped(file_reader) reader = file_reader_new(fd);
    scoped(fixture) fixture = fixture_new();
    g_autoptr(GError) error = NULL;
    g_assert_cmpuint(read_available(reader, fixture->bytes, &error), ==, RECORD_COUNT);
    g_assert_no_error(error);
    g_assert_true(fixture_read(fixture, &error));

    g_autofree char *expected = NULL;
    g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_DIST, "version-1.txt", NULL),
                                      &expected, NULL, NULL));
    g_autofree char *description = describe_batch(fixture->dictionary, fixture->received);
    g_autofree char *escaped = g_strescape(description, "\n");
    g_assert_cmpstr(g_strchomp(escaped), ==, g_strchomp(expected));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stream-file/cut-anywhere", test_cut_anywhere);
    g_test_add_func("/stream-file/flip-anywhere", test_flip_anywhere);
    g_test_add_func("/stream-file/growing-file", test_growing_file);
    g_test_add_func("/stream-file/not-ours", test_not_ours);
    g_test_add_func("/stream-file/decompression-bomb", test_decompression_bomb);
    g_test_add_func("/stream-file/forged-frames", test_forged_frames);
    g_test_add_func("/stream-file/many-megabytes-at-once", test_many_megabytes_at_once);
    g_test_add_func("/stream-file/framing-byte-by-byte", test_framing_byte_by_byte);
    g_test_add_func("/stream-file/stored-version-1", test_stored_version_1);
    return g_test_run();
}
