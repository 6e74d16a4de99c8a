/* A thread's registers and stack in user space, at the moment of a sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "daemon/capture/bpf/capture.h"

/* Stack bytes that were copied in one piece. */
struct stack_run {
    uint64_t address;
    const uint8_t *bytes; /* not aligned */
    size_t size;
};

/* See bpf/runtime-sections.h. */
struct runtime_section {
    uint32_t kind; /* enum runtime_id: 0 when the sample has no section */
    uint32_t size;
    const void *bytes; /* not aligned */
};

struct user_state {
    uint64_t registers[REGISTER_COUNT];
    /* The bytes of each stack in use, from the red zone below its stack pointer upwards. Runs may
     * touch or overlap. The gaps between runs are pages that were not resident. */
    const struct stack_run *runs;
    size_t run_count;
    struct runtime_section runtime;
    bool is_32_bit;
    bool is_off_own_stack; /* false if that is unknown */
};

/* Fills in all of `user` but the runs. `runtime_bytes` points to the record's runtime section. */
static inline void user_state_read_record(struct user_state *user,
                                          const struct capture_record *record,
                                          const void *runtime_bytes)
{
    memcpy(user->registers, record->registers, sizeof record->registers);
    user->runtime =
        (struct runtime_section){record->runtime_kind, record->runtime_bytes, runtime_bytes};
    user->is_32_bit = record->flags & CAPTURE_IS_32_BIT;
    user->is_off_own_stack = record->flags & CAPTURE_IS_OFF_OWN_STACK;
}
