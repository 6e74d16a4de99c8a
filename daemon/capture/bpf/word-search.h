/* Goes through a range of a task's memory word by word, for the searches that find its stacks. */
#pragma once

#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/device-memory.h"

#define WORD_BYTES sizeof(__u64)
/* A search looks at no more words than this in one sample. */
#define SEARCH_MAX_WORDS 32768
#define CHUNK_WORDS 64
#define CHUNK_BYTES (CHUNK_WORDS * WORD_BYTES)
#define LOWEST_ADDRESS 0x10000
#define HIGHEST_ADDRESS (1ull << 47)

/* It is kept in a map, so that the verifier does not track it. */
struct word_search {
    __u64 start; /* the words from `start` to `end` are still to come */
    __u64 end;
    __u64 chunk_address;
    __u64 checked_page; /* for take_guessed_word() */
    __u64 above;        /* for lowest_word() */
    __u64 lowest;
    __u64 chunk[CHUNK_WORDS];
};

struct search_loop {
    void *state;
    struct task_struct *task;
};

/* Defines the two callbacks of bpf_loop() for step(state, task, is_remote), which returns 1 to end
 * the loop. The verifier refuses a read of another task in a program that cannot sleep, even on a
 * path that is not taken. */
#define DEFINE_SEARCH(step)                                          \
    static long step##_own(__u32 index, struct search_loop *loop)    \
    {                                                                \
        return step(loop->state, loop->task, 0);                     \
    }                                                                \
    static long step##_remote(__u32 index, struct search_loop *loop) \
    {                                                                \
        return step(loop->state, loop->task, 1);                     \
    }

#define RUN_SEARCH(step, state, task, is_remote)                         \
    bpf_loop(SEARCH_MAX_WORDS, (is_remote) ? step##_remote : step##_own, \
             &(struct search_loop){state, task}, 0)

/* An address is checked before it is read, because a read that faults is slow. */
static __always_inline int is_address(__u64 word)
{
    return word - LOWEST_ADDRESS < HIGHEST_ADDRESS - LOWEST_ADDRESS;
}

static __always_inline int is_word_address(__u64 word)
{
    return word % WORD_BYTES == 0 && is_address(word);
}

static __always_inline void begin_search(struct word_search *search, __u64 start, __u64 end)
{
    search->start = start & -WORD_BYTES;
    search->end = end & -WORD_BYTES;
    search->chunk_address = search->checked_page = 1;
}

static __always_inline int has_words_left(const struct word_search *search)
{
    return search->start < search->end;
}

/* Takes the lowest word that is left, or the highest. A page that cannot be read counts as one word
 * of 0. */
static __always_inline __u64 take_word(struct word_search *search, int is_highest,
                                       struct task_struct *task, int is_remote)
{
    __u64 address = is_highest ? search->end - WORD_BYTES : search->start;
    __u64 step = WORD_BYTES;
    if ((address & -CHUNK_BYTES) != search->chunk_address) {
        search->chunk_address = address & -CHUNK_BYTES;
        if (read_user(search->chunk, CHUNK_BYTES, search->chunk_address, task, is_remote))
            step = CAPTURE_PAGE_BYTES;
    }
    if (is_highest)
        search->end = address & -step;
    else
        search->start = (address & -step) + step;
    return search->chunk[address / WORD_BYTES % CHUNK_WORDS];
}

/* Like take_word(), in a range whose bounds are a guess. A device's page is not read. */
static __always_inline __u64 take_guessed_word(struct word_search *search, int is_highest,
                                               struct task_struct *task, int is_remote)
{
    __u64 page = (is_highest ? search->end - 1 : search->start) & -(__u64)CAPTURE_PAGE_BYTES;
    if (page == search->checked_page || readable_end(page, task)) {
        search->checked_page = page;
        return take_word(search, is_highest, task, is_remote);
    }
    if (is_highest)
        search->end = page;
    else
        search->start = page + CAPTURE_PAGE_BYTES;
    return 0;
}

static __always_inline void keep_lowest(struct word_search *search, __u64 word)
{
    if (word > search->above && word < search->lowest)
        search->lowest = word;
}

static __always_inline long seek_lowest(struct word_search *search, struct task_struct *task,
                                        int is_remote)
{
    if (!has_words_left(search))
        return 1;
    keep_lowest(search, take_word(search, 0, task, is_remote));
    return 0;
}
DEFINE_SEARCH(seek_lowest)

/* After begin_search(), returns the lowest word between `above` and `below`, or else `below`. */
static __always_inline __u64 lowest_word(struct word_search *search, __u64 above, __u64 below,
                                         struct task_struct *task, int is_remote)
{
    search->above = above;
    search->lowest = below;
    RUN_SEARCH(seek_lowest, search, task, is_remote);
    return search->lowest;
}
