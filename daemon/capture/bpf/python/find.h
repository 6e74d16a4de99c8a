/*
 * Recognises a Python thread by looking at it, so that even a script's first sample has frames.
 *
 * Every version of CPython keeps a thread's PyThreadState under a pthread key, even while the GIL
 * is released. The state holds the thread's pthread_t, which is its thread pointer. The sizes of
 * the types that the state leads to then tell which version this is.
 */
#pragma once

#include <arch-libc.h>

#include "daemon/capture/bpf/python/walk.h"

/* Every layout's `state_thread_id` is among these words. */
#define PYTHON_THREAD_ID_FIRST_OFFSET 136
#define PYTHON_THREAD_ID_WORDS 6

static __always_inline int python_type_has_size(struct python_walker *walker, __u64 type,
                                                __u64 bytes, __u64 item_bytes)
{
    struct python_walk *walk = walker->walk;
    __u8 offset = walk->layout.type_basic_size;
    if (!python_read_object(walker, walk->object_bytes, offset + 16, type))
        return 0;
    __u64 type_of_types = PYTHON_WORD(walk->object_bytes, walk->layout.object_type);
    return PYTHON_WORD(walk->object_bytes, offset) == bytes &&
           PYTHON_WORD(walk->object_bytes + 8, offset) == item_bytes &&
           python_read_word(walker, type_of_types, walk->layout.object_type) == type_of_types;
}

static __always_inline int python_is_code_type(struct python_walker *walker, __u64 type)
{
    const struct python_layout *layout = &walker->walk->layout;
    return python_type_has_size(walker, type, layout->code_bytes, layout->code_item_bytes);
}

static __always_inline int python_candidate_is_own(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    return python_read_word(walker, walk->candidate, walk->layout.state_thread_id) ==
           walk->thread_pointer;
}

/* Sets `code_type`, and returns 1 to end the loop, if the candidate has this layout. */
static long python_try_layout(__u64 index, struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    python_set_layout(walk, index);
    if (!python_candidate_is_own(walker))
        return 0;
    python_start_at(walker, walk->candidate);
    if (!python_read_frame(walker))
        return 0;
    if (python_is_entry_frame(walk)) {
        walk->frame = PYTHON_WORD(walk->frame_bytes, walk->layout.frame_previous);
        if (!python_read_frame(walker))
            return 0;
    }

    __u64 type = python_read_word(walker, python_code_of_frame(walk), walk->layout.object_type);
    if (!python_is_code_type(walker, type))
        return 0;
    if (walk->layout.frame_words &&
        !python_type_has_size(walker, PYTHON_WORD(walk->frame_bytes, walk->layout.object_type),
                              walk->layout.frame_words * 8ull, 8))
        return 0;
    walk->code_type = type;
    return 1;
}

static __always_inline int python_candidate_may_be_own(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    __u64 *words = (__u64 *)walk->object_bytes;
    python_read(walker, words, PYTHON_THREAD_ID_WORDS * sizeof *words,
                walk->candidate + PYTHON_THREAD_ID_FIRST_OFFSET);
#pragma unroll
    for (int i = 0; i < PYTHON_THREAD_ID_WORDS; i++)
        if (words[i] == walk->thread_pointer)
            return 1;
    return 0;
}

/* Sets `thread_state`, and returns 1 to end the loop, if the key holds the thread's state. */
static long python_try_key(__u64 index, struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    __u64 slot = walk->is_glibc ? 2 * index + 1 : index;
    walk->candidate = walk->keys[at_most(slot, 2 * PYTHON_KEYS_IN_BLOCK - 1)];
    if (!python_is_pointer(walk->candidate))
        return 0;
    if (walk->code_type) {
        if (!python_candidate_is_own(walker))
            return 0;
    } else {
        if (!python_candidate_may_be_own(walker))
            return 0;
        walk->has_near_miss = 1;
        bpf_loop(PYTHON_LAYOUT_COUNT, python_try_layout, walker, 0);
        if (!walk->code_type)
            return 0;
    }
    walk->thread_state = walk->candidate;
    return 1;
}

/* glibc keeps the keys' values in blocks of {sequence number, value}, and musl in one array. */
static long python_try_block_of_keys(__u64 block, struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    __u64 bytes = walk->is_glibc ? sizeof walk->keys : sizeof walk->keys / 2;
    __u64 values = python_read_word(walker, walk->thread_pointer,
                                    walk->is_glibc ? GLIBC_KEY_BLOCKS_OFFSET + 8 * block
                                                   : MUSL_KEY_VALUES_OFFSET);
    if (values &&
        !python_read(walker, walk->keys, bytes, values + (walk->is_glibc ? 0 : block * bytes)))
        bpf_loop(PYTHON_KEYS_IN_BLOCK, python_try_key, walker, 0);
    return walk->thread_state != 0;
}

/* False for most threads that are not Python's, at the cost of two reads. */
static __always_inline int python_thread_has_keys(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    struct thread_control_block control;
    if (!python_read_object(walker, (__u8 *)&control, sizeof control, walk->thread_pointer) ||
        control.self != walk->thread_pointer)
        return 0;
    walk->is_glibc = is_control_block_of_glibc(&control);
    __u8 has_keys = 0;
    python_read(walker, &has_keys, sizeof has_keys,
                control.self + (walk->is_glibc ? GLIBC_HAS_KEYS_OFFSET : MUSL_HAS_KEYS_OFFSET));
    return has_keys & 1;
}

/* Returns a number that changes whenever the value of one of the thread's keys does, at the cost of
 * one read. Returns 0 unless all of the keys are in glibc's first block. */
static __always_inline __u64 python_hash_keys(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    if (!walk->is_glibc ||
        python_read(walker, walk->keys, sizeof walk->keys + sizeof walk->key_blocks,
                    walk->thread_pointer + GLIBC_KEY_BLOCKS_OFFSET - sizeof walk->keys))
        return 0;
    __u64 later_blocks = 0;
    __u64 hash = walk->thread_pointer;
#pragma unroll
    for (int i = 1; i < PYTHON_KEY_BLOCKS; i++)
        later_blocks |= walk->key_blocks[i];
#pragma unroll
    for (int i = 0; i < PYTHON_KEYS_IN_BLOCK; i++)
        hash = hash * 0x7feb352d + walk->keys[2 * i + 1];
    return later_blocks ? 0 : python_mix(walk->process_key, hash);
}

/* Call it after python_thread_has_keys(), with `code_type` and the layout set if they are known.
 * Returns whether this is a Python thread, and then they are set, as is `thread_state`. */
static __always_inline int python_find_thread(struct python_walker *walker)
{
    walker->walk->thread_state = walker->walk->has_near_miss = 0;
    bpf_loop(PYTHON_KEY_BLOCKS, python_try_block_of_keys, walker, 0);
    return walker->walk->thread_state != 0;
}
