/*
 * Implements libprofd's five calls. When a daemon is running, each call reads the clock and writes
 * a record to the mark ring. Without a daemon, the calls only track their nesting, and try to
 * connect once a second. The code takes no locks. The API has no handle, so all state is global or
 * thread-local.
 */
#pragma GCC visibility push(default)
#include "include/profd.h"
#pragma GCC visibility pop

#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "client/libprofd/handover.h"
#include "client/libprofd/ring-writer.h"

_Static_assert(PROFD_NAME_MAX == MARK_NAME_MAX_BYTES, "one limit");

#define RELAXED memory_order_relaxed
#define FAST_PATH __attribute__((always_inline)) static inline
/* `process.suspensions` holds the nesting depth in its low 32 bits, and counts changes in its high
 * bits. The count lets compare-and-swap notice a suspend that was followed by a resume. */
#define ONE_CHANGE (UINT64_C(1) << 32)

static struct {
    struct mark_ring *_Atomic ring;
    /* A replaced ring stays mapped as `retired`, because a thread may still be writing to it. At
     * the next replacement it becomes `spare`, and a later ring reuses its address. */
    struct mark_ring *_Atomic retired;
    struct mark_ring *_Atomic spare;
    _Atomic uint64_t unread;
    _Atomic time_t failed_second;
    _Atomic uint64_t suspensions;
    /* Holds tid << 1 | suspended for each thread that has ever suspended itself, so that
     * write_state() can repeat the suspensions in a new ring. */
    _Atomic uint32_t thread_slots[MARK_RING_THREADS];
    pthread_key_t exit_key;
    bool has_exit_key;
} process;

/* Any other TLS model may call malloc(), which is not safe in a signal handler. */
static _Thread_local volatile struct {
    uint32_t tid;
    uint32_t slot; /* 1 + the index in `thread_slots`; 0 before the first suspend */
    uint32_t suspensions;
    uint32_t regions;
    uint64_t begun; /* bit N is set if the MARK_BEGIN at depth N was written to the ring */
} thread __attribute__((tls_model("initial-exec")));

FAST_PATH int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void register_thread(void)
{
    int saved = errno;
    thread.tid = gettid();
    if (process.has_exit_key)
        pthread_setspecific(process.exit_key, &process);
    errno = saved;
}

FAST_PATH uint32_t own_tid(void)
{
    if (!thread.tid)
        register_thread();
    return thread.tid;
}

/* Writes the current suspensions into a new ring, dated at the ring's creation. A concurrent
 * suspend or resume has a later time, so it overrides these records. */
static void write_state(struct mark_ring *ring)
{
    struct record record = {.kind = MARK_PROCESS_SUSPEND, .time_ns = ring->created_ns};
    if ((uint32_t)process.suspensions)
        ring_write(ring, record);
    record.kind = MARK_THREAD_SUSPEND;
    for (size_t i = 0; i < MARK_RING_THREADS; i++) {
        uint32_t slot = atomic_load_explicit(&process.thread_slots[i], RELAXED);
        record.tid = slot >> 1;
        if (slot & 1)
            ring_write(ring, record);
    }
}

static void keep_spare(struct mark_ring *address)
{
    if (address)
        process.spare = address;
}

/* Returns false if another thread has already replaced `old`. */
static bool replace_ring(struct mark_ring *old, struct mark_ring *ring)
{
    if (!atomic_compare_exchange_strong(&process.ring, &old, ring))
        return false;
    if (old) {
        if (!old->tail)
            profd_handover_log("profd has not read the ring", "see `journalctl -u profd`");
        process.unread += ring_count_unread(old);
        keep_spare(atomic_exchange(&process.retired, old));
    }
    return true;
}

/* Creates a ring, and sends it to the daemon. If several threads get here at once, each creates a
 * ring instead of waiting, and all use the one that is installed first. */
static bool offer_ring(struct mark_ring *old, int socket_fd)
{
    int fd = -1;
    struct mark_ring *ring = profd_handover_create(atomic_exchange(&process.spare, NULL), &fd);
    bool offered = ring;
    if (ring) {
        ring->created_ns = now_ns();
        ring->expires_ns = ring->created_ns + MARK_RING_LEASE_NS;
        if (replace_ring(old, ring)) {
            ring->unread_before = atomic_exchange(&process.unread, 0);
            ring->clock_offset_ns = profd_handover_clock_offset_ns();
            write_state(ring);
            offered = profd_handover_send(socket_fd, fd);
            if (!offered)
                replace_ring(ring, NULL);
        } else {
            keep_spare(ring);
        }
    }
    if (fd >= 0)
        close(fd);
    return offered;
}

