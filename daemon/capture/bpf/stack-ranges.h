/* Finds the memory that holds a thread's frames: each stack that is in use, from its stack pointer
 * to its top. */
#pragma once

#include "daemon/capture/bpf/go-thread.h"
#include "daemon/capture/bpf/ocaml-thread.h"
#include "daemon/capture/bpf/runtime-sections.h"
#include "daemon/capture/bpf/stack-links.h"

/* The kernel maps nothing else this near the top of a process's first stack. */
#define FIRST_STACK_BYTES (128 << 20)
/* In a Go program without C code, system stacks are at most this large and are on Go's heap. The
 * bounds that Go records for them are exact. */
#define GO_OWN_SYSTEM_STACK_MAX_BYTES (32 << 10)
#define VDSO_MAX_DEPTH 4

struct stack_ranges {
    struct go_thread go;
    union {
        struct stack_search search;
        struct ocaml_thread ocaml; /* begins with `search` */
    };
};

/* Returns the stack pointer that is saved in the outermost signal frame, or 0. The frame has to be
 * searched for, because it lies below the processor's extended state, whose size is unknown. The
 * search looks for the signal stack's address, which every signal frame holds. */
static __always_inline __u64 interrupted_pointer(struct task_struct *task, int is_remote)
{
    __u64 bottom = task->sas_ss_sp;
    __u64 context = (bottom + task->sas_ss_size - SIGNAL_CONTEXT_NEAREST) & -SIGNAL_CONTEXT_STEP;
#pragma nounroll
    for (int i = 0; i < SIGNAL_CONTEXT_PLACES && context > bottom; i++) {
        if (read_user_word(context + SIGNAL_CONTEXT_STACK, task, is_remote) == bottom)
            return read_user_word(context + SIGNAL_CONTEXT_SP, task, is_remote);
        context -= SIGNAL_CONTEXT_STEP;
    }
    return 0;
}

/* Returns the goroutine's stack pointer while the thread is on the system stack. Go does not save
 * that pointer when it switches stacks to call the vDSO. In that case, this follows frame pointers
 * back to the goroutine's stack. */
static __always_inline __u64 goroutine_pointer(const struct go_thread *go, __u64 frame,
                                               struct task_struct *task, int is_remote)
{
    if (go->has_switched)
        return go->goroutine.saved_sp;
    for (int i = 0; i < VDSO_MAX_DEPTH && go_stack_holds(&go->system, frame); i++)
        frame = read_user_word(frame + FRAME_SAVED_FP_OFFSET, task, is_remote);
    return frame;
}

/* True if C code has called back into Go. The system stack's `saved_sp` then points to a word that
 * holds the previous `saved_sp`. */
static __always_inline int is_in_callback(const struct go_thread *go, struct task_struct *task,
                                          int is_remote)
{
    __u64 earlier = read_user_word(go->system.saved_sp, task, is_remote);
    return earlier - go->system.saved_sp < CAPTURE_STACK_MAX_BYTES;
}

static __noinline void find_go_ranges(struct stack_ranges *ranges, __u64 pointer,
                                      struct capture_record *record, struct task_struct *task,
                                      int is_remote)
{
    const struct go_thread *go = &ranges->go;
    struct range_list *list = &ranges->search.list;
    /* In Go the thread pointer does not bound a stack: it points into the heap that holds the
     * stacks. */
    __u64 system_top =
        go->system.top - go->system.bottom <= GO_OWN_SYSTEM_STACK_MAX_BYTES ? go->system.top : 0;
    int is_on_goroutine = go_stack_holds(&go->goroutine, pointer);
    __u64 top = is_on_goroutine ? go->goroutine.top : system_top;
    add_range(list, top ? range_from(pointer, top, task)
                        : thread_range_from(&ranges->search.words, pointer, task, is_remote));
    if (!go->goroutine.top)
        return;

    record->runtime_kind = RUNTIME_GO;
    if (!is_on_goroutine) {
        pointer = goroutine_pointer(go, record->registers[REGISTER_FP], task, is_remote);
        if (go_stack_holds(&go->goroutine, pointer))
            add_range(list, range_from(pointer, go->goroutine.top, task));
    } else if (!system_top && is_in_callback(go, task, is_remote)) {
        add_range(list,
                  thread_range_from(&ranges->search.words, go->system.saved_sp, task, is_remote));
    }
}

static __always_inline struct go_section go_section_of(const struct go_thread *go)
{
    return (struct go_section){
        .bottom = go->goroutine.bottom,
        .top = go->goroutine.top,
        .saved_sp = go->goroutine.saved_sp,
        .saved_ip = go->goroutine.saved_ip,
        .system_sp = go->system.saved_sp,
    };
}

/* Adds the current stack of a thread that does not run Go, and any stacks that it came from. */
static __always_inline void find_native_ranges(struct stack_ranges *ranges, __u64 pointer,
                                               struct capture_record *record,
                                               struct task_struct *task, int is_remote)
{
    struct stack_search *search = &ranges->search;
    __u64 hint = thread_locals_start(&search->words, pointer, task, is_remote);
    add_range(&search->list, range_from(pointer, hint, task));
    int is_first_thread = task->pid == task->tgid;
    int is_on_own = is_first_thread ? task->mm->start_stack - pointer < FIRST_STACK_BYTES
                                    : hint - pointer < CAPTURE_STACK_MAX_BYTES;
    if (!is_on_own) {
        record->flags |= CAPTURE_IS_OFF_OWN_STACK;
    } else if (!task->sas_ss_size) {
        add_frames_below(search, pointer, record->registers[REGISTER_FP], task, is_remote);
        return;
    }

    struct thread_notes *notes = notes_of(task);
    if (!notes)
        return;
    ranges->ocaml.pointer = pointer;
    bpf_probe_read_kernel(search->registers, sizeof search->registers, record->registers);
    if (task->sas_ss_size && find_ocaml_thread(&ranges->ocaml, notes, is_on_own, task, is_remote)) {
        add_ocaml_stacks(&ranges->ocaml, task, is_remote);
    } else if (!is_on_own && is_search_due(&notes->link_misses)) {
        __u64 own_top = is_first_thread ? task->mm->start_stack
                                        : all_thread_locals_start(&search->words, task, is_remote);
        if (add_linked_stacks(search, own_top, task, is_remote))
            notes->link_misses = 0;
    }
}

/* Fills the list of ranges, starting from the registers in `record`. Sets the record's
 * `runtime_kind` if the thread has a goroutine. It is not inlined, so that its locals do not add to
 * the 512 bytes of stack that the deepest chain of calls may use. */
static __noinline void find_stack_ranges(struct stack_ranges *ranges, struct capture_record *record,
                                         struct task_struct *task, int is_remote)
{
    ranges->search.list.count = 0;
    __u64 pointer = record->registers[REGISTER_SP];
    if (pointer - task->sas_ss_sp < task->sas_ss_size) {
        add_range(&ranges->search.list,
                  range_from(pointer, task->sas_ss_sp + task->sas_ss_size, task));
        pointer = interrupted_pointer(task, is_remote);
        if (!pointer)
            return;
    }
    if (find_go_thread(&ranges->go, task, is_remote))
        find_go_ranges(ranges, pointer, record, task, is_remote);
    else
        find_native_ranges(ranges, pointer, record, task, is_remote);
}
