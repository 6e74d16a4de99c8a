/* This file uses pthread locks and embedded list links, because ThreadSanitizer cannot see GLib's
 * locks or its allocator for links. */
#include "daemon/os/blocking-pool.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "common/error.h"
#include "daemon/os/procfs/process.h"
#include "daemon/os/thread-sync.h"
#include "daemon/os/timer.h"

/* The most threads for all jobs that have a time limit, and no `max_threads_in_all`. */
#define SHARED_THREADS_MAX 256
#ifdef __SANITIZE_THREAD__
#define STACK_BYTES (4u << 20) /* ThreadSanitizer keeps about 1 MB of data on each stack */
#else
#define STACK_BYTES (512u << 10)
#endif
#define IDLE_THREAD_US (2 * G_USEC_PER_SEC)
#define TICK_MS 1000

/* Limits for blocking_pool_call(). */
#define CALL_POLL_US 1000
#define CALL_SLEEP_MAX_US 50000
#define CALLS_MAX 64
/* Rate limit: callers may spend a twentieth of the time waiting for calls that sleep. One burst of
 * such waits may last about 200 ms. */
#define CALL_SLEEP_COST_FACTOR 20
#define CALL_SLEEP_BURST_US INT64_C(200000)

static const struct queue_type default_queue = {.max_threads = 4};
/* Closes have separate queues, so that they do not wait behind stuck opens. */
static const struct queue_type close_queue = {.max_threads = 4};
static const struct queue_type call_queue = {.max_threads = CALLS_MAX};

struct queue_id {
    const struct queue_type *type;
    uint64_t key;
};

/* A limit on threads that several queues share. */
struct thread_limit {
    unsigned max_threads;
    unsigned threads; /* includes the threads of abandoned jobs */
    unsigned abandoned;
};

/* A queue exists only while it has jobs. */
struct queue {
    struct queue_id id;
    GQueue waiting;
    unsigned threads; /* includes the threads of abandoned jobs */
    unsigned abandoned;
    bool is_starved;
    GList starved_link;
};

struct blocking_job {
    const struct job_type *type;
    void *data;
    void *context;
    struct queue_id queue;
    struct thread_limit *limit; /* or NULL */
    GList link;        /* in the queue's `waiting`, then in the pool's `timed`, then in `done` */
    unsigned age_s;    /* seconds counted by on_tick(), so a stopped daemon's jobs do not age */
    pid_t tid;         /* of its thread; 0 until the job runs */
    bool has_returned; /* set only for blocking_pool_call() */
    bool is_abandoned;
    bool is_refused;
    bool is_cancelled; /* used only by the event loop */
};

struct thread {
    struct blocking_pool *pool;
    struct blocking_job *job; /* NULL while the thread is idle */
    pthread_cond_t has_job;
    GList idle_link;
};

struct blocking_pool {
    sd_event_source *done_source;
    sd_event_source *tick;

    pthread_mutex_t lock;     /* protects the fields below, and all queues, jobs and threads */
    pthread_cond_t job_ended; /* for callers that wait */
    unsigned references;      /* the owner and each thread, because threads can outlive the owner */
    bool is_freed;
    bool is_ticking;
    int done_fd;        /* an eventfd that wakes the event loop */
    GHashTable *queues; /* struct queue_id -> struct queue */
    GQueue timed;       /* running jobs that have a time limit and are not yet abandoned */
    GQueue done;        /* jobs that wait for the event loop to finish them */
    GQueue starved;     /* queues that have jobs, and could not get a single thread */
    GQueue idle;        /* threads, the most recently used first, so that spare ones time out */
    struct thread_limit shared_limit;
    GHashTable *type_limits; /* struct queue_type * -> struct thread_limit */
    int64_t sleep_repaid_us; /* when the rate limit on sleeping calls allows a full burst again */
};

static guint queue_id_hash(const void *pointer)
{
    const struct queue_id *id = pointer;
    return g_direct_hash(id->type) ^ (guint)(id->key ^ id->key >> 32);
}

static gboolean queue_id_equal(const void *left, const void *right)
{
    const struct queue_id *a = left;
    const struct queue_id *b = right;
    return a->type == b->type && a->key == b->key;
}

static struct queue *find_queue(const struct blocking_pool *pool, struct queue_id id)
{
    return g_hash_table_lookup(pool->queues, &id);
}

