/* The BPF functions that are loaded now. kallsyms has their names, but not where they end. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct bpf_function {
    uint64_t start;
    uint32_t size;
    char tagged_name[sizeof "bpf_prog_0123456789abcdef"]; /* how the kernel's name for it begins */
};

/* struct bpf_function. Empty without the right to see them. */
GArray *bpf_programs_list(void);
