/* Tests that crashes, damage and full disks lose no more history than they must, and that replies
 * report the loss. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "common/stream/stream-file.h"
#include "daemon/os/log.h"
#include "tests/unit/history/fixture.h"

#define SEED 1

static void wait_until_killed(pid_t child)
{
    int status;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void record_and_crash(struct fixture *fixture, int busy_s, int idle_s)
{
    pid_t child = fork();
    if (!child) {
        fixture_open(fixture);
        fixture_record(fixture, busy_s);
        fixture_idle(fixture, idle_s);
        raise(SIGKILL);
    }
    wait_until_killed(child);
}

/* Writes a byte to `fd` for each second that the store has taken. */
G_GNUC_NORETURN static void record_until_killed(struct fixture *fixture, int fd)
{
    fixture_open(fixture);
    for (;;) {
        fixture_record(fixture, 1);
        g_assert_cmpint(write(fd, "", 1), ==, 1);
        if (fixture->second % 7 == 0)
            fixture_end_segment(fixture);
        if (fixture->second % 200 == 0)
            pause();
    }
}

static void test_killed_at_any_moment(struct fixture *fixture)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 100; round++, fixture->second += 200) {
        int fds[2];
        g_assert_no_errno(pipe(fds));
        pid_t child = fork();
        g_assert_no_errno(child);
        if (!child)
            record_until_killed(fixture, fds[1]);
        close(fds[1]);
        char bytes[200];
        g_assert_cmpint(read(fds[0], bytes, 1), ==, 1);
        g_usleep(g_rand_int_range(random, 0, 3000));
        kill(child, SIGKILL);
        wait_until_killed(child);
        int64_t taken_s = 1 + read(fds[0], bytes, sizeof bytes);
        close(fds[0]);

        fixture_open(fixture);
        struct answer answer = fixture_ask(fixture, fixture->second, fixture->second + 200, false);
        fixture_close(fixture);
        g_assert_cmpuint(answer.named, >=, taken_s * SAMPLES_PER_SECOND);
        g_assert_cmpint(answer.gap_ns[GAP_DAMAGED], ==, 0);
        g_assert_cmpint(answer.gap_ns[GAP_NOT_RUNNING], >=, (199 - taken_s) * NS_PER_S);
        g_assert_cmpint(answer.gap_ns[GAP_NOT_RUNNING], <=, (200 - taken_s) * NS_PER_S);
    }
}

static void test_killed_while_idle(struct fixture *fixture)
{
    record_and_crash(fixture, 3, 50);
    for (int start = 0; start < 2; start++) {
        fixture_open(fixture);
        struct answer answer = fixture_ask(fixture, 0, 60, true);
        g_assert_cmpint(answer.total_ns, ==, 3 * NS_PER_S);
        g_assert_cmpint(answer.gap_ns[GAP_NOT_RUNNING], ==, 7 * NS_PER_S);
        g_assert_cmpuint(answer.events[EVENT_GAP], ==, 1);
        fixture_close(fixture);
    }
}

static void test_torn_frame_is_no_damage(struct fixture *fixture)
{
    record_and_crash(fixture, 10, 0);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    scoped_fd int fd = open(paths->pdata[0], O_WRONLY | O_APPEND);
    g_assert_cmpint(write(fd, "\x28\xb5\x2f\xfd\x64", 5), ==, 5);
    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 0, 10, false);
    g_assert_cmpuint(answer.named, ==, 1000);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
}

/* Asserts that samples and gaps together cover the time, to within one sampling period. */
static void assert_accounted_for(struct answer answer, int64_t seconds)
{
    g_assert_cmpuint(answer.named, ==, answer.samples);
    g_assert_cmpint(answer.sample_ns + answer.gap_ns[GAP_DAMAGED], >=, seconds * NS_PER_S);
    g_assert_cmpint(answer.sample_ns + answer.gap_ns[GAP_DAMAGED], <=,
                    seconds * NS_PER_S + WEIGHT_NS);
}

static void test_power_cut(struct fixture *fixture)
{
    record_and_crash(fixture, 30, 0);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    g_assert_no_errno(truncate(paths->pdata[0], fixture_file_bytes(paths->pdata[0]) / 2));
    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 0, 30, false);
    g_assert_cmpuint(answer.samples, >=, 1200);
    assert_accounted_for(answer, 30);
}

static void test_spoiled_heartbeat(struct fixture *fixture)
{
    record_and_crash(fixture, 30, 0);
    g_autofree char *path = g_build_filename(fixture->directory, "heartbeat", NULL);
    g_autofree char *junk = g_strnfill(300, 'x');
    g_assert_true(g_file_set_contents(path, junk, -1, NULL));
    fixture_open(fixture);
    g_assert_cmpuint(fixture_ask(fixture, 0, 30, false).named, ==, 3000);
}

static void flip_byte(const char *path, int64_t offset)
{
    scoped_fd int fd = open(path, O_RDWR);
    uint8_t byte;
    g_assert_cmpint(pread(fd, &byte, 1, offset), ==, 1);
    byte ^= 0xff;
    g_assert_cmpint(pwrite(fd, &byte, 1, offset), ==, 1);
}

static void test_flipped_byte(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 3);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    int64_t size = fixture_file_bytes(paths->pdata[1]);
    fixture_open(fixture);
    for (int64_t offset = 0; offset < size;
         offset += offset < 40 || offset > size - 600 ? 7 : 499) {
        flip_byte(paths->pdata[1], offset);
        struct answer answer = fixture_ask(fixture, 50, 130, false);
        g_assert_cmpuint(answer.samples, >=, 2000);
        assert_accounted_for(answer, 80);
        flip_byte(paths->pdata[1], offset);
    }
}

