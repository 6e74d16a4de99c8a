/* One step of the unwinder, at a frame of generated code or of V8's builtins. */
#pragma once

#include "daemon/runtimes/jit/jit-process.h"

#define KIND(name) PROFD__JIT_QUESTION__KIND__##name

struct jit_frame {
    struct jit_process *process;
    const struct unwinding_sample *sample;
    const struct jit_section *section; /* without its frames; may be NULL */
    struct unwind_cursor *cursor;
    bool is_pending; /* a site that the step needs has been asked for */
};

static inline const struct site *jit_frame_find(struct jit_frame *frame, struct site_key key,
                                                uint64_t hint)
{
    return frame->is_pending ? NULL
                             : jit_process_find(frame->process, frame->sample, frame->section, &key,
                                                hint, &frame->is_pending);
}

static inline bool jit_frame_is_code(const struct jit_frame *frame, uint64_t address)
{
    return mapping_table_find(frame->sample->mappings, address - 1);
}

static inline enum runtime_step jit_frame_follow_pointer(struct jit_frame *frame)
{
    static const struct unwind_rule framed = {.kind = PROFD__RULE__KIND__FRAME_POINTER};
    return !frame->is_pending && unwind_apply_rule(&framed, false, &frame->cursor->registers)
               ? RUNTIME_STEP_DONE
               : RUNTIME_STEP_FAILED;
}

static inline struct location *jit_frame_marker(const struct jit_frame *frame, enum marker marker)
{
    if (frame->section && !frame->is_pending && marker != MARKER_VIRTUAL_THREAD)
        jit_process_note_loss(frame->process, frame->sample);
    return site_table_marker(jit_process_sites(frame->process), marker);
}

/* Each does what a runtime's `step` does. If it sets `is_pending`, it has not moved the cursor. */
enum runtime_step hotspot_step(struct jit_frame *frame);
enum runtime_step other_jit_step(struct jit_frame *frame);
enum runtime_step v8_step_generated(struct jit_frame *frame);
enum runtime_step v8_step_builtin(struct jit_frame *frame, const struct unwind_rule *rule);
