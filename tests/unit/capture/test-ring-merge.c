/* Rings and their merge, with a memfd in the kernel's place. */
#include <sys/mman.h>

#include "common/clock.h"
#include "daemon/capture/ring-merge.h"
#include "tests/unit/capture/records.h"

#define RING_BYTES 8192
#define RING_COUNT 5

struct fixture {
    struct event_ring rings[RING_COUNT];
    struct perf_event_mmap_page *controls[RING_COUNT];
    int64_t last_ns;
    size_t samples;
    size_t runs;
};

static void set_up(struct fixture *fixture, const void *)
{
    size_t bytes = getpagesize() + RING_BYTES;
    for (size_t i = 0; i < RING_COUNT; i++) {
        scoped_fd int fd = memfd_create("ring", MFD_CLOEXEC);
        g_assert_no_errno(ftruncate(fd, (off_t)bytes));
        fixture->controls[i] = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        fixture->rings[i] =
            (struct event_ring){-1, ring_new(fd, RING_BYTES, NULL), decoder_new(RING_BPF_SAMPLES)};
    }
}

static void tear_down(struct fixture *fixture, const void *)
{
    for (size_t i = 0; i < RING_COUNT; i++) {
        ring_free(fixture->rings[i].ring);
        decoder_free(fixture->rings[i].decoder);
        munmap(fixture->controls[i], getpagesize() + RING_BYTES);
    }
}

/* The stack's bytes are the low byte of the tick. False when the ring is full. */
static bool write_record(struct fixture *fixture, size_t ring, enum capture_kind kind,
                         int64_t tick_ns, size_t stack_bytes)
{
    g_autoptr(GByteArray) record = record_of_bpf(kind, tick_ns, 0x7000, stack_bytes, tick_ns);
    struct perf_event_mmap_page *control = fixture->controls[ring];
    if (control->data_head - control->data_tail + record->len >= RING_BYTES)
        return false;
    uint8_t *data = (uint8_t *)control + getpagesize();
    for (size_t i = 0; i < record->len; i++)
        data[control->data_head++ % RING_BYTES] = record->data[i];
    return true;
}

static void check_sample(void *context, const struct kernel_event *event)
{
    struct fixture *fixture = context;
    g_assert_cmpint(event->kind, ==, KERNEL_EVENT_SAMPLE);
    g_assert_cmpint(event->time_ns, >, fixture->last_ns);
    const struct user_state *user = event->sample.user;
    for (size_t i = 0; i < user->run_count; i++)
        for (size_t at = 0; at < user->runs[i].size; at++)
            g_assert_cmpuint(user->runs[i].bytes[at], ==, (uint8_t)event->time_ns);
    fixture->last_ns = event->time_ns;
    fixture->samples++;
    fixture->runs += user->run_count;
}

static void drain(struct fixture *fixture, int64_t until_ns)
{
    struct event_ring *rings[RING_COUNT];
    for (size_t i = 0; i < RING_COUNT; i++) {
        rings[i] = &fixture->rings[i];
        ring_refresh(rings[i]->ring);
    }
    ring_merge(rings, RING_COUNT, until_ns, check_sample, fixture);
    g_assert_cmpint(fixture->last_ns, <=, until_ns);
}

/* Rings wrap and fill, and are drained between a part and its sample. */
static void test_all_that_fits_comes_in_order(struct fixture *fixture, const void *)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t samples = 0;
    size_t runs = 0;
    for (int64_t tick_ns = 10; tick_ns < 5000; tick_ns++) {
        size_t ring = g_rand_int_range(random, 0, RING_COUNT);
        int count = g_rand_int_range(random, 1, 4);
        bool fits = true;
        for (int left = count; left > 0 && fits; left--) {
            fits = write_record(fixture, ring, left > 1 ? CAPTURE_PART : CAPTURE_SAMPLE, tick_ns,
                                g_rand_int_range(random, 1, 600));
            int64_t until_ns = tick_ns - g_rand_int_range(random, 0, 3);
            if (g_rand_int_range(random, 0, 20) == 0)
                drain(fixture, MAX(until_ns, fixture->last_ns));
        }
        samples += fits;
        runs += fits ? count : 0;
    }
    drain(fixture, 5000);
    g_assert_cmpuint(samples, >, 1000);
    g_assert_cmpuint(fixture->samples, ==, samples);
    g_assert_cmpuint(fixture->runs, ==, runs);
}

static void test_stack_deeper_than_the_ring(struct fixture *fixture, const void *)
{
    while (write_record(fixture, 0, CAPTURE_PART, 100, 8))
        continue;
    drain(fixture, 200);
    drain(fixture, 300);
    g_assert_cmpuint(fixture->controls[0]->data_tail, ==, 0);

    drain(fixture, NS_PER_S);
    g_assert_true(write_record(fixture, 0, CAPTURE_SAMPLE, NS_PER_S + 1, 8));
    drain(fixture, 2 * NS_PER_S);
    g_assert_cmpuint(fixture->samples, ==, 1);
    g_assert_cmpuint(fixture->runs, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/ring-merge/order", struct fixture, NULL, set_up, test_all_that_fits_comes_in_order,
               tear_down);
    g_test_add("/ring-merge/deep-stack", struct fixture, NULL, set_up,
               test_stack_deeper_than_the_ring, tear_down);
    return g_test_run();
}
