#include "tests/unit/unwind/stopped-thread.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

GStrv read_maps(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

const char *find_mapping(char **maps, uint64_t address, uint64_t *start, uint64_t *end)
{
    for (char **line = maps; *line && **line; line++) {
        char *rest;
        *start = g_ascii_strtoull(*line, &rest, 16);
        *end = g_ascii_strtoull(rest + 1, NULL, 16);
        if (address >= *start && address < *end)
            return *line;
    }
    return NULL;
}

bool take_snapshot(pid_t tid, char **maps, uint8_t *bytes, struct snapshot *snapshot)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0)
        return false;
    *snapshot = (struct snapshot){
        .state.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                            r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
        .state.runs = &snapshot->run,
        .state.run_count = 1,
    };
    uint64_t start, end;
    if (!find_mapping(maps, r.rsp, &start, &end))
        return false;
    start = MAX(start, r.rsp - RED_ZONE_BYTES);
    size_t size = MIN(end - start, STACK_MAX_BYTES);
    snapshot->run = (struct stack_run){start, bytes, size};
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)start, size}, 1, 0) == (ssize_t)size;
}
