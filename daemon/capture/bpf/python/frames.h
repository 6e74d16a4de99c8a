/*
 * Follows a Python thread's chain of frames. The thread may have stopped at any instruction, also
 * while it links a frame that it has not filled in yet. So every link is checked, and a chain that
 * fails a check is dropped.
 */
#pragma once

#include "daemon/capture/bpf/python/code.h"

/* The limit on code objects bounds the time that one sample takes. A code object that is not sent
 * for lack of bytes is sent with a later sample. */
#define PYTHON_CODE_READS_MAX 1100
#define PYTHON_SEND_BYTES_FOR_EACH_READ 256

/* In 3.11 and 3.12, each eval loop has a _PyCFrame, and those form a second chain. This moves to
 * the next one, provided that both chains agree on the next frame. */
static __always_inline int python_leave_cframe(struct python_walker *walker, __u64 next_frame)
{
    struct python_walk *walk = walker->walk;
    __u64 outer = python_read_word(walker, walk->cframe, walk->layout.cframe_previous);
    if (!python_read_object(walker, walk->object_bytes, walk->layout.cframe_frame + 8, outer) ||
        PYTHON_WORD(walk->object_bytes, walk->layout.cframe_frame) != next_frame)
        return 0;
    walk->cframe = outer;
    return 1;
}

/* Sets the frame's position, and hides the frame if it has not started yet. Returns false if the
 * position is not in the code. */
static __always_inline int python_find_position(struct python_walker *walker,
                                                const struct python_code_info *code,
                                                struct python_frame *frame)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    if (python_has_frame_objects(layout->minor)) {
        frame->position = PYTHON_FIELD(__s32, walk->frame_bytes, layout->frame_instruction);
        frame->position *= layout->minor == 10 ? 2 : 1;
        return 1;
    }

    __u64 bytecode = code->address + layout->code_bytes;
    __u64 copy = PYTHON_FIELD(__u32, walk->frame_bytes, layout->frame_tlbc_index);
    if (layout->frame_tlbc_index && copy)
        bytecode = python_read_word(walker, code->thread_copies, 8 + 8 * copy);
    frame->position = (__s64)(PYTHON_WORD(walk->frame_bytes, layout->frame_instruction) - bytecode);
    if (frame->position < code->first_traceable &&
        walk->frame_bytes[layout->frame_owner] != PYTHON_OWNED_BY_GENERATOR)
        frame->code_id = 0;
    return frame->position >= -2 && frame->position < code->bytecode_bytes;
}

/* Returns false if the frame claims to be the first of its eval loop, and is not. */
static __always_inline int python_find_anchor(struct python_walker *walker, __u64 next_frame,
                                              struct python_frame *frame)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    frame->anchor = python_has_frame_objects(layout->minor) ? walk->frame : 0;
    if (!layout->frame_is_entry || !walk->frame_bytes[layout->frame_is_entry])
        return 1;
    frame->anchor = walk->cframe;
    if (python_leave_cframe(walker, next_frame))
        return 1;
    /* throw() links a generator's frame without running it, and its `is_entry` is then stale. */
    frame->anchor = 0;
    return walk->frame_bytes[layout->frame_owner] == PYTHON_OWNED_BY_GENERATOR;
}

static __always_inline struct python_frame *python_frame_at(struct python_walker *walker,
                                                            __u64 index)
{
    return &walker->section->frames[at_most(index, PYTHON_FRAMES_MAX - 1)];
}

/* An entry frame is the anchor of the frame before it. It needs a place of its own only if its eval
 * loop has no other frame. */
static __always_inline int python_add_entry_frame(struct python_walker *walker, __u64 next_frame)
{
    struct python_section *section = walker->section;
    if (!section->count || python_frame_at(walker, section->count - 1)->anchor)
        *python_frame_at(walker, section->count++) = (struct python_frame){0};
    python_frame_at(walker, section->count - 1)->anchor = walker->walk->frame;
    return !walker->walk->layout.cframe_previous || python_leave_cframe(walker, next_frame);
}

static __always_inline int python_add_code_frame(struct python_walker *walker, __u64 next_frame)
{
    struct python_walk *walk = walker->walk;
    __u64 address = python_code_of_frame(walk);
    __u64 slot = at_most(python_mix(0, address) % PYTHON_RECENT_CODES, PYTHON_RECENT_CODES - 1);
    struct python_code_info *code = &walk->recent_codes[slot];
    if (!address || code->address != address) {
        walk->code_reads_left--;
        if (!python_read_code(walker, address, code))
            return 0;
        python_send_code_if_new(walker, code->id);
    }
    struct python_frame *frame = python_frame_at(walker, walker->section->count++);
    frame->code_id = code->id;
    return python_find_position(walker, code, frame) &&
           python_find_anchor(walker, next_frame, frame) && (next_frame || frame->anchor);
}

/* Returns false if the frame fails a check. */
static __always_inline int python_add_frame(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    if (!python_read_frame(walker))
        return 0;
    __u64 next_frame = PYTHON_WORD(walk->frame_bytes, walk->layout.frame_previous);
    if (next_frame == walk->frame ||
        !(python_is_entry_frame(walk) ? python_add_entry_frame(walker, next_frame)
                                      : python_add_code_frame(walker, next_frame)))
        return 0;
    walk->frame = next_frame;
    return 1;
}

/* In 3.11 and 3.12, an eval loop that is starting may publish its _PyCFrame before it has filled it
 * in. So a walk that fails starts once more, at the _PyCFrame before that one. */
static __always_inline int python_start_again(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    if (walk->is_second_try++ || !walk->layout.cframe_previous)
        return 0;
    python_start_at(walker, walk->thread_state);
    walk->cframe = python_read_word(walker, walk->cframe, walk->layout.cframe_previous);
    walk->frame = python_read_word(walker, walk->cframe, walk->layout.cframe_frame);
    walker->section->count = 0;
    return 1;
}

/* Returns 1 to end the loop. The status stays PYTHON_TORN unless it is set here. */
static long python_step(__u64 index, struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    struct python_section *section = walker->section;
    if (!walk->frame && section->count)
        section->status = walk->is_second_try ? PYTHON_WITHOUT_INNERMOST : PYTHON_WHOLE;
    else if (section->count >= PYTHON_FRAMES_MAX || !walk->code_reads_left)
        section->status = walk->is_second_try ? PYTHON_TORN : PYTHON_CUT;
    else if (python_add_frame(walker) || python_start_again(walker))
        return 0;
    return 1;
}

/* Call it after python_find_thread(). Fills in the section, except for `near_ip`. */
static __always_inline void python_walk_frames(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    walk->is_second_try = 0;
    walk->code_reads_left = walk->code_reads_max;
    walk->send_bytes_left = (__s64)walk->code_reads_max * PYTHON_SEND_BYTES_FOR_EACH_READ;
    walk->last_file = 0;
#pragma unroll
    for (int i = 0; i < PYTHON_RECENT_CODES; i++)
        walk->recent_codes[i].address = 0;
    walker->section->layout = walk->layout_index;
    walker->section->status = PYTHON_TORN;
    walker->section->has_trampolines = 0;
    walker->section->count = 0;
    python_start_at(walker, walk->thread_state);
    /* Each frame may have an entry frame, which takes a step but no place. */
    bpf_loop(2 * PYTHON_FRAMES_MAX + 1, python_step, walker, 0);
    if (walker->section->status == PYTHON_TORN)
        walker->section->count = 0;
}
