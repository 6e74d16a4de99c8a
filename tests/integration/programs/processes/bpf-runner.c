/* bpf-runner NAME SECONDS: loads a BPF program of that name, which is attached to nothing. Prints
 * "ready", waits for its input to end, and has the kernel run the program for that long. */
#include <assert.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../spin.h"

#define STEPS 2000

static int load(const char *name)
{
    static struct bpf_insn code[STEPS + 2];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (int i = 1; i <= STEPS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[STEPS + 1].code = BPF_JMP | BPF_EXIT;

    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)code;
    request.insn_cnt = STEPS + 2;
    request.license = (uintptr_t) "Dual MIT/GPL";
    snprintf(request.prog_name, sizeof request.prog_name, "%s", name);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

FRAME int main(int argc, char **argv)
{
    assert(argc == 3);
    static char packet[64];
    static union bpf_attr request;
    int program = load(argv[1]);
    assert(program >= 0);
    request.test.prog_fd = program;
    request.test.data_in = (uintptr_t)packet;
    request.test.data_size_in = sizeof packet;
    request.test.repeat = 1000;

    puts("ready");
    fflush(stdout);
    getchar();
    for (double end = thread_seconds() + strtod(argv[2], NULL); thread_seconds() < end;)
        assert(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof request) == 0);
    return 0;
}
