#include "daemon/os/blocking-pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "common/error.h"
#include "common/scoped.h"
#include "daemon/os/timer.h"

#define LANE_MAX_THREADS 4
#define MAX_THREADS 256
#define STACK_BYTES (512u << 10)

/* Where threads leave their jobs. Counted, because a thread may outlive the loop. */
struct mailbox {
    GAsyncQueue *jobs;
    int event_fd;
};

struct lane {
    uint64_t key;
    GQueue waiting;
    unsigned threads;
    unsigned abandoned; /* of those */
    bool is_starved;
};

enum job_state {
    JOB_RUNNING,
    JOB_RETURNED,
    JOB_ABANDONED
};

struct job {
    const struct job_type *type;
    void *data;
    void *context;
    struct lane *lane;
    struct mailbox *mailbox;
    _Atomic enum job_state state;
    unsigned age_s; /* in ticks, so that time in which the daemon was stopped does not count */
};

struct blocking_pool {
    struct mailbox *mailbox;
    GHashTable *lanes;
    GQueue running; /* without the abandoned */
    GQueue refused; /* found no thread, and are yet to be told */
    GQueue starved; /* struct lane: those that wait for another lane's thread to end */
    unsigned threads;
    sd_event_source *mail;
    sd_event_source *tick;
};

static void job_free(void *pointer)
{
    struct job *job = pointer;
    if (job->data)
        job->type->free(job->data);
    g_free(job);
}

static void mailbox_clear(void *pointer)
{
    struct mailbox *mailbox = pointer;
    g_async_queue_unref(mailbox->jobs);
    fd_close(&mailbox->event_fd);
}

static void lane_free(void *pointer)
{
    struct lane *lane = pointer;
    g_queue_clear_full(&lane->waiting, job_free);
    g_free(lane);
}

static bool leave_running(struct job *job, enum job_state state)
{
    enum job_state expected = JOB_RUNNING;
    return atomic_compare_exchange_strong(&job->state, &expected, state);
}

static void *run_job(void *pointer)
{
    struct job *job = pointer;
    struct mailbox *mailbox = job->mailbox;
    job->type->run(job->data);
    if (!leave_running(job, JOB_RETURNED) && job->data)
        job->type->free(g_steal_pointer(&job->data));

    g_async_queue_push(mailbox->jobs, job);
    eventfd_write(mailbox->event_fd, 1);
    g_atomic_rc_box_release_full(mailbox, mailbox_clear);
    return NULL;
}

static bool start_thread(struct blocking_pool *pool, struct job *job)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);

    job->mailbox = g_atomic_rc_box_acquire(pool->mailbox);
    pthread_t thread;
    bool is_started = pthread_create(&thread, &attributes, run_job, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!is_started)
        g_atomic_rc_box_release_full(job->mailbox, mailbox_clear);
    return is_started;
}

static void run_close(void *fd)
{
    fd_close(fd);
}

static void free_close(void *fd)
{
    fd_close(fd);
    g_free(fd);
}

static const struct job_type close_job = {.run = run_close, .free = free_close, .limit_s = 2};

/* A lane of their own, so that closes do not wait for stuck opens. */
static uint64_t closing_key(uint64_t key)
{
    return ~key;
}

/* What the lane opened now could not be closed. */
static bool cannot_close(const struct blocking_pool *pool, const struct lane *lane)
{
    uint64_t key = closing_key(lane->key);
    const struct lane *closing = g_hash_table_lookup(pool->lanes, &key);
    return closing && closing->abandoned == LANE_MAX_THREADS;
}

/* Starts the jobs that it has room for, and refuses those that have no hope. May free the lane. */
static void advance_lane(struct blocking_pool *pool, struct lane *lane)
{
    while (lane->waiting.length > 0) {
        struct job *job = g_queue_peek_head(&lane->waiting);
        /* A close that was refused would run in the loop, so it waits as long as it must. */
        bool is_close = job->type == &close_job;
        bool has_room = lane->threads < LANE_MAX_THREADS &&
                        (is_close || (pool->threads < MAX_THREADS && !cannot_close(pool, lane)));
        if (has_room && start_thread(pool, job)) {
            g_queue_push_tail(&pool->running, g_queue_pop_head(&lane->waiting));
            lane->threads++;
            pool->threads++;
            timer_arm(pool->tick, 1000);
        } else if (lane->threads == 0 && pool->threads >= MAX_THREADS && pool->running.length > 0) {
            if (!lane->is_starved)
                g_queue_push_tail(&pool->starved, lane);
            lane->is_starved = true;
            break;
        } else if (lane->threads == (is_close ? 0 : lane->abandoned)) {
            g_queue_push_tail(&pool->refused, g_queue_pop_head(&lane->waiting));
            eventfd_write(pool->mailbox->event_fd, 1);
        } else {
            break;
        }
    }
    if (lane->threads == 0 && !lane->is_starved)
        g_hash_table_remove(pool->lanes, &lane->key);
}

