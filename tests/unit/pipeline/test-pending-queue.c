/* Who gives way when the queue of samples that wait for unwind rules is full. */
#include "common/stream/batch.h"
#include "daemon/pipeline/pending-queue.h"

#define ROOM 120 /* samples */
#define STACK_BYTES 100000
#define PID_MAX 32

struct fixture {
    struct pending_queue *queue;
    struct process *processes[PID_MAX];
    int64_t now_ns;
    size_t added;
    size_t evicted;
};

static void count_eviction(void *context, const struct raw_sample *)
{
    ((struct fixture *)context)->evicted++;
}

static void set_up(struct fixture *fixture, const void *)
{
    fixture->queue = pending_queue_new((size_t)ROOM * STACK_BYTES, count_eviction, fixture);
}

static void tear_down(struct fixture *fixture, const void *)
{
    const GQueue *samples = pending_queue_samples(fixture->queue);
    g_assert_cmpuint(samples->length, ==, ROOM);
    g_assert_cmpuint(fixture->added, ==, ROOM + fixture->evicted);
    for (int64_t last_ns = 0; samples->head;) {
        struct raw_sample *oldest = samples->head->data;
        g_assert_cmpint(oldest->time_ns, >, last_ns);
        last_ns = oldest->time_ns;
        pending_queue_remove(fixture->queue, oldest);
    }
    pending_queue_free(fixture->queue);
    for (size_t pid = 0; pid < PID_MAX; pid++)
        g_clear_pointer(&fixture->processes[pid], process_free);
}

static void offer(struct fixture *fixture, uint32_t uid, uint32_t pid, uint32_t flags, int count)
{
    static const uint8_t stack[STACK_BYTES];
    if (!fixture->processes[pid])
        fixture->processes[pid] = process_new(identity_new(pid, 1, "work", NULL));
    fixture->processes[pid]->identity->uid = uid;
    struct user_state user = {.runs = &(struct stack_run){0, stack, STACK_BYTES}, .run_count = 1};
    for (int i = 0; i < count; i++) {
        struct kernel_event seen = {.time_ns = ++fixture->now_ns, .sample.user = &user};
        struct raw_sample sample = raw_sample_of(&seen, fixture->processes[pid]);
        sample.flags = flags;
        fixture->added += pending_queue_add(fixture->queue, &sample) != NULL;
    }
}

static int held_by(const struct fixture *fixture, uint32_t pid)
{
    int count = 0;
    for (const GList *link = pending_queue_samples(fixture->queue)->head; link; link = link->next)
        count += ((const struct raw_sample *)link->data)->identity->pid == pid;
    return count;
}

static void test_users_share_before_processes(struct fixture *fixture, const void *)
{
    for (uint32_t pid = 10; pid < 20; pid++)
        offer(fixture, 1000, pid, 0, ROOM);
    offer(fixture, 1001, 1, 0, ROOM);
    g_assert_cmpint(held_by(fixture, 1), ==, ROOM / 2);
    for (uint32_t pid = 10; pid < 20; pid++)
        offer(fixture, 1000, pid, 0, ROOM);
    g_assert_cmpint(held_by(fixture, 1), ==, ROOM / 2);
    for (uint32_t pid = 10; pid < 20; pid++)
        g_assert_cmpint(held_by(fixture, pid), ==, ROOM / 2 / 10);
}

static void test_a_small_process_loses_nothing(struct fixture *fixture, const void *)
{
    for (int round = 0; round < 10; round++) {
        offer(fixture, 1000, 1, 0, ROOM);
        offer(fixture, 1000, 2, 0, ROOM);
        offer(fixture, 1000, 3, 0, 2);
    }
    g_assert_cmpint(held_by(fixture, 3), ==, 20);
}

static void test_an_owner_may_be_learnt_meanwhile(struct fixture *fixture, const void *)
{
    offer(fixture, UID_UNKNOWN, 1, 0, ROOM);
    offer(fixture, 1000, 1, 0, 10);
    g_assert_cmpuint(fixture->evicted, ==, 10);
}

static void add(const char *path, void (*test)(struct fixture *, const void *))
{
    g_test_add(path, struct fixture, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/pending-queue/users", test_users_share_before_processes);
    add("/pending-queue/small-process", test_a_small_process_loses_nothing);
    add("/pending-queue/late-owner", test_an_owner_may_be_learnt_meanwhile);
    return g_test_run();
}
