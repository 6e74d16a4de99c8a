/* Bounds a size or an index in a way that every verifier follows. */
#pragma once

#include <linux/types.h>

/* Returns the lesser of the two, where `limit` is a constant. In BPF it is assembly, because the
 * compiler may test one copy of a value and use another, and the verifier then knows no bound. */
#ifdef __bpf__
#define at_most(value, limit)                                                      \
    ({                                                                             \
        __u64 bounded = (value);                                                   \
        asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded) : "i"(limit)); \
        bounded;                                                                   \
    })
#else
#define at_most(value, limit) ((__u64)(value) < (limit) ? (__u64)(value) : (limit))
#endif
