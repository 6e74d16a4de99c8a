/*
 * Finds the stacks of a thread that runs OCaml 5. OCaml code runs on stacks on the heap, one for
 * each effect handler, and switches to the thread's own stack for C code and the collector. The
 * search of stack-links.h cannot serve: nothing shows that a call on the thread's own stack came
 * from elsewhere, and one handler's stack leads to the next through a descriptor.
 *
 * The layouts are those of caml_domain_state, stack_info, stack_handler and c_stack_link in OCaml's
 * runtime. They decide only what is copied; OCaml's unwind tables lead from stack to stack.
 */
#pragma once

#include "daemon/capture/bpf/stack-links.h"
#include "daemon/capture/bpf/thread-locals.h"
#include "daemon/capture/bpf/thread-notes.h"

/* OCaml's default limit is 1 GiB. */
#define OCAML_STACK_MAX_BYTES (4ull << 30)
#define OCAML_HANDLER_BYTES 32
#define OCAML_PARENT_OFFSET 24
/* How much of the C stack is searched for the call from OCaml. */
#define OCAML_SEARCHED_BYTES (64 << 10)

struct ocaml_domain {
    __u64 young_limit;
    __u64 young_pointer;
    __u64 young_start;
    __u64 young_end;
    __u64 young_trigger;
    __u64 current_stack;
    __u64 unused[2];
    __u64 c_link;
};

/* It lies at the bottom of its stack. The handler lies at the top. */
struct ocaml_stack {
    __u64 saved_sp;
    __u64 unused;
    __u64 handler;
};

/* The top of the C frames: a return address into OCaml's runtime, and then the start of a
 * c_stack_link. */
struct ocaml_c_call {
    __u64 return_address;
    __u64 stack;
    __u64 saved_sp;
};

struct ocaml_thread {
    struct stack_search search;
    __u64 pointer; /* the thread's stack pointer */
    __u64 c_link;  /* its address, on the thread's own stack */
    __u64 stack_address;
    struct ocaml_stack stack;
    struct ocaml_domain domain;
    struct ocaml_c_call call;
};

static __noinline int read_ocaml_stack(struct ocaml_thread *ocaml, __u64 address,
                                       struct task_struct *task, int is_remote)
{
    struct ocaml_stack *stack = &ocaml->stack;
    ocaml->stack_address = address;
    return is_word_address(address) &&
           !read_guessed(stack, sizeof *stack, address, task, is_remote) &&
           stack->handler - address < OCAML_STACK_MAX_BYTES &&
           stack->saved_sp - address <= stack->handler - address;
}

static __always_inline int ocaml_stack_holds(const struct ocaml_thread *ocaml, __u64 address)
{
    return address > ocaml->stack_address && address <= ocaml->stack.handler;
}

/* Fails while another thread has the domain, since threads take turns at one. */
static __noinline int read_ocaml_domain(struct ocaml_thread *ocaml, __u64 address,
                                        struct task_struct *task, int is_remote)
{
    struct ocaml_domain *domain = &ocaml->domain;
    if (!address || read_guessed(domain, sizeof *domain, address, task, is_remote) ||
        domain->young_start >= domain->young_end || domain->young_pointer > domain->young_end ||
        domain->young_trigger - domain->young_start > domain->young_end - domain->young_start ||
        !read_ocaml_stack(ocaml, domain->current_stack, task, is_remote))
        return 0;
    struct range_list *list = &ocaml->search.list;
    ocaml->c_link = domain->c_link;
    return ocaml_stack_holds(ocaml, ocaml->pointer) ||
           (domain->c_link >= ocaml->pointer &&
            domain->c_link < range_at(list, list->count - 1)->end);
}

/* OCaml code keeps its domain in a register, and C code in thread-local storage. A value that is
 * not in both is never followed. */
static __always_inline __u64 domain_in_register(struct stack_search *search,
                                                struct task_struct *task, int is_remote)
{
    __u64 domain = search->registers[OCAML_REGISTER_DOMAIN];
    __u64 self = thread_pointer(&task->thread);
    if (!is_word_address(domain))
        return 0;
    begin_search(&search->words, all_thread_locals_start(&search->words, task, is_remote), self);
    return lowest_word(&search->words, domain - 1, domain + 1, task, is_remote) == domain ? domain
                                                                                          : 0;
}

static __always_inline long seek_c_link(struct ocaml_thread *ocaml, struct task_struct *task,
                                        int is_remote)
{
    struct word_search *words = &ocaml->search.words;
    struct ocaml_c_call *call = &ocaml->call;
    if (!has_words_left(words))
        return 1;
    call->return_address = call->stack;
    call->stack = call->saved_sp;
    call->saved_sp = take_word(words, 0, task, is_remote);
    if (!is_word_address(call->stack) || call->saved_sp - call->stack - 1 >= OCAML_STACK_MAX_BYTES)
        return 0;
    if (!is_return_address(&ocaml->search.links, call->return_address, task, is_remote) ||
        !read_ocaml_stack(ocaml, call->stack, task, is_remote) ||
        ocaml->stack.saved_sp != call->saved_sp ||
        !has_return_address(&ocaml->search, call->saved_sp, OTHER_LINK_WORDS, task, is_remote))
        return !--ocaml->search.links.tries_left;
    ocaml->c_link = words->start - 2 * WORD_BYTES;
    return 1;
}
DEFINE_SEARCH(seek_c_link)

