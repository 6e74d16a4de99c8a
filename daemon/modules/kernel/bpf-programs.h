/* Lists the loaded BPF programs through bpf(), because kallsyms does not give their sizes. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <stdint.h>

struct bpf_function {
    uint64_t start;
    uint32_t size;
    char tagged_name[sizeof "bpf_prog_0123456789abcdef"]; /* the start of its name in kallsyms */
    char program_name[BPF_OBJ_NAME_LEN];                  /* set only for a main function */
    uint32_t btf_id;
    uint32_t type; /* its type id in that BTF, or 0 */
};

/* Returns an array of struct bpf_function, which is empty if the daemon may not see the
 * programs. */
GArray *bpf_programs_list(void);

/* Returns the name that kallsyms would give. kallsyms itself is unreliable: it skips programs when
 * others are unloaded while it is read. */
char *bpf_function_name(const struct bpf_function *function);