static struct queue *find_or_add_queue(struct blocking_pool *pool, struct queue_id id)
{
    struct queue *queue = find_queue(pool, id);
    if (!queue) {
        queue = g_new(struct queue, 1);
        *queue = (struct queue){.id = id, .starved_link.data = queue};
        g_hash_table_insert(pool->queues, &queue->id, queue);
    }
    return queue;
}

static struct thread_limit *find_or_add_limit(struct blocking_pool *pool,
                                              const struct job_type *type)
{
    if (!type->queue || !type->queue->max_threads_in_all)
        return type->limit_s ? &pool->shared_limit : NULL;
    struct thread_limit *limit = g_hash_table_lookup(pool->type_limits, type->queue);
    if (!limit) {
        limit = g_new(struct thread_limit, 1);
        *limit = (struct thread_limit){.max_threads = type->queue->max_threads_in_all};
        g_hash_table_insert(pool->type_limits, (void *)type->queue, limit);
    }
    return limit;
}

static void *pop(GQueue *list)
{
    GList *link = g_queue_pop_head_link(list);
    return link ? link->data : NULL;
}

static void job_free(struct blocking_job *job)
{
    if (job->data)
        job->type->free(job->data);
    g_free(job);
}

/* A close is never refused, because the event loop would then have to close the descriptor. */
static bool can_be_refused(const struct blocking_job *job)
{
    return job->type->limit_s && job->queue.type != &close_queue;
}

static void hand_to_loop(struct blocking_pool *pool, struct blocking_job *job)
{
    g_queue_push_tail_link(&pool->done, &job->link);
    eventfd_write(pool->done_fd, 1);
}

static void unlock_and_unref(struct blocking_pool *pool)
{
    bool is_last = --pool->references == 0;
    pthread_mutex_unlock(&pool->lock);
    if (!is_last)
        return;
    g_hash_table_unref(pool->queues);
    g_hash_table_unref(pool->type_limits);
    pthread_cond_destroy(&pool->job_ended);
    pthread_mutex_destroy(&pool->lock);
    g_free(pool);
}

static void *run_thread(void *pointer);

/* Gives the job to an idle thread or a new one. Returns false if no thread can be created. */
static bool assign_thread(struct blocking_pool *pool, struct blocking_job *job)
{
    struct thread *thread = pop(&pool->idle);
    if (thread) {
        thread->job = job;
        pthread_cond_signal(&thread->has_job);
        return true;
    }
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);

    thread = g_new(struct thread, 1);
    *thread = (struct thread){.pool = pool, .job = job, .idle_link.data = thread};
    pthread_t id;
    bool is_started = pthread_create(&id, &attributes, run_thread, thread) == 0;
    pthread_attr_destroy(&attributes);
    if (is_started)
        pool->references++;
    else
        g_free(thread);
    return is_started;
}

/* True if all close threads for the queue are stuck, so that more opens would leak descriptors. */
static bool are_closes_stuck(const struct blocking_pool *pool, const struct queue *queue)
{
    const struct queue *closes = find_queue(pool, (struct queue_id){&close_queue, queue->id.key});
    return queue->id.type == &default_queue && closes &&
           closes->abandoned == close_queue.max_threads;
}

/* Starts as many waiting jobs as the thread limits allow. Refuses a job that could start only if a
 * stuck thread returned. Frees the queue if it is empty. */
static void advance_queue(struct blocking_pool *pool, struct queue *queue)
{
    for (struct blocking_job *job; (job = g_queue_peek_head(&queue->waiting));) {
        struct thread_limit *limit = job->limit;
        bool is_full =
            limit && limit->threads >= limit->max_threads && queue->id.type != &close_queue;
        bool has_room = queue->threads < queue->id.type->max_threads && !is_full &&
                        !(can_be_refused(job) && are_closes_stuck(pool, queue));
        if (has_room && assign_thread(pool, job)) {
            pop(&queue->waiting);
            queue->threads++;
            if (limit)
                limit->threads++;
            if (job->type->limit_s)
                g_queue_push_tail_link(&pool->timed, &job->link);
        } else if (!queue->threads &&
                   (!can_be_refused(job) || (is_full && limit->threads > limit->abandoned))) {
            if (!queue->is_starved)
                g_queue_push_tail_link(&pool->starved, &queue->starved_link);
            queue->is_starved = true;
            break;
        } else if (can_be_refused(job) && queue->threads == queue->abandoned) {
            job->is_refused = true;
            hand_to_loop(pool, pop(&queue->waiting));
        } else {
            break;
        }
    }
    if (!queue->threads && !queue->is_starved)
        g_hash_table_remove(pool->queues, &queue->id);
}

