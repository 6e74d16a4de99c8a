/* bpf-runner NAME SECONDS: loads a BPF program of that name, which is attached to nothing. Prints
 * "ready", waits for its input to end, and has the kernel run the program for that long. */
#include <assert.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../spin.h"

#define STEPS 10000

#define FUNCTION_TYPE 2

/* BTF that declares `void name(void)`. */
static int declare(const char *name)
{
    static struct {
        struct btf_header header;
        struct btf_type types[2];
        char strings[64];
    } btf = {
        .header = {BTF_MAGIC, BTF_VERSION, 0, sizeof btf.header, 0, sizeof btf.types,
                   sizeof btf.types, sizeof btf.strings},
        .types = {{.info = BTF_KIND_FUNC_PROTO << 24},
                  {.name_off = 1, .info = BTF_KIND_FUNC << 24, .type = 1}},
    };
    snprintf(btf.strings + 1, sizeof btf.strings - 1, "%s", name);

    static union bpf_attr request;
    request.btf = (uintptr_t)&btf;
    request.btf_size = sizeof btf;
    return (int)syscall(SYS_bpf, BPF_BTF_LOAD, &request, sizeof request);
}

static int load(const char *name)
{
    /* A loop, because an emulator would work out straight code once and for all. */
    static const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = STEPS},
        {.code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1},
        {.code = BPF_JMP | BPF_JNE | BPF_K, .off = -2},
        {.code = BPF_JMP | BPF_EXIT},
    };

    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)code;
    request.insn_cnt = sizeof code / sizeof code[0];
    request.license = (uintptr_t) "Dual MIT/GPL";
    snprintf(request.prog_name, sizeof request.prog_name, "%s", name);
    if (strlen(name) >= sizeof request.prog_name) {
        static const struct bpf_func_info function = {.type_id = FUNCTION_TYPE};
        request.prog_btf_fd = declare(name);
        request.func_info = (uintptr_t)&function;
        request.func_info_cnt = 1;
        request.func_info_rec_size = sizeof function;
    }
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
    request.test.repeat = 100;

    puts("ready");
    fflush(stdout);
    getchar();
    for (double end = thread_seconds() + strtod(argv[2], NULL); thread_seconds() < end;)
        assert(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof request) == 0);
    return 0;
}
