#include "daemon/capture/waits/trace-program.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <malloc.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/os/thread-sync.h"

#include "daemon/capture/bpf/waits.skel.h"
#include "daemon/os/procfs/system.h"

/* A pass is one run of the iterator, which reads the stacks of waits that have none. While such
 * waits occur, passes run at this interval unless PASS_CPU_PERCENT slows them. */
#define PASS_INTERVAL_US 10000
/* A pass visits every task on the machine. Passes may use this share of one CPU. */
#define PASS_CPU_PERCENT 5
/* A pass that is stuck on a page fault keeps its thread and its ring after trace_program_free().
 * This limits how many can be stuck. */
#define STUCK_PROGRAMS_MAX 4

/* The iterator can sleep on a process's memory, so it runs as a job in the blocking pool. The job
 * and the event loop share this struct. */
struct trace_program {
    struct waits_skeleton *skeleton;
    int iterator_fd;
    uint64_t failed_passes; /* atomic */
    unsigned references;    /* atomic */

    pthread_mutex_t lock; /* protects the fields below */
    pthread_cond_t changed;
    bool is_stopped;
    bool has_new_choice;
    int64_t flush_until_ns;
    int64_t flushed_ns;
};

static void unref(void *pointer)
{
    struct trace_program *program = pointer;
    if (__atomic_sub_fetch(&program->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    fd_close(&program->iterator_fd);
    waits_skeleton__destroy(program->skeleton);
    pthread_mutex_destroy(&program->lock);
    pthread_cond_destroy(&program->changed);
    g_free(program);
}

/* Returns how long to pause before the next pass. The iterator writes to the ring, so read()
 * returns no data. */
static int64_t run_pass(struct trace_program *program, bool is_flushing)
{
    int64_t before_ns = clock_thread_cpu_ns();
    program->skeleton->bss->is_flushing = is_flushing;
    scoped_fd int fd = bpf_iter_create(program->iterator_fd);
    char nothing = 0;
    if (fd < 0 || read(fd, &nothing, sizeof nothing) < 0)
        __atomic_fetch_add(&program->failed_passes, 1, __ATOMIC_RELAXED);
    return MAX((clock_thread_cpu_ns() - before_ns) / NS_PER_US * 100 / PASS_CPU_PERCENT,
               PASS_INTERVAL_US);
}

static void run_passes(void *context)
{
    struct trace_program *program = context;
    pthread_mutex_lock(&program->lock);
    while (!program->is_stopped) {
        bool is_flushing = program->flushed_ns < program->flush_until_ns;
        bool is_due = is_flushing || program->has_new_choice;
        program->has_new_choice = false;
        pthread_mutex_unlock(&program->lock);

        int64_t began_ns = clock_boot_ns();
        is_due |= __atomic_exchange_n(&program->skeleton->bss->has_wait_without_stack, 0,
                                      __ATOMIC_SEQ_CST);
        int64_t pause_us = is_due ? run_pass(program, is_flushing) : PASS_INTERVAL_US;

        pthread_mutex_lock(&program->lock);
        if (is_flushing)
            program->flushed_ns = began_ns;
        /* The pause varies. Otherwise every pass would find a loop with the same period in the same
         * wait. */
        pause_us = (int64_t)((double)pause_us * g_random_double_range(0.7, 1));
        if (!program->is_stopped && !program->has_new_choice &&
            program->flushed_ns >= program->flush_until_ns)
            condition_wait_until(&program->changed, &program->lock,
                                 g_get_monotonic_time() + pause_us);
    }
    pthread_mutex_unlock(&program->lock);
}

static const struct queue_type passes_queue = {.max_threads = STUCK_PROGRAMS_MAX,
                                               .thread_name = "waits"};
static const struct job_type passes_job = {
    .run = run_passes, .free = unref, .queue = &passes_queue};

static bool load(struct trace_program *program, int jit_probes_fd, GError **error)
{
    struct waits_skeleton *skeleton = program->skeleton = waits_skeleton__open();
    if (!skeleton)
        return error_from_errno(error, "cannot open the BPF programs for --wall");
    skeleton->rodata->own_namespace = procfs_own_pid_namespace();
    skeleton->rodata->python_secret = (uint64_t)g_random_int() << 32 | g_random_int();
    skeleton->rodata->reads_python = !g_getenv("PROFD_NO_PYTHON");
    skeleton->rodata->iterator_writer = libbpf_num_possible_cpus();
    bpf_map__set_max_entries(skeleton->maps.writers, skeleton->rodata->iterator_writer + 1);
    if (bpf_map__reuse_fd(skeleton->maps.jit_probes, jit_probes_fd) < 0 ||
        waits_skeleton__load(skeleton) < 0 || waits_skeleton__attach(skeleton) < 0)
        return error_from_errno(error, "leave out --wall: the kernel refused its BPF programs, "
                                       "which need Linux 5.18 (PROFD_DEBUG=1 makes profd log why)");
    malloc_trim(0); /* parsing the kernel's BTF used megabytes */

    program->iterator_fd = fcntl(bpf_link__fd(skeleton->links.read_waits), F_DUPFD_CLOEXEC, 0);
    return program->iterator_fd >= 0 ||
           error_from_errno(error, "cannot keep the iterator for --wall");
}

struct trace_program *trace_program_load(struct blocking_pool *pool, int jit_probes_fd,
                                         GError **error)
{
    if (blocking_pool_count_all(pool, &passes_queue) >= STUCK_PROGRAMS_MAX) {
        error_set(error, ERROR_FAILED,
                  "leave out --wall for now: %d earlier uses still wait for a process's memory, "
                  "which is the limit; look for a hung file system",
                  STUCK_PROGRAMS_MAX);
        return NULL;
    }
    struct trace_program *program = g_new0(struct trace_program, 1);
    program->iterator_fd = -1;
    program->references = 1;
    pthread_mutex_init(&program->lock, NULL);
    condition_init(&program->changed);
    if (!load(program, jit_probes_fd, error)) {
        unref(program);
        return NULL;
    }
    program->references++;
    blocking_pool_start(pool, 0, &passes_job, program, NULL);
    return program;
}

void trace_program_free(struct trace_program *program)
{
    waits_skeleton__detach(program->skeleton);
    pthread_mutex_lock(&program->lock);
    program->is_stopped = true;
    pthread_cond_signal(&program->changed);
    pthread_mutex_unlock(&program->lock);
    unref(program);
}

int trace_program_ring_fd(const struct trace_program *program)
{
    return bpf_map__fd(program->skeleton->maps.wait_ring);
}

void trace_program_choose(struct trace_program *program, const struct process_rate *rates,
                          size_t count)
{
    int map = bpf_map__fd(program->skeleton->maps.chosen);
    program->skeleton->bss->chosen_ns = clock_boot_ns();
    for (size_t i = 0; i < count; i++) {
        uint32_t inherited = rates[i].wall_inherited;
        if (rates[i].wall)
            bpf_map_update_elem(map, &rates[i].pid, &inherited, BPF_ANY);
        else
            bpf_map_delete_elem(map, &rates[i].pid);
    }
    scoped_lock(&program->lock);
    program->has_new_choice = true;
    pthread_cond_signal(&program->changed);
}

void trace_program_note_probe(struct trace_program *program)
{
    __atomic_store_n(&program->skeleton->bss->has_wait_without_stack, 1, __ATOMIC_SEQ_CST);
}

void trace_program_drop(struct trace_program *program, uint32_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(program->skeleton->maps.chosen), &pid);
}

bool trace_program_flush(struct trace_program *program, int64_t until_ns)
{
    scoped_lock(&program->lock);
    if (until_ns > program->flush_until_ns) {
        program->flush_until_ns = until_ns;
        pthread_cond_signal(&program->changed);
    }
    return program->flushed_ns >= until_ns;
}

uint64_t trace_program_take_lost(struct trace_program *program)
{
    return __atomic_exchange_n(&program->skeleton->bss->waits_lost, 0, __ATOMIC_RELAXED) +
           __atomic_exchange_n(&program->failed_passes, 0, __ATOMIC_RELAXED);
}