static void advance_starved(struct blocking_pool *pool)
{
    for (guint left = pool->starved.length; left > 0; left--) {
        struct queue *queue = pop(&pool->starved);
        queue->is_starved = false;
        advance_queue(pool, queue);
    }
}

/* The `tick` timer is needed only while a job can time out, or a queue is waiting for a thread. */
static bool needs_tick(const struct blocking_pool *pool)
{
    return pool->timed.length > 0 || pool->starved.length > 0;
}

/* Runs the thread's job. The pool is locked on entry and on return, but not while the job runs. */
static void run_job(struct blocking_pool *pool, struct thread *thread)
{
    struct blocking_job *job = thread->job;
    job->tid = gettid();
    pthread_mutex_unlock(&pool->lock);
    const char *name = job->queue.type->thread_name;
    char old_name[16] = "";
    if (name) {
        pthread_getname_np(pthread_self(), old_name, sizeof old_name);
        pthread_setname_np(pthread_self(), name);
    }
    job->type->run(job->data);

    pthread_mutex_lock(&pool->lock);
    if (job->type->limit_s && !job->is_abandoned)
        g_queue_unlink(&pool->timed, &job->link);
    bool is_awaited = job->queue.type == &call_queue && !job->is_abandoned;
    /* Freeing the data can block too, so it happens here unless someone needs the data. */
    if (!is_awaited && (!job->type->finish || job->is_abandoned || pool->is_freed)) {
        pthread_mutex_unlock(&pool->lock);
        if (job->data)
            job->type->free(g_steal_pointer(&job->data));
        pthread_mutex_lock(&pool->lock);
    }
    if (name)
        pthread_setname_np(pthread_self(), old_name);

    struct queue *queue = find_queue(pool, job->queue);
    queue->threads--;
    queue->abandoned -= job->is_abandoned;
    if (job->limit) {
        job->limit->threads--;
        job->limit->abandoned -= job->is_abandoned;
    }
    if (is_awaited)
        job->has_returned = true;
    else if (job->type->finish && !pool->is_freed)
        hand_to_loop(pool, job);
    else
        g_free(job);

    thread->job = NULL;
    g_queue_push_head_link(&pool->idle, &thread->idle_link);
    advance_queue(pool, queue);
    advance_starved(pool);
    if (needs_tick(pool) && !pool->is_ticking && !pool->is_freed)
        eventfd_write(pool->done_fd, 1);
    pthread_cond_broadcast(&pool->job_ended);
}

static void *run_thread(void *pointer)
{
    g_autofree struct thread *thread = pointer;
    struct blocking_pool *pool = thread->pool;
    pthread_mutex_lock(&pool->lock);
    condition_init(&thread->has_job);
    while (thread->job) {
        run_job(pool, thread);
        int64_t until_us = g_get_monotonic_time() + IDLE_THREAD_US;
        while (!thread->job && !pool->is_freed &&
               condition_wait_until(&thread->has_job, &pool->lock, until_us))
            continue;
    }
    g_queue_unlink(&pool->idle, &thread->idle_link);
    pthread_cond_destroy(&thread->has_job);
    unlock_and_unref(pool);
    return NULL;
}

/* Finishes and frees a job, which must be in no list. The pool is unlocked during the callbacks. */
static void finish_job(struct blocking_pool *pool, struct blocking_job *job)
{
    pthread_mutex_unlock(&pool->lock);
    if (job->type->finish && !job->is_abandoned && !job->is_cancelled)
        job->type->finish(job->context, job->is_refused ? NULL : job->data);
    job_free(job);
    pthread_mutex_lock(&pool->lock);
}

static void update_tick(struct blocking_pool *pool)
{
    pool->is_ticking = needs_tick(pool);
    if (pool->is_ticking)
        timer_arm(pool->tick, TICK_MS);
    else
        sd_event_source_set_enabled(pool->tick, SD_EVENT_OFF);
}

