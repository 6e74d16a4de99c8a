/* The BPF programs that are loaded now. kallsyms does not say where they end. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <stdint.h>

struct bpf_function {
    uint64_t start;
    uint32_t size;
    char tagged_name[sizeof "bpf_prog_0123456789abcdef"]; /* how the kernel's name for it begins */
    char program_name[BPF_OBJ_NAME_LEN];                  /* of a program's main function only */
    uint32_t btf_id;
    uint32_t type; /* in that BTF, or 0 */
};

/* struct bpf_function. Empty without the right to see them. */
GArray *bpf_programs_list(void);

/* As in kallsyms, which itself skips programs when others are unloaded while it is read. */
char *bpf_function_name(const struct bpf_function *function);
