/* Tests that a worker reports a full heap, whoever makes the allocation that fails. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "proto/worker.pb-c.h"
#include "worker/out-of-memory.h"
#include "worker/protocol/channel.h"

#define HEAP_BYTES (16 << 20)
#define BLOCK_BYTES 64
#define CARRIED_ON_STATUS 3

static void *volatile last_block;

static void ignore_failures(void)
{
    for (int i = 0; i < HEAP_BYTES / BLOCK_BYTES; i++)
        last_block = malloc(BLOCK_BYTES);
}

/* GLib needs memory to complain that it has none. */
static void fill_through_glib(void)
{
    for (int i = 0; i < HEAP_BYTES / BLOCK_BYTES; i++)
        last_block = g_malloc0(BLOCK_BYTES);
}

static void insist_on_too_much(void)
{
    last_block = g_malloc(HEAP_BYTES);
}

static void ask_for_too_much(void)
{
    last_block = malloc(HEAP_BYTES);
}

static void expect(void (*allocate)(void), bool is_reported)
{
    int ends[2];
    g_assert_cmpint(pipe(ends), ==, 0);
    if (!fork()) {
        out_of_memory_report_to(ends[1]);
        setrlimit(RLIMIT_DATA, &(struct rlimit){HEAP_BYTES, HEAP_BYTES});
        allocate();
        _exit(CARRIED_ON_STATUS);
    }
    close(ends[1]);
    int status;
    wait(&status);
    g_assert_cmpint(status, ==, W_EXITCODE(is_reported ? 0 : CARRIED_ON_STATUS, 0));
    uint8_t bytes[16];
    scoped(framing) replies = framing_new(&profd__worker_reply__descriptor, sizeof bytes);
    framing_feed(replies, bytes, read(ends[0], bytes, sizeof bytes));
    const Profd__WorkerReply *reply = framing_next(replies, NULL);
    g_assert_cmpint(reply && reply->lacks_memory, ==, is_reported);
    close(ends[0]);
}

static void test_full_heap_is_reported(void)
{
    expect(ignore_failures, true);
    expect(fill_through_glib, true);
    expect(insist_on_too_much, true);
}

static void test_huge_request_is_left_to_its_caller(void)
{
    expect(ask_for_too_much, false);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/out-of-memory/full-heap-is-reported", test_full_heap_is_reported);
    g_test_add_func("/out-of-memory/huge-request-is-left-to-its-caller",
                    test_huge_request_is_left_to_its_caller);
    return g_test_run();
}
