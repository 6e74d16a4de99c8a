/* A thread's user state at the moment of a sample. All that is particular to x86-64 here is the
 * numbering of the registers, which is DWARF's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/capture/bpf/capture.h"

enum {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_FP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R10 = 10,
    REGISTER_R12 = 12,
    REGISTER_R13,
    REGISTER_IP = 16,
    REGISTER_COUNT,
    REGISTER_CFA = REGISTER_COUNT, /* in rules only: the canonical frame address */
};

#define REGISTER_BIT(number) (UINT32_C(1) << (number))
#define REGISTERS_CALLEE_SAVED \
    (REGISTER_BIT(REGISTER_BX) | REGISTER_BIT(REGISTER_FP) | UINT32_C(0xf) << REGISTER_R12)

/* What a function may use below the stack pointer. */
#define RED_ZONE_BYTES 128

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
