/*
 * With `-X perf`, Python calls each eval loop through a trampoline of its own, so that perf can
 * tell functions apart. Trampolines are generated code without unwind tables. This is x86-64's.
 */
#pragma once

#include "daemon/unwind/unwind.h"

/* Whether the instruction in the middle of `code` is in a trampoline. */
bool python_trampoline_is_near(const uint8_t *code, size_t size);

/* Moves `frame` from a trampoline to its caller. */
enum runtime_step python_trampoline_step(struct frame_state *frame);
