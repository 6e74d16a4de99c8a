/* One step of the unwinder, at a frame of generated code or of V8's builtins. */
#pragma once

#include "daemon/runtimes/jit/jit-process.h"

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

static inline struct location *jit_frame_marker(const struct jit_frame *frame, enum marker marker)
{
    if (frame->section && !frame->is_pending && marker != MARKER_VIRTUAL_THREAD)
        jit_process_note_loss(frame->process);
    return site_table_marker(jit_process_sites(frame->process), marker);
}

/* Each does what a runtime's `step` does. If it sets `is_pending`, it has not moved the cursor. */
enum runtime_step hotspot_step(struct jit_frame *frame);
enum runtime_step other_jit_step(struct jit_frame *frame);
enum runtime_step v8_step_generated(struct jit_frame *frame);
enum runtime_step v8_step_builtin(struct jit_frame *frame, const struct unwind_rule *rule);