__attribute__((cold)) static struct mark_ring *reconnect(struct mark_ring *old)
{
    int saved = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int socket_fd = profd_handover_connect();
    if (socket_fd < 0 || !offer_ring(old, socket_fd)) {
        process.failed_second = time(NULL);
        /* If the daemon exists but is busy, keep the old ring: the daemon will read it later. */
        if (old && errno != ENOENT && errno != ECONNREFUSED)
            old->expires_ns = now_ns() + MARK_RING_LEASE_NS;
        else
            replace_ring(old, NULL);
    }
    if (socket_fd >= 0)
        close(socket_fd);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
    return process.ring;
}

/* Returns the ring and sets *time_ns, or returns NULL if there is no daemon. After a failure to
 * connect, it does not try again within the same second. That check uses time(), which is the
 * cheapest clock. */
FAST_PATH struct mark_ring *current_ring(int64_t *time_ns)
{
    struct mark_ring *ring = atomic_load_explicit(&process.ring, memory_order_acquire);
    if (ring) {
        *time_ns = now_ns();
        if (*time_ns < atomic_load_explicit(&ring->expires_ns, RELAXED))
            return ring;
    } else if (time(NULL) == atomic_load_explicit(&process.failed_second, RELAXED)) {
        return NULL;
    }
    ring = reconnect(ring);
    *time_ns = now_ns();
    return ring;
}

/* Returns the name's length. Most names fit in one cell of the ring (12 bytes), and for those this
 * loop is cheaper than calling strnlen(). */
FAST_PATH uint32_t measure_name(const char *name)
{
#pragma GCC unroll 13
    for (uint32_t length = 0; length <= MARK_CELL_TEXT_BYTES; length++)
        if (!name[length])
            return length;
    return strnlen(name, PROFD_NAME_MAX + 1);
}

FAST_PATH bool write_named(struct mark_ring *ring, struct record record, const char *name)
{
    record.name = name;
    record.length = name ? measure_name(name) : 0;
    if (record.length > PROFD_NAME_MAX) {
        record.length = PROFD_NAME_MAX;
        while (record.length > PROFD_NAME_MAX - 3 && (name[record.length] & 0xc0) == 0x80)
            record.length--;
    }
    record.tid = own_tid();
    return ring_write(ring, record);
}

void profd_mark(const char *name)
{
    struct record record = {.kind = MARK_MOMENT};
    struct mark_ring *ring = current_ring(&record.time_ns);
    if (ring)
        write_named(ring, record, name);
}

/* profd_begin() increments the depth first, and profd_end() decrements it last, so that the regions
 * of a signal handler nest inside the interrupted region. */
void profd_begin(const char *name)
{
    struct record record = {.kind = MARK_BEGIN, .depth = thread.regions++};
    struct mark_ring *ring = current_ring(&record.time_ns);
    if (!ring)
        return;
    if (record.depth >= MARK_REGION_MAX_DEPTH)
        ring_count_drop(ring);
    else if (write_named(ring, record, name))
        thread.begun |= UINT64_C(1) << record.depth;
}

void profd_end(void)
{
    if (!thread.regions)
        return;
    struct record record = {.kind = MARK_END, .tid = thread.tid, .depth = thread.regions - 1};
    if (record.depth < MARK_REGION_MAX_DEPTH && thread.begun >> record.depth & 1) {
        thread.begun &= ~(UINT64_C(1) << record.depth);
        struct mark_ring *ring = current_ring(&record.time_ns);
        if (ring)
            ring_write(ring, record);
    }
    thread.regions = record.depth;
}

/* Claims a free entry of `process.thread_slots` for this thread. If none is free, `thread.slot`
 * becomes MARK_RING_THREADS + 1, which means "no slot". */
static void claim_slot(void)
{
    uint32_t taken = own_tid() << 1;
    uint32_t at = 0;
    for (; at < MARK_RING_THREADS; at++) {
        uint32_t vacant = 0;
        if (!process.thread_slots[at] &&
            atomic_compare_exchange_strong(&process.thread_slots[at], &vacant, taken))
            break;
    }
    thread.slot = at + 1;
}