static int on_done(sd_event_source *, int fd, uint32_t, void *context)
{
    struct blocking_pool *pool = context;
    scoped_lock(&pool->lock);
    eventfd_t count;
    eventfd_read(fd, &count);
    for (guint left = pool->done.length; left > 0; left--)
        finish_job(pool, pop(&pool->done));
    update_tick(pool);
    return 0;
}

static int on_tick(sd_event_source *, uint64_t, void *context)
{
    struct blocking_pool *pool = context;
    g_autoptr(GPtrArray) overdue = g_ptr_array_new();
    pthread_mutex_lock(&pool->lock);
    for (guint left = pool->timed.length; left > 0; left--) {
        struct blocking_job *job = pop(&pool->timed);
        if (++job->age_s <= job->type->limit_s) {
            g_queue_push_tail_link(&pool->timed, &job->link);
            continue;
        }
        job->is_abandoned = true;
        struct queue *queue = find_queue(pool, job->queue);
        queue->abandoned++;
        job->limit->abandoned++;
        advance_queue(pool, queue);
        if (job->type->finish)
            g_ptr_array_add(overdue, job);
    }
    advance_starved(pool);
    update_tick(pool);
    pthread_mutex_unlock(&pool->lock);

    /* These jobs stay valid, because only the event loop frees a job that has a `finish`. */
    for (guint i = 0; i < overdue->len; i++) {
        const struct blocking_job *job = overdue->pdata[i];
        if (!job->is_cancelled)
            job->type->finish(job->context, NULL);
    }
    return 0;
}

struct blocking_pool *blocking_pool_new(sd_event *loop, GError **error)
{
    scoped_fd int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot make an eventfd");
    g_autofree struct blocking_pool *pool = g_new0(struct blocking_pool, 1);
    int status = sd_event_add_io(loop, &pool->done_source, fd, EPOLLIN, on_done, pool);
    if (status < 0)
        return error_set(error, ERROR_FAILED, "cannot watch an eventfd: %s", g_strerror(-status));

    pthread_mutex_init(&pool->lock, NULL);
    condition_init(&pool->job_ended);
    pool->references = 1;
    pool->done_fd = g_steal_fd(&fd);
    pool->queues = g_hash_table_new_full(queue_id_hash, queue_id_equal, NULL, g_free);
    pool->shared_limit.max_threads = SHARED_THREADS_MAX;
    pool->type_limits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pool->tick = timer_new(loop, on_tick, pool);
    return g_steal_pointer(&pool);
}

/* Moves each waiting job for which can_be_refused() is true to the list `dropped`. */
static void drop_waiting_jobs(void *, void *value, void *dropped)
{
    struct queue *queue = value;
    for (guint left = queue->waiting.length; left > 0; left--) {
        struct blocking_job *job = pop(&queue->waiting);
        g_queue_push_tail_link(can_be_refused(job) ? dropped : &queue->waiting, &job->link);
    }
}

void blocking_pool_free(struct blocking_pool *pool)
{
    sd_event_source_disable_unref(pool->done_source);
    sd_event_source_disable_unref(pool->tick);

    pthread_mutex_lock(&pool->lock);
    pool->is_freed = true;
    fd_close(&pool->done_fd);
    GQueue dropped = pool->done;
    g_queue_init(&pool->done);
    g_hash_table_foreach(pool->queues, drop_waiting_jobs, &dropped);
    for (GList *link = pool->idle.head; link; link = link->next)
        pthread_cond_signal(&((struct thread *)link->data)->has_job);
    unlock_and_unref(pool);

    for (struct blocking_job *job; (job = pop(&dropped));)
        job_free(job);
}

struct blocking_job *blocking_pool_start(struct blocking_pool *pool, uint64_t key,
                                         const struct job_type *type, void *data, void *context)
{
    struct queue_id id = {type->queue ?: &default_queue, key};
    struct blocking_job *job = g_new(struct blocking_job, 1);
    *job = (struct blocking_job){type, data, context, id, .link.data = job};

    scoped_lock(&pool->lock);
    job->limit = find_or_add_limit(pool, type);
    struct queue *queue = find_or_add_queue(pool, id);
    g_queue_push_tail_link(&queue->waiting, &job->link);
    advance_queue(pool, queue);
    update_tick(pool);
    return job;
}

void blocking_job_cancel(struct blocking_job *job)
{
    job->is_cancelled = true;
}

