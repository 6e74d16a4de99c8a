#include "daemon/capture/waits/sweep-program.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/scoped.h"
#include "daemon/os/procfs/system.h"

#include "daemon/capture/bpf/sweep.skel.h"

/* One read stays well under the kernel's buffer of 32 KiB. If that overflowed, the kernel would run
 * the program for the same task again. */
#define STATES_AT_ONCE (24576 / sizeof(struct thread_state))

struct sweep_program {
    struct sweep_skeleton *skeleton;
};

static bool prepare(struct sweep_skeleton *skeleton)
{
    /* A security policy can allow an iterator to be attached, and still refuse every sweep. */
    scoped_fd int trial_fd = bpf_iter_create(bpf_link__fd(skeleton->links.read_states));
    if (trial_fd < 0)
        return false;
    volatile uint64_t word = (uint64_t)g_random_int() << 32 | g_random_int();
    skeleton->bss->known_address = (uintptr_t)&word;
    skeleton->bss->known_word = word;
    struct bpf_test_run_opts options = {.sz = sizeof options};
    return bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.prepare), &options) == 0;
}

struct sweep_program *sweep_program_load(int jit_probes_fd, GError **error)
{
    struct sweep_skeleton *skeleton = sweep_skeleton__open();
    if (!skeleton)
        return error_from_errno(error, "cannot open the BPF programs for waits");
    skeleton->rodata->own_namespace = procfs_own_pid_namespace();
    skeleton->rodata->python_secret = (uint64_t)g_random_int() << 32 | g_random_int();
    skeleton->rodata->reads_python = !g_getenv("PROFD_NO_PYTHON");
    if (bpf_map__reuse_fd(skeleton->maps.jit_probes, jit_probes_fd) < 0 ||
        sweep_skeleton__load(skeleton) < 0 || sweep_skeleton__attach(skeleton) < 0 ||
        !prepare(skeleton)) {
        error_from_errno(error, "the kernel refused the BPF programs for waits, which need "
                                "CONFIG_SCHED_INFO (PROFD_DEBUG=1 shows its reasons)");
        sweep_skeleton__destroy(skeleton);
        return NULL;
    }
    malloc_trim(0); /* parsing the kernel's BTF used megabytes */
    return g_memdup2(&(struct sweep_program){skeleton}, sizeof(struct sweep_program));
}

void sweep_program_free(struct sweep_program *program)
{
    sweep_skeleton__destroy(program->skeleton);
    g_free(program);
}

bool sweep_program_reads_memory(const struct sweep_program *program)
{
    return program->skeleton->bss->direct_map;
}

bool sweep_program_excludes_steal(const struct sweep_program *program)
{
    return program->skeleton->bss->is_steal_excluded;
}

int sweep_program_ring_fd(const struct sweep_program *program)
{
    return bpf_map__fd(program->skeleton->maps.sweep_ring);
}

static bool iterate(const struct bpf_link *link, thread_state_handler *handler, void *context)
{
    scoped_fd int fd = bpf_iter_create(bpf_link__fd(link));
    struct thread_state states[STATES_AT_ONCE];
    ssize_t bytes = -1;
    while (fd >= 0 && (bytes = read(fd, states, sizeof states)) > 0)
        for (size_t i = 0; i < (size_t)bytes / sizeof *states; i++)
            handler(context, &states[i]);
    return bytes == 0;
}

bool sweep_program_read_states(struct sweep_program *program, thread_state_handler *handler,
                               void *context)
{
    program->skeleton->bss->clock_offset_ns = 0;
    clock_thread_cpu_ns(); /* for measure_clock() */
    return iterate(program->skeleton->links.read_states, handler, context);
}

void sweep_program_pick(struct sweep_program *program, uint32_t tid)
{
    program->skeleton->bss->picked[tid % SWEEP_PICK_BITS / 8] |= 1 << tid % 8;
}

void sweep_program_unpick(struct sweep_program *program, uint32_t tid)
{
    program->skeleton->bss->picked[tid % SWEEP_PICK_BITS / 8] &= ~(1 << tid % 8);
}

bool sweep_program_read_stacks(struct sweep_program *program, thread_state_handler *handler,
                               void *context)
{
    program->skeleton->bss->was_ring_full = 0;
    return iterate(program->skeleton->links.read_stacks, handler, context) &&
           program->skeleton->bss->was_ring_full;
}

struct thread_watch *sweep_program_watches(const struct sweep_program *program)
{
    return program->skeleton->bss->watches;
}

void sweep_program_set_watch_count(struct sweep_program *program, uint32_t count)
{
    program->skeleton->bss->watch_count = count;
    __atomic_store_n(&program->skeleton->bss->is_sweeping, 0, __ATOMIC_RELEASE);
}
