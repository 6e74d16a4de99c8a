/*
 * step-stacks STEPS PERIOD_US COMMAND...: checks the unwinder against the calls that a real program
 * executes. At each tick it single-steps the thread for as long as that finds new instructions, and
 * keeps a shadow stack of the calls and returns.
 *
 * The shadow stack begins as the first whole stack. So a wrong first stack shows as well, once the
 * thread returns or another instruction's rule disagrees.
 *
 * It prints a line for each instruction and caller that it has checked: "whole", "incomplete",
 * "false" or "jumping", the file, and the offset in that file. The last is a whole stack in which a
 * thunk is under the function that has jumped to it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "tests/unit/unwind/stopped-thread.h"
#include "tests/unit/unwind/tracer.h"

#define IDLE_STEPS_MAX 200
#define CALL_MAX_BYTES 8
#define SYSCALL 0x050f
#define PAUSE 0x90f3
#define RETURN 0xc3
#define JUMP 0xe9
#define JUMP_BYTES 5

struct call {
    uint64_t cfa;
    uint64_t return_address;
};

struct stepper {
    int64_t steps_left;
    GHashTable *checked;
    char *code_maps;
    struct own_process *process;
    GArray *shadow; /* struct call, the outermost first; empty until a stack was whole */
    struct frame_list frames;
    uint8_t stack[STACK_MAX_BYTES];
};

static uint64_t peek(pid_t tid, uint64_t address)
{
    return ptrace(PTRACE_PEEKDATA, tid, address, NULL);
}

static void update_process(struct stepper *stepper, pid_t tid, char **maps)
{
    g_autoptr(GString) code = g_string_new("");
    for (char **line = maps; *line; line++)
        if (strstr(*line, " r-xp "))
            g_string_append_printf(code, "%s\n", *line);
    if (g_strcmp0(stepper->code_maps, code->str) != 0) {
        g_free(stepper->code_maps);
        stepper->code_maps = g_strdup(code->str);
        g_clear_pointer(&stepper->process, own_process_free);
        stepper->process = own_process_from_maps(tid, code->str, NULL);
    }
}

static struct call *call_at(GArray *shadow, size_t depth)
{
    return &g_array_index(shadow, struct call, shadow->len - depth);
}

/* A thunk that serves a computed goto has the goto's target for its caller. That frame has the
 * address that is in a register, and no return address on the stack. */
static bool has_target_frame(const struct frame_list *list, const struct user_state *state)
{
    for (int i = 0; list->count > 1 && i < REGISTER_IP; i++)
        if (state->registers[i] == (uintptr_t)list->frames[1].location &&
            list->frames[1].sp - list->frames[0].sp <= sizeof(uint64_t))
            return true;
    return false;
}

static bool agrees(GArray *shadow, const struct frame *frames, size_t count, bool is_whole)
{
    if (count > shadow->len + 1 || (is_whole && count <= shadow->len))
        return false;
    for (size_t i = 1; i < count; i++)
        if ((uintptr_t)frames[i].location + 1 != call_at(shadow, i)->return_address)
            return false;
    return true;
}

static void check(struct stepper *stepper, pid_t tid, char **maps)
{
    struct snapshot snapshot;
    if (!take_snapshot(tid, maps, stepper->stack, &snapshot))
        return;
    bool is_whole =
        own_process_unwind(stepper->process, &snapshot, &stepper->frames) == UNWIND_WHOLE;
    size_t skipped = has_target_frame(&stepper->frames, &snapshot.state);
    const struct frame *frames = stepper->frames.frames + skipped;
    size_t count = stepper->frames.count - skipped;
    if (is_whole && !stepper->shadow->len) {
        for (size_t i = count; i-- > 1;) {
            struct call call = {frames[i].sp, (uintptr_t)frames[i].location + 1};
            g_array_append_val(stepper->shadow, call);
        }
    }
    bool is_false = stepper->shadow->len && !agrees(stepper->shadow, frames, count, is_whole);

    uint64_t start, end, ip = snapshot.state.registers[REGISTER_IP];
    const char *line = find_mapping(maps, ip, &start, &end);
    if (line && strchr(line, '/'))
        printf("%s\t%s\t%" G_GINT64_MODIFIER "x\n",
               is_false    ? "false"
               : !is_whole ? "incomplete"
               : skipped   ? "jumping"
                           : "whole",
               strrchr(line, '/') + 1,
               ip - start + g_ascii_strtoull(strchr(line, ' ') + strlen(" r-xp "), NULL, 16));
}

/* A retpoline's call is never returned to. What follows it is a pause, or a jump to one. */
static bool is_speculation_trap(pid_t tid, uint64_t address)
{
    uint64_t code = peek(tid, address);
    if ((uint8_t)code == JUMP)
        code = peek(tid, address + JUMP_BYTES + (int32_t)(code >> 8));
    return (uint16_t)code == PAUSE;
}

static void follow_calls(GArray *shadow, pid_t tid, const struct user_regs_struct *before,
                         const struct user_regs_struct *after)
{
    while (shadow->len && call_at(shadow, 1)->cfa <= after->rsp)
        g_array_set_size(shadow, shadow->len - 1);
    if (!shadow->len || after->rsp != before->rsp - sizeof(uint64_t))
        return;
    struct call call = {before->rsp, peek(tid, after->rsp)};
    bool is_call = call.return_address - before->rip - 1 < CALL_MAX_BYTES &&
                   after->rip != call.return_address &&
                   !is_speculation_trap(tid, call.return_address);
    /* Code that has popped its return address pushes it back just before it returns. */
    if (is_call || (uint8_t)peek(tid, after->rip) == RETURN)
        g_array_append_val(shadow, call);
}

/* Leaves a thread that has exited for the tracer to collect. */
static bool step(pid_t tid)
{
    siginfo_t info = {0};
    return ptrace(PTRACE_SINGLESTEP, tid, NULL, NULL) == 0 &&
           waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
           info.si_code == CLD_TRAPPED && waitpid(tid, NULL, __WALL) == tid;
}

static bool step_for_a_while(void *context, pid_t tid)
{
    struct stepper *stepper = context;
    g_auto(GStrv) maps = read_maps(tid);
    update_process(stepper, tid, maps);
    GArray *shadow = g_array_set_size(stepper->shadow, 0);
    struct user_regs_struct before, now;
    for (unsigned idle = 0; idle < IDLE_STEPS_MAX && ptrace(PTRACE_GETREGS, tid, NULL, &now) == 0;
         idle++) {
        if (idle)
            follow_calls(shadow, tid, &before, &now);
        uint64_t caller = shadow->len ? call_at(shadow, 1)->return_address : 0;
        if (g_hash_table_add(stepper->checked, GSIZE_TO_POINTER(now.rip ^ caller << 24)) || !idle) {
            check(stepper, tid, maps);
            idle = 0;
        }
        before = now;
        /* A system call may wait for another thread, or change the mappings. */
        bool is_in_kernel = (int64_t)now.orig_rax >= 0 || (uint16_t)peek(tid, now.rip) == SYSCALL;
        if (--stepper->steps_left < 0 || is_in_kernel || !step(tid))
            break;
    }
    return stepper->steps_left > 0;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >, 3);
    static struct stepper stepper;
    stepper.steps_left = g_ascii_strtoll(argv[1], NULL, 10);
    stepper.checked = g_hash_table_new(NULL, NULL);
    stepper.shadow = g_array_new(FALSE, FALSE, sizeof(struct call));
    uint64_t period_ns = g_ascii_strtoull(argv[2], NULL, 10) * 1000;
    return tracer_run(argv + 3, period_ns, step_for_a_while, &stepper) ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
}