static void test_missing_segment(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 3);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    fixture_open(fixture);
    g_remove(paths->pdata[1]);
    assert_accounted_for(fixture_ask(fixture, 0, 180, false), 180);
    fixture_close(fixture);
    fixture_open(fixture);
    assert_accounted_for(fixture_ask(fixture, 0, 180, false), 180);
}

static void test_newer_format_and_strange_files(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 2);
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION + 1;
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    scoped(file_packer) packer = file_packer_new(1);
    framing_append_header(records, &header);
    file_packer_pack(packer, records, bytes);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    g_autofree char *strange = g_build_filename(fixture->directory, "1_2_3_4_5_6_7_8.profd", NULL);
    g_assert_true(g_file_set_contents(paths->pdata[0], (char *)bytes->data, bytes->len, NULL));
    g_assert_true(g_file_set_contents(strange, "notes", -1, NULL));

    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 0, 120, false);
    g_assert_cmpuint(answer.named, ==, 6000);
    g_assert_cmpint(answer.gap_ns[GAP_NEWER_FORMAT], ==, 60 * NS_PER_S);
    g_assert_cmpint(fixture_file_bytes(paths->pdata[0]), ==, bytes->len);
    fixture_close(fixture);

    fixture->options.retention_ns = NS_PER_S;
    fixture_open(fixture);
    g_assert_false(g_file_test(paths->pdata[0], G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(strange, G_FILE_TEST_EXISTS));
}

static void assert_refused(const struct store_options *options, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(archive_open(options, &error));
    g_assert_nonnull(strstr(error->message, reason));
}

static void test_unusable_directory(struct fixture *fixture)
{
    fixture_open(fixture);
    assert_refused(&fixture->options, "another profd");
    g_autofree char *file = g_build_filename(fixture->directory, "heartbeat", NULL);
    fixture->options.directory = file;
    assert_refused(&fixture->options, "Not a directory");
}

/* Mounts a small file system that only this process sees. Returns a path for the file that will
 * fill it. */
static char *use_small_disk(const struct fixture *fixture)
{
    g_assert_no_errno(unshare(CLONE_NEWNS));
    g_assert_no_errno(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    g_assert_no_errno(mount("small", fixture->directory, "tmpfs", 0, "size=2m"));
    return g_build_filename(fixture->directory, "filler", NULL);
}

static void fill_disk(const char *filler)
{
    static const char block[4096];
    scoped_fd int fd = open(filler, O_WRONLY | O_CREAT, 0600);
    while (write(fd, block, sizeof block) > 0)
        continue;
    g_assert_cmpint(errno, ==, ENOSPC);
}

static void leave_small_disk(struct fixture *fixture)
{
    fixture_close(fixture);
    g_assert_no_errno(umount(fixture->directory));
}

static void test_full_disk(struct fixture *fixture)
{
    g_autofree char *filler = use_small_disk(fixture);
    fixture->options.max_bytes = 0;
    fixture_open(fixture);
    g_assert_cmpuint(store_usage(fixture->store).max_bytes, ==, (2 << 20) / 10);
    fixture_record(fixture, 20);
    fill_disk(filler);
    fixture_record(fixture, 40);
    fixture_end_segment(fixture);
    fixture_record(fixture, 30);
    g_assert_nonnull(strstr(store_usage(fixture->store).error, "No space left"));
    g_assert_cmpuint(fixture_ask(fixture, 0, 90, false).named, ==, 9000);

    g_remove(filler);
    fixture_record(fixture, 2);
    g_assert_null(store_usage(fixture->store).error);
    fixture_close(fixture);
    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 0, 92, false);
    g_assert_cmpuint(answer.named, ==, 9200);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
    leave_small_disk(fixture);
}

static void test_full_disk_from_start_to_stop(struct fixture *fixture)
{
    g_autofree char *filler = use_small_disk(fixture);
    fill_disk(filler);
    fixture_open(fixture);
    fixture_record(fixture, 10);
    g_assert_nonnull(store_usage(fixture->store).error);
    g_assert_cmpuint(fixture_ask(fixture, 0, 10, false).named, ==, 1000);
    fixture_close(fixture);
    fixture_open(fixture);
    assert_accounted_for(fixture_ask(fixture, 0, 10, false), 10);
    leave_small_disk(fixture);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    log_set_threshold(LOG_CRIT);
    fixture_add_test("/faults/killed-at-any-moment", test_killed_at_any_moment);
    fixture_add_test("/faults/killed-while-idle", test_killed_while_idle);
    fixture_add_test("/faults/torn-frame-is-no-damage", test_torn_frame_is_no_damage);
    fixture_add_test("/faults/power-cut", test_power_cut);
    fixture_add_test("/faults/spoiled-heartbeat", test_spoiled_heartbeat);
    fixture_add_test("/faults/flipped-byte", test_flipped_byte);
    fixture_add_test("/faults/missing-segment", test_missing_segment);
    fixture_add_test("/faults/newer-format-and-strange-files", test_newer_format_and_strange_files);
    fixture_add_test("/faults/unusable-directory", test_unusable_directory);
    /* Only root can mount a small file system. */
    if (geteuid() == 0) {
        fixture_add_test("/faults/full-disk", test_full_disk);
        fixture_add_test("/faults/full-disk-from-start-to-stop", test_full_disk_from_start_to_stop);
    }
    return g_test_run();
}
