/* Single-steps real code. At every instruction, it checks the unwound stack against the calls that
 * were executed. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/unwind/own-process.h"

#define STEPS_MAX 32768
#define CALLS_MAX 48
#define TRAP_FLAG 0x100

struct calls {
    size_t count;
    uintptr_t slots[CALLS_MAX];
    uintptr_t returns[CALLS_MAX];
};

struct step {
    struct snapshot snapshot;
    struct calls calls;
};

/* This state is static, since a signal handler gets no context argument. */
static struct {
    void *subject;
    uintptr_t top;
    uintptr_t last_ip;
    uintptr_t last_sp;
    struct calls calls;
    bool seen[1 << 20];
    struct step steps[STEPS_MAX];
    size_t step_count;
    uint8_t bytes[128 << 20];
    size_t used_bytes;
    volatile bool is_done;
} trace;

static _Alignas(16) uint8_t child_stack[256 << 10];
static struct frame_list frames;

__attribute__((no_sanitize("address"))) static void follow_calls(uintptr_t ip, uintptr_t sp)
{
    struct calls *calls = &trace.calls;
    while (calls->count && calls->slots[calls->count - 1] < sp)
        calls->count--;
    uintptr_t pushed = *(uintptr_t *)sp;
    if (sp == trace.last_sp - 8 && pushed - trace.last_ip - 2 < 7 && ip != pushed &&
        calls->count < CALLS_MAX) {
        calls->slots[calls->count] = sp;
        calls->returns[calls->count++] = pushed;
    }
    trace.last_ip = ip;
    trace.last_sp = sp;
}

static bool is_on_child_stack(uintptr_t sp)
{
    return sp - (uintptr_t)child_stack <= sizeof child_stack;
}

static void on_trap(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *argument)
{
    ucontext_t *context = argument;
    greg_t *registers = context->uc_mcontext.gregs;
    if (trace.is_done) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    follow_calls(registers[REG_RIP], registers[REG_RSP]);

    bool is_child = is_on_child_stack(registers[REG_RSP]);
    bool *seen = &trace.seen[((uintptr_t)registers[REG_RIP] * 2 + is_child) % sizeof trace.seen];
    if (*seen || trace.step_count == STEPS_MAX)
        return;
    *seen = true;
    struct step *step = &trace.steps[trace.step_count++];
    step->calls = trace.calls;
    uintptr_t top = is_child ? (uintptr_t)child_stack + sizeof child_stack : trace.top;
    trace.used_bytes += snapshot_take(&step->snapshot, context, top, trace.bytes + trace.used_bytes,
                                      sizeof trace.bytes - trace.used_bytes);
}

static void set_trap_flag(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void step_through(void (*function)(const void *), const void *argument)
{
    memset(trace.seen, 0, sizeof trace.seen);
    trace.step_count = trace.used_bytes = trace.calls.count = 0;
    trace.is_done = false;
    trace.top = own_stack_top();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = set_trap_flag, .sa_flags = SA_SIGINFO},
              NULL);
    raise(SIGUSR1);
    function(argument);
    trace.is_done = true;
}

static bool agrees_with_calls(const struct calls *calls)
{
    for (size_t i = 1; i <= calls->count && i < frames.count; i++)
        if ((uintptr_t)frames.frames[i].location != calls->returns[calls->count - i] - 1)
            return false;
    return true;
}

static void fail_at(const struct step *step, const char *fault)
{
    Dl_info place = {0};
    uintptr_t ip = step->snapshot.state.registers[REGISTER_IP];
    dladdr((void *)ip, &place);
    g_test_message("%s stack at %s+%#zx", fault, place.dli_fname, ip - (uintptr_t)place.dli_fbase);
    g_test_fail();
}

static void check_every_step(struct own_process *process)
{
    for (size_t i = 0; i < trace.step_count; i++) {
        const struct step *step = &trace.steps[i];
        if (own_process_unwind(process, &step->snapshot, &frames) != UNWIND_WHOLE)
            fail_at(step, "incomplete");
        else if (frames.count <= step->calls.count || !agrees_with_calls(&step->calls))
            fail_at(step, "false");
    }
}

static void load_and_run(const void *path)
{
    trace.subject = dlopen(path, RTLD_LAZY);
    g_assert_nonnull(trace.subject);
    int (*run)(int) = (int (*)(int))dlsym(trace.subject, "subject_run");
    g_assert_cmpint(run(12), >, 4567);
}

static void unload(G_GNUC_UNUSED const void *argument)
{
    dlclose(trace.subject);
}

/* Steps through the loader, _init, frame_dummy, the PLT, lazy binding, the library's own code and
 * _fini. */
static void test_library(const void *name)
{
    g_autofree char *path = g_test_build_filename(G_TEST_BUILT, name, NULL);
    g_autofree char *debug_path = g_test_build_filename(G_TEST_BUILT, "debug-frame.so", NULL);
    step_through(load_and_run, path);
    g_assert_cmpuint(trace.step_count, >, 1000);
    struct own_process *process = own_process_new(debug_path);
    check_every_step(process);

    step_through(unload, NULL);
    check_every_step(process);
    own_process_free(process);
}

static void read_clock(G_GNUC_UNUSED const void *argument)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static void test_vdso(void)
{
    step_through(read_clock, NULL);
    g_assert_cmpuint(trace.step_count, >, 20);
    struct own_process *process = own_process_new(NULL);
    check_every_step(process);
    own_process_free(process);
}

static int leave_at_once(G_GNUC_UNUSED void *argument)
{
    return 0;
}

/* AddressSanitizer's vfork moves its return address off the stack, where no unwinder sees it. */
pid_t libc_vfork(void) __asm__("__vfork") __attribute__((returns_twice));

static void start_children(G_GNUC_UNUSED const void *argument)
{
    pid_t child = clone(leave_at_once, child_stack + sizeof child_stack - 64,
                        CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    waitpid(child, NULL, 0);
    child = libc_vfork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static void test_clone_and_vfork(void)
{
    step_through(start_children, NULL);
    struct own_process *process = own_process_new(NULL);
    struct location *main_root = NULL;
    size_t child_steps = 0;
    for (size_t i = 0; i < trace.step_count; i++) {
        const struct step *step = &trace.steps[i];
        if (own_process_unwind(process, &step->snapshot, &frames) != UNWIND_WHOLE)
            fail_at(step, "incomplete");
        struct location *root = frames.frames[frames.count - 1].location;
        main_root = main_root ? main_root : root;
        bool is_child = is_on_child_stack(step->snapshot.state.registers[REGISTER_SP]);
        child_steps += is_child;
        if (is_child ? frames.count > 2 : root != main_root)
            fail_at(step, "false");
    }
    g_assert_cmpuint(child_steps, >, 5);
    own_process_free(process);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/stepping/eh-frame", "eh-frame.so", test_library);
    g_test_add_data_func("/stepping/debug-frame", "debug-frame.so", test_library);
    g_test_add_data_func("/stepping/separate-debug-frame", "stripped.so", test_library);
    g_test_add_data_func("/stepping/frame-pointers-only", "frame-pointers.so", test_library);
    g_test_add_data_func("/stepping/no-information", "bare.so", test_library);
    g_test_add_func("/stepping/vdso", test_vdso);
    g_test_add_func("/stepping/clone-and-vfork", test_clone_and_vfork);
    return g_test_run();
}
