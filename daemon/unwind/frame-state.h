/* What an unwind rule can read: one frame's registers, and the stack bytes that were copied. */
#pragma once

#include <string.h>

#include "daemon/capture/user-state.h"

struct frame_state {
    uint64_t values[REGISTER_CFA + 1];
    register_mask known; /* has the REGISTER_BIT() of each value that is known */
    const struct user_state *user;
    struct stack_run run; /* the run that was read last, which nearly always holds the next read */
};

static inline bool frame_state_register(const struct frame_state *state, unsigned number,
                                        uint64_t *value)
{
    *value = state->values[number];
    return state->known & REGISTER_BIT(number);
}

/* Reads 1 to 8 bytes. Returns false unless all of them were copied. */
bool frame_state_read_bytes(struct frame_state *state, uint64_t address, size_t size,
                            uint64_t *value);

static inline bool frame_state_read(struct frame_state *state, uint64_t address, uint64_t *value)
{
    uint64_t position = address - state->run.address;
    if (position >= state->run.size || state->run.size - position < sizeof *value)
        return frame_state_read_bytes(state, address, sizeof *value, value);
    memcpy(value, state->run.bytes + position, sizeof *value);
    return true;
}