/* Finds the OCaml stack of a thread that has let go of its domain, or was never seen with it. */
static __always_inline int find_c_link(struct ocaml_thread *ocaml, struct task_struct *task,
                                       int is_remote)
{
    struct stack_search *search = &ocaml->search;
    __u64 end = range_at(&search->list, search->list.count - 1)->end;
    begin_search(&search->words, ocaml->pointer,
                 nearer_top(ocaml->pointer, end, ocaml->pointer + OCAML_SEARCHED_BYTES));
    ocaml->c_link = ocaml->call.stack = ocaml->call.saved_sp = 0;
    search->links.tries_left = LINK_TRIES_MAX;
    search->links.reads_left = LINK_READS_MAX;
    RUN_SEARCH(seek_c_link, ocaml, task, is_remote);
    return ocaml->c_link != 0;
}

/* Returns whether the thread is in OCaml code, or in C code that OCaml called. Every OCaml thread
 * has a signal stack from malloc(). Most other signal stacks are whole pages, as Rust's are, and
 * those threads are spared the search while they are on their own stack. */
static __noinline int find_ocaml_thread(struct ocaml_thread *ocaml, struct thread_notes *notes,
                                        int is_on_own, struct task_struct *task, int is_remote)
{
    if (read_ocaml_domain(ocaml, notes->ocaml_domain, task, is_remote))
        return 1;
    if ((is_on_own && task->sas_ss_sp % CAPTURE_PAGE_BYTES == 0 && !notes->ocaml_domain) ||
        !is_search_due(&notes->ocaml_misses))
        return 0;
    __u64 domain = notes->ocaml_domain ? 0 : domain_in_register(&ocaml->search, task, is_remote);
    if (read_ocaml_domain(ocaml, domain, task, is_remote))
        notes->ocaml_domain = domain;
    else if (!is_on_own || !find_c_link(ocaml, task, is_remote))
        return 0;
    notes->ocaml_misses = 0;
    return 1;
}

static __always_inline struct stack_range ocaml_range_from(const struct ocaml_thread *ocaml,
                                                           __u64 pointer, struct task_struct *task)
{
    return range_from(pointer, ocaml->stack.handler + OCAML_HANDLER_BYTES, task);
}

/* Returns the OCaml stack's pointer during a call to C. A function that does not allocate is called
 * with that pointer in a callee-saved register alone, so `saved_sp` may be of an earlier call. */
static __always_inline __u64 ocaml_pointer_in_c(struct ocaml_thread *ocaml,
                                                struct task_struct *task, int is_remote)
{
    struct word_search *words = &ocaml->search.words;
    __u64 top = ocaml->stack.handler;
    __u64 bottom = ocaml->stack_address + sizeof ocaml->stack;
    if (top - bottom > CAPTURE_STACK_MAX_BYTES - CAPTURE_FALLBACK_BYTES)
        bottom = top - (CAPTURE_STACK_MAX_BYTES - CAPTURE_FALLBACK_BYTES);
    begin_search(words, ocaml->pointer, ocaml->c_link + 2 * WORD_BYTES);
    lowest_word(words, bottom, top, task, is_remote);
    keep_lowest(words, ocaml->search.registers[OCAML_REGISTER_NOALLOC_SP]);
    keep_lowest(words, ocaml->search.registers[OCAML_REGISTER_RUNTIME_SP]);
    return words->lowest != top ? words->lowest : ocaml->stack.saved_sp;
}

/* Adds the stack of the next handler outwards, and the word of its descriptor through which the
 * unwind tables find it. */
static __always_inline long add_parent_stack(struct ocaml_thread *ocaml, struct task_struct *task,
                                             int is_remote)
{
    struct range_list *list = &ocaml->search.list;
    __u64 parent = read_user_word(ocaml->stack.handler + OCAML_PARENT_OFFSET, task, is_remote);
    if (list->count + 3 > CAPTURE_RANGES_MAX || !read_ocaml_stack(ocaml, parent, task, is_remote))
        return 1;
    add_range(list, (struct stack_range){parent, parent + WORD_BYTES});
    add_range(list, ocaml_range_from(ocaml, ocaml->stack.saved_sp, task));
    return 0;
}
DEFINE_SEARCH(add_parent_stack)

/* After find_ocaml_thread(), completes the list, whose last range is the current stack's. */
static __noinline void add_ocaml_stacks(struct ocaml_thread *ocaml, struct task_struct *task,
                                        int is_remote)
{
    struct stack_search *search = &ocaml->search;
    int is_in_c = !ocaml_stack_holds(ocaml, ocaml->pointer);
    __u64 pointer = is_in_c ? ocaml_pointer_in_c(ocaml, task, is_remote) : ocaml->pointer;
    search->list.count -= !is_in_c;
    add_range(&search->list, ocaml_range_from(ocaml, pointer, task));
    RUN_SEARCH(add_parent_stack, ocaml, task, is_remote);
    if (!is_in_c)
        add_range(&search->list, thread_range_from(&search->words, ocaml->c_link, task, is_remote));
}
