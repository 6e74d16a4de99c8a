/* What a JIT worker knows about one kind of virtual machine. */
#pragma once

#include "worker/jit/answer.h"
#include "worker/jit/symbols.h"
#include "worker/memory/process-memory.h"

struct vm_reader {
    /* Returns the reader's state, and fills in `description`, whose arrays belong to that state.
     * Returns NULL if the machine is still starting up, or if it is refused. A refusal is a new
     * string. The state borrows `memory`. */
    void *(*open)(struct process_memory *memory, const struct vm_symbols *symbols,
                  Profd__JitDescription *description);
    void (*close)(void *state);
    /* Returns false if the memory does not hold what the question describes. The answer also fails
     * if any read has failed. */
    bool (*answer)(void *state, const Profd__JitQuestion *question, struct answer *answer);
    /* Optional. Adds the counters to the reply, as an array that belongs to the state. */
    void (*read_epoch)(void *state, Profd__JitReply *reply);
    /* An object may move between two reads of one answer, so names count only if read twice. */
    bool moves_objects;
};

extern const struct vm_reader hotspot_reader;
extern const struct vm_reader v8_reader;
