/* A thread's registers and stack in user space, at the moment of a sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/capture/bpf/capture.h"

/* Stack bytes that were copied in one piece. */
struct stack_run {
    uint64_t address;
    const uint8_t *bytes; /* not aligned */
    size_t size;
};

struct user_state {
    uint64_t registers[REGISTER_COUNT];
    /* Each stack in use, from 128 bytes below its pointer upwards. Runs may touch or overlap;
     * between them lie pages that were not resident. */
    const struct stack_run *runs;
    size_t run_count;
    struct capture_goroutine goroutine;
    bool is_32_bit;
};
