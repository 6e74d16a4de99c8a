/* How glibc and musl lay out a thread's own data on x86-64. */
#pragma once

#include <linux/types.h>

/* The start of the block that the thread pointer points to, in glibc and in musl. */
struct thread_control_block {
    __u64 self;
    __u64 dtv;
    __u64 library_words[2];
};

/* glibc repeats `self`, and then has flags. musl has the two links of a circular list of threads:
 * either both links point to `self` or neither does. */
static inline int is_control_block_of_glibc(const struct thread_control_block *control)
{
    return control->library_words[0] == control->self && control->library_words[1] != control->self;
}

/* Offsets from the thread pointer. In each library, the lowest bit of a byte says whether the
 * thread has ever set a pthread key. glibc has an array of pointers to blocks of values, and
 * musl 1.2 has a pointer to all the values. */
#define GLIBC_HAS_KEYS_OFFSET 0x610
#define GLIBC_KEY_BLOCKS_OFFSET 0x510
#define MUSL_HAS_KEYS_OFFSET 0x42
#define MUSL_KEY_VALUES_OFFSET 0x80
