/*
 * Finds the stacks that a call came from, when it continues on a stack that is not the thread's
 * own. The function that switched stacks must be able to return, so it keeps its old stack pointer:
 * in a callee-saved register, or on the new stack, where its callees save that register too. Such a
 * word, a link, is recognised by the return address just above the place that it points to.
 *
 * This decides only what is copied. The unwinder follows the unwind tables, so a word that is taken
 * for a link by mistake costs time, and changes no frame.
 */
#pragma once

#include "daemon/capture/bpf/range-list.h"
#include "daemon/capture/bpf/word-search.h"

/* A link to the thread's own stack may point this many words below a return address: a function can
 * push every callee-saved register first. A link to any other stack must point to a frame pointer's
 * slot or to the return address itself, since there are many more words to try. */
#define OWN_LINK_WORDS 7
#define OTHER_LINK_WORDS 2
/* The stacks between the current one and the thread's own are sought only this near the current
 * one. That spares most other pointers a read. */
#define LINK_REACH_BYTES (32 << 20)
/* The top of such a stack is unknown. Its range grows by this much at a time, for as long as there
 * is a return address in the range's last bytes. */
#define GROWTH_BYTES (32ull << 10)
#define LAST_BYTES (8 << 10)
#define LINK_TRIES_MAX 256
/* Interrupts are off during a search, so it may follow only this many pointers. A read that fails
 * may have faulted, which is slow, so it counts several times. */
#define LINK_READS_MAX 2048
#define FAILED_READ_COST 4
#define TRIED_WORDS 32

struct link_search {
    __u64 own_top;
    __u64 own_start; /* the lowest link to the thread's own stack, or `own_top` */
    __u64 range;     /* the index of the range that is being searched */
    __u64 register_number;
    __u64 tries_left;
    __s64 reads_left;
    __u64 tried[TRIED_WORDS]; /* a recursion has the same words in each frame */
};

/* The state of all the searches for a thread's stacks. */
struct stack_search {
    struct range_list list;
    struct word_search words;
    struct link_search links;
    __u64 registers[REGISTER_COUNT];
    __u64 frame[OWN_LINK_WORDS];
};

/* Spares most pointers to data a read. An aligned word counts only if it points into the program's
 * code, or into the libraries that were loaded before the first thread's data. */
static __always_inline int may_be_code(__u64 address, struct task_struct *task)
{
    struct mm_struct *memory = task->mm;
    return address % 4 || (address >= memory->start_code && address < memory->end_code) ||
           (address >= thread_pointer(&task->group_leader->thread) && address < memory->mmap_base);
}

/* Returns false if the read fails, or if the search has had its share of reads. */
static __always_inline int follow(struct link_search *links, void *to, __u32 size, __u64 address,
                                  struct task_struct *task, int is_remote)
{
    if (links->reads_left <= 0)
        return 0;
    int has_failed = read_guessed(to, size, address, task, is_remote);
    links->reads_left -= has_failed ? FAILED_READ_COST : 1;
    return !has_failed;
}

static __noinline int is_return_address(struct link_search *links, __u64 word,
                                        struct task_struct *task, int is_remote)
{
    __u64 code;
    return is_address(word) && may_be_code(word, task) &&
           follow(links, &code, sizeof code, word - sizeof code, task, is_remote) &&
           ends_in_call(code);
}

/* Whether one of the `count` words at `address` is a return address. */
static __always_inline int has_return_address(struct stack_search *search, __u64 address, int count,
                                              struct task_struct *task, int is_remote)
{
    if (!follow(&search->links, search->frame, count * WORD_BYTES, address, task, is_remote))
        return 0;
#pragma unroll
    for (int i = 0; i < count; i++)
        if (is_return_address(&search->links, search->frame[i], task, is_remote))
            return 1;
    return 0;
}

static __always_inline int may_try(struct link_search *links, __u64 word)
{
    __u64 *tried = &links->tried[word / (2 * WORD_BYTES) % TRIED_WORDS];
    if (*tried == word || !links->tries_left)
        return 0;
    *tried = word;
    links->tries_left--;
    return 1;
}

