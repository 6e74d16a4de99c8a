#include "daemon/unwind/frame-state.h"

static bool select_run(struct frame_state *state, uint64_t address)
{
    for (size_t i = 0; i < state->user->run_count; i++) {
        const struct stack_run *run = &state->user->runs[i];
        if (address - run->address < run->size) {
            state->run = *run;
            return true;
        }
    }
    return false;
}

/* It reads byte by byte, since a value may span two adjacent runs. */
bool frame_state_read_bytes(struct frame_state *state, uint64_t address, size_t size,
                            uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < size; i++, address++) {
        if (address - state->run.address >= state->run.size && !select_run(state, address))
            return false;
        *value |= (uint64_t)state->run.bytes[address - state->run.address] << (8 * i);
    }
    return true;
}