static void run_close(void *fd)
{
    fd_close(fd);
}

void blocking_pool_close(struct blocking_pool *pool, uint64_t key, int *fd)
{
    static const struct job_type close_job = {
        .run = run_close, .free = g_free, .limit_s = 2, .queue = &close_queue};
    if (*fd >= 0)
        blocking_pool_start(pool, key, &close_job, g_memdup2(fd, sizeof *fd), NULL);
    *fd = -1;
}

/* Charges one poll interval to the rate limit. Returns false if the limit is reached. */
static bool charge_sleep(struct blocking_pool *pool)
{
    int64_t now_us = g_get_monotonic_time();
    if (pool->sleep_repaid_us > now_us + CALL_SLEEP_BURST_US * CALL_SLEEP_COST_FACTOR)
        return false;
    pool->sleep_repaid_us =
        MAX(pool->sleep_repaid_us, now_us) + (int64_t)CALL_POLL_US * CALL_SLEEP_COST_FACTOR;
    return true;
}

/* Waits until the job has returned, or has slept too long. */
static void await_call(struct blocking_pool *pool, const struct blocking_job *job)
{
    for (int64_t slept_us = 0;;) {
        int64_t until_us = g_get_monotonic_time() + CALL_POLL_US;
        while (!job->has_returned && condition_wait_until(&pool->job_ended, &pool->lock, until_us))
            continue;
        if (job->has_returned)
            return;
        /* Unlocks the pool, so that a thread that only waits for the lock is not seen as asleep. */
        pid_t tid = job->tid;
        pthread_mutex_unlock(&pool->lock);
        struct procfs_status status;
        bool is_asleep = tid && !(procfs_read_status(tid, &status) && status.is_runnable);
        pthread_mutex_lock(&pool->lock);
        if (!is_asleep || job->has_returned)
            continue;
        slept_us += CALL_POLL_US;
        if (slept_us > CALL_SLEEP_MAX_US || !charge_sleep(pool))
            return;
    }
}

void *blocking_pool_call(struct blocking_pool *pool, uint64_t key, const struct job_type *type,
                         void *data)
{
    bool has_room = blocking_pool_count_all(pool, &call_queue) < CALLS_MAX;
    struct blocking_job *job = g_new(struct blocking_job, 1);
    *job = (struct blocking_job){.type = type, .data = data, .queue = {&call_queue, key}};
    scoped_lock(&pool->lock);
    const struct queue *existing = find_queue(pool, job->queue);
    if (!has_room || pool->is_freed || (existing && existing->abandoned) ||
        !assign_thread(pool, job)) {
        job_free(job);
        return NULL;
    }
    struct queue *queue = find_or_add_queue(pool, job->queue);
    queue->threads++;
    await_call(pool, job);
    if (job->has_returned) {
        g_free(job);
        return data;
    }
    job->is_abandoned = true;
    queue->abandoned++;
    return NULL;
}

unsigned blocking_pool_count(struct blocking_pool *pool, const struct queue_type *type,
                             uint64_t key)
{
    scoped_lock(&pool->lock);
    const struct queue *queue = find_queue(pool, (struct queue_id){type, key});
    return queue ? queue->waiting.length + queue->threads : 0;
}

unsigned blocking_pool_count_all(struct blocking_pool *pool, const struct queue_type *type)
{
    scoped_lock(&pool->lock);
    unsigned count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, pool->queues);
    for (struct queue *queue; g_hash_table_iter_next(&each, NULL, (void **)&queue);)
        if (queue->id.type == type)
            count += queue->waiting.length + queue->threads;
    return count;
}

bool blocking_pool_drain(struct blocking_pool *pool, const struct queue_type *type, uint64_t key,
                         unsigned timeout_ms)
{
    struct queue_id id = {type, key};
    int64_t until_us = g_get_monotonic_time() + timeout_ms * INT64_C(1000);
    scoped_lock(&pool->lock);
    for (;;) {
        GList *link = pool->done.head;
        while (link && !queue_id_equal(&((struct blocking_job *)link->data)->queue, &id))
            link = link->next;
        if (link) {
            g_queue_unlink(&pool->done, link);
            finish_job(pool, link->data);
        } else if (!find_queue(pool, id)) {
            return true;
        } else if (!condition_wait_until(&pool->job_ended, &pool->lock, until_us)) {
            return false;
        }
    }
}