FAST_PATH void write_thread_change(struct mark_ring *ring, enum mark_kind kind, int64_t time_ns)
{
    uint32_t at = thread.slot - 1;
    if (!ring_write(ring, (struct record){.kind = kind, .tid = thread.tid, .time_ns = time_ns}) &&
        at < MARK_RING_THREADS)
        ring_spill(ring, &ring->thread_spills[at], thread.tid,
                   mark_change(time_ns, kind == MARK_THREAD_SUSPEND));
}

FAST_PATH void change_thread(bool suspended)
{
    if (!thread.slot)
        claim_slot();
    uint32_t at = thread.slot - 1;
    if (at < MARK_RING_THREADS)
        atomic_store_explicit(&process.thread_slots[at], thread.tid << 1 | suspended, RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    int64_t time_ns = 0;
    struct mark_ring *ring = current_ring(&time_ns);
    if (ring)
        write_thread_change(ring, suspended ? MARK_THREAD_SUSPEND : MARK_THREAD_RESUME, time_ns);
}

/* current_ring() reads the clock after `process.suspensions` is loaded and before the
 * compare-and-swap. So the records' times are in the same order as the suspends and resumes. */
FAST_PATH void change_process(bool suspended)
{
    struct record record = {.kind = suspended ? MARK_PROCESS_SUSPEND : MARK_PROCESS_RESUME};
    struct mark_ring *ring = NULL;
    uint64_t before = process.suspensions;
    do {
        if (!suspended && !(uint32_t)before)
            return;
        ring = current_ring(&record.time_ns);
    } while (!atomic_compare_exchange_weak(&process.suspensions, &before,
                                           before + (suspended ? ONE_CHANGE + 1 : ONE_CHANGE - 1)));
    if ((uint32_t)before != (suspended ? 0 : 1))
        return;
    /* If another thread installed a new ring meanwhile, that ring may hold the state from before
     * this change. Write to the new ring, with a time after its creation. */
    struct mark_ring *latest = process.ring;
    if (latest != ring)
        record.time_ns = now_ns();
    if (latest && !ring_write(latest, record))
        ring_spill(latest, &latest->process_spill, 0, mark_change(record.time_ns, suspended));
}

void profd_suspend(enum profd_scope scope)
{
    if (scope == PROFD_PROCESS)
        change_process(true);
    else if (scope == PROFD_THREAD && thread.suspensions++ == 0)
        change_thread(true);
}

void profd_resume(enum profd_scope scope)
{
    if (scope == PROFD_PROCESS)
        change_process(false);
    else if (scope == PROFD_THREAD && thread.suspensions && --thread.suspensions == 0)
        change_thread(false);
}

/* Clears the thread's state, because the kernel may reuse its id for another thread. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    uint32_t at = thread.slot - 1;
    if (at < MARK_RING_THREADS)
        process.thread_slots[at] = 0;
    struct mark_ring *ring = process.ring;
    if (ring && (thread.suspensions || thread.begun))
        write_thread_change(ring, MARK_THREAD_EXIT, now_ns());
    thread.tid = thread.slot = thread.suspensions = thread.regions = 0;
    thread.begun = 0;
}

/* The child inherits the suspension of the thread that forked it. Report the suspension to the
 * daemon at once, because the child may never call libprofd. */
static void on_fork_in_child(void)
{
    /* Detach from the parent's rings: the child may switch to another user, who must not write
     * records in the parent's name. */
    process.retired = profd_handover_detach(process.retired);
    process.spare = profd_handover_detach(process.spare);
    keep_spare(profd_handover_detach(atomic_exchange(&process.ring, NULL)));
    process.unread = 0;
    for (size_t i = 0; i < MARK_RING_THREADS; i++)
        if (atomic_load_explicit(&process.thread_slots[i], RELAXED))
            process.thread_slots[i] = 0;
    thread.tid = thread.slot = 0;
    thread.begun = 0;
    int64_t time_ns = 0;
    if (thread.suspensions)
        change_thread(true);
    else if ((uint32_t)process.suspensions)
        current_ring(&time_ns);
}

/* In a statically linked program, priority 101 runs this before the program's own constructors,
 * which may call libprofd. */
__attribute__((constructor(101))) static void on_load(void)
{
    process.has_exit_key = pthread_key_create(&process.exit_key, on_thread_exit) == 0;
    pthread_atfork(NULL, NULL, on_fork_in_child);
}

__attribute__((destructor(101))) static void on_unload(void)
{
    if (process.has_exit_key)
        pthread_key_delete(process.exit_key);
    process.has_exit_key = false;
}