static void advance_starved(struct blocking_pool *pool)
{
    for (guint left = pool->starved.length; left > 0; left--) {
        struct lane *lane = g_queue_pop_head(&pool->starved);
        lane->is_starved = false;
        advance_lane(pool, lane);
    }
}

static int on_mail(sd_event_source *source G_GNUC_UNUSED, int fd, uint32_t events G_GNUC_UNUSED,
                   void *context)
{
    struct blocking_pool *pool = context;
    eventfd_t count;
    eventfd_read(fd, &count);

    struct job *job;
    while ((job = g_async_queue_try_pop(pool->mailbox->jobs))) {
        bool is_abandoned = job->state == JOB_ABANDONED;
        g_queue_remove(&pool->running, job);
        pool->threads--;
        job->lane->threads--;
        job->lane->abandoned -= is_abandoned;
        advance_lane(pool, job->lane);
        if (!is_abandoned && job->type->finish)
            job->type->finish(job->context, job->data);
        job_free(job);
    }
    advance_starved(pool);
    while ((job = g_queue_pop_head(&pool->refused))) {
        if (job->type->finish)
            job->type->finish(job->context, NULL);
        job_free(job);
    }
    if (pool->running.length == 0)
        sd_event_source_set_enabled(pool->tick, SD_EVENT_OFF);
    return 0;
}

static int on_tick(sd_event_source *source, uint64_t now_us G_GNUC_UNUSED, void *context)
{
    struct blocking_pool *pool = context;
    g_autoptr(GList) jobs = g_list_copy(pool->running.head);
    for (GList *link = jobs; link; link = link->next) {
        struct job *job = link->data;
        if (++job->age_s <= job->type->limit_s || !leave_running(job, JOB_ABANDONED))
            continue;
        g_queue_remove(&pool->running, job);
        job->lane->abandoned++;
        advance_lane(pool, job->lane);
        if (job->type->finish)
            job->type->finish(job->context, NULL);
    }
    advance_starved(pool);
    if (pool->running.length > 0)
        timer_arm(source, 1000);
    return 0;
}

struct blocking_pool *blocking_pool_new(sd_event *loop, GError **error)
{
    scoped_fd int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot make an eventfd");
    g_autofree struct blocking_pool *pool = g_new0(struct blocking_pool, 1);
    int status = sd_event_add_io(loop, &pool->mail, fd, EPOLLIN, on_mail, pool);
    if (status < 0)
        return error_set(error, ERROR_FAILED, "cannot watch an eventfd: %s", g_strerror(-status));

    pool->mailbox = g_atomic_rc_box_new(struct mailbox);
    *pool->mailbox = (struct mailbox){g_async_queue_new_full(job_free), g_steal_fd(&fd)};
    pool->lanes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, lane_free);
    pool->tick = timer_new(loop, on_tick, pool);
    return g_steal_pointer(&pool);
}

void blocking_pool_free(struct blocking_pool *pool)
{
    sd_event_source_disable_unref(pool->mail);
    sd_event_source_disable_unref(pool->tick);
    g_queue_clear(&pool->running);
    g_queue_clear(&pool->starved);
    g_queue_clear_full(&pool->refused, job_free);
    g_hash_table_unref(pool->lanes);
    g_atomic_rc_box_release_full(pool->mailbox, mailbox_clear);
    g_free(pool);
}

void blocking_pool_start(struct blocking_pool *pool, uint64_t key, const struct job_type *type,
                         void *data, void *context)
{
    struct lane *lane = g_hash_table_lookup(pool->lanes, &key);
    if (!lane) {
        lane = g_new0(struct lane, 1);
        lane->key = key;
        g_hash_table_insert(pool->lanes, &lane->key, lane);
    }
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.type = type, .data = data, .context = context, .lane = lane};
    g_queue_push_tail(&lane->waiting, job);
    advance_lane(pool, lane);
}

void blocking_pool_close(struct blocking_pool *pool, uint64_t key, int *fd)
{
    if (*fd < 0)
        return;
    blocking_pool_start(pool, closing_key(key), &close_job, g_memdup2(fd, sizeof *fd), NULL);
    *fd = -1;
}