static __always_inline void try_link(struct stack_search *search, __u64 word,
                                     struct task_struct *task, int is_remote)
{
    struct link_search *links = &search->links;
    if (!is_word_address(word))
        return;
    const struct stack_range *range = range_at(&search->list, links->range);
    if (links->own_top - word < CAPTURE_STACK_MAX_BYTES) {
        if (word < links->own_start &&
            has_return_address(search, word, OWN_LINK_WORDS, task, is_remote))
            links->own_start = word;
    } else if (word - range->start + LINK_REACH_BYTES < 2 * LINK_REACH_BYTES &&
               word - range->start >= range->end - range->start && may_try(links, word) &&
               !is_listed(&search->list, word) &&
               has_return_address(search, word, OTHER_LINK_WORDS, task, is_remote)) {
        add_range(&search->list, (struct stack_range){word - RED_ZONE_BYTES, word + LAST_BYTES});
    }
}

/* Tries the next word: first the registers, and then each range, also those that are added. */
static __always_inline long seek_link(struct stack_search *search, struct task_struct *task,
                                      int is_remote)
{
    struct link_search *links = &search->links;
    __u64 word = 0;
    if (links->register_number < REGISTER_COUNT) {
        __u64 number = at_most(links->register_number++, REGISTER_COUNT - 1);
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number))
            word = search->registers[number];
    } else if (has_words_left(&search->words)) {
        word = take_guessed_word(&search->words, 0, task, is_remote);
        if (search->words.end - search->words.start < LAST_BYTES &&
            is_return_address(links, word, task, is_remote) &&
            !is_listed(&search->list, search->words.end)) {
            search->words.end += GROWTH_BYTES;
            range_at(&search->list, links->range)->end = search->words.end;
        }
    } else if (++links->range < search->list.count) {
        const struct stack_range *range = range_at(&search->list, links->range);
        begin_search(&search->words, range->start, range->end);
    } else {
        return 1;
    }
    try_link(search, word, task, is_remote);
    return links->reads_left <= 0;
}
DEFINE_SEARCH(seek_link)

/* Adds the stacks that lead from the list's last range to the thread's own stack, which ends at
 * `own_top`. If there is no way there, as from a coroutine, it adds nothing and returns false. */
static __always_inline int add_linked_stacks(struct stack_search *search, __u64 own_top,
                                             struct task_struct *task, int is_remote)
{
    struct link_search *links = &search->links;
    __u64 count = search->list.count;
    __builtin_memset(links, 0, sizeof *links);
    links->own_top = links->own_start = own_top;
    links->range = count - 1;
    links->tries_left = LINK_TRIES_MAX;
    links->reads_left = LINK_READS_MAX;
    struct stack_range *current = range_at(&search->list, links->range);
    __u64 end = current->end;
    current->end &= -WORD_BYTES;
    begin_search(&search->words, current->start + RED_ZONE_BYTES, current->end);
    RUN_SEARCH(seek_link, search, task, is_remote);

    if (links->own_start == links->own_top) {
        search->list.count = count;
        current->end = end;
        return 0;
    }
    add_range(&search->list,
              (struct stack_range){links->own_start - RED_ZONE_BYTES, links->own_top});
    return 1;
}

/* A call may also continue in an array on the thread's own stack, above the frames that it came
 * from. Every thread could be doing that, so only the frame pointer is tried. */
static __noinline void add_frames_below(struct stack_search *search, __u64 pointer, __u64 frame,
                                        struct task_struct *task, int is_remote)
{
    search->links.reads_left = LINK_READS_MAX;
    if (pointer - RED_ZONE_BYTES - frame < CAPTURE_STACK_MAX_BYTES && is_word_address(frame) &&
        has_return_address(search, frame, OTHER_LINK_WORDS, task, is_remote))
        add_range(&search->list,
                  (struct stack_range){frame - RED_ZONE_BYTES, frame + GROWTH_BYTES});
}
