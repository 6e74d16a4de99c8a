/*
 * stepper STEPS COMMAND...: runs a Python script until it stops itself, and then one instruction at
 * a time. After each one it runs BPF's own walk of the frames, and prints a line: the version
 * found, the status, and the functions from the root down.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define __noinline
#define bpf_loop(count, function, context, flags) \
    for (__u64 index_ = 0; index_ < (count) && !function(index_, context); index_++)

#include "daemon/capture/bpf/python/find.h"
#include "daemon/capture/bpf/python/frames.h"

#define CODES_MAX 1000

static pid_t child;
static struct {
    __u64 id;
    char name[100];
} codes[CODES_MAX];
static size_t code_count;

static long python_read(struct python_walker *walker, void *to, __u32 size, __u64 address)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)address, size};
    if (process_vm_readv(child, &local, 1, &remote, 1, 0) == size)
        return 0;
    memset(to, 0, size);
    return -1;
}

static const char *name_of(__u64 id)
{
    for (size_t i = 0; i < code_count; i++)
        if (codes[i].id == id)
            return codes[i].name;
    return NULL;
}

static int python_was_sent(struct python_walker *walker, __u64 id)
{
    return name_of(id) != NULL;
}

static void python_send_code(struct python_walker *walker, __u64 bytes)
{
    if (code_count == CODES_MAX)
        abort();
    codes[code_count].id = walker->code->id;
    snprintf(codes[code_count++].name, sizeof codes->name, "%.*s", walker->code->name.bytes,
             (char *)(walker->code + 1));
}

/* The daemon accepts an anchor on the stack only in a live frame, outside the previous anchor's. */
static int has_live_anchors(const struct python_walker *walker, __u64 stack_pointer)
{
    for (__u32 i = 0; i < walker->section->count; i++) {
        __u64 anchor = walker->section->frames[i].anchor;
        if (anchor && anchor < stack_pointer)
            return python_has_frame_objects(walker->walk->layout.minor);
        stack_pointer = anchor ? anchor + 1 : stack_pointer;
    }
    return 1;
}

static void print_walk(struct python_walker *walker, const struct user_regs_struct *registers)
{
    static const char *const statuses[] = {"whole", "cut", "without-innermost", "torn"};
    struct python_section *section = walker->section;
    walker->walk->thread_pointer = registers->fs_base;
    section->status = PYTHON_TORN;
    if (python_thread_has_keys(walker) && python_find_thread(walker))
        python_walk_frames(walker);
    if (section->status == PYTHON_TORN || !has_live_anchors(walker, registers->rsp)) {
        walker->walk->code_type = 0; /* so that the search, too, meets such moments */
        puts("- torn -");
        return;
    }
    printf("%u %s -", walker->walk->layout.minor, statuses[section->status]);
    for (__u32 i = section->count; i-- > 0;)
        if (section->frames[i].code_id)
            printf(";%s", name_of(section->frames[i].code_id));
    putchar('\n');
}

int main(int argc, char **argv)
{
    child = fork();
    if (!child) {
        ptrace(PTRACE_TRACEME);
        execv(argv[2], argv + 2);
        _exit(1);
    }
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
        ptrace(PTRACE_CONT, child, 0, 0);

    static struct python_walk walk = {.code_reads_max = PYTHON_CODE_READS_MAX};
    struct python_walker walker = {&walk, malloc(PYTHON_SECTION_MAX_BYTES),
                                   malloc(PYTHON_CODE_MAX_BYTES)};
    for (long steps = atol(argv[1]); steps > 0; steps--) {
        struct user_regs_struct registers;
        if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) || waitpid(child, &status, 0) != child ||
            ptrace(PTRACE_GETREGS, child, 0, &registers))
            return 1;
        print_walk(&walker, &registers);
    }
    kill(child, SIGKILL);
    return 0;
}
