#include "daemon/runtimes/python/trampoline.h"

#include <glib.h>

#define WORD_BYTES 8
#define STACK_ALIGNMENT 16

#define BRANCH_TARGET "\xf3\x0f\x1e\xfa"
#define WITHOUT_FRAME_POINTER "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
#define WITH_FRAME_POINTER "\x55\x48\x89\xe5\xff\xd1\x5d\xc3"

bool python_trampoline_is_near(const uint8_t *code, size_t size)
{
    static const char *const forms[] = {WITHOUT_FRAME_POINTER, WITH_FRAME_POINTER,
                                        BRANCH_TARGET WITH_FRAME_POINTER};
    size_t middle = size / 2;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        size_t length = strlen(forms[i]);
        for (size_t start = middle + 1 - MIN(length, middle + 1);
             start <= middle && start + length <= size; start++)
            if (memcmp(code + start, forms[i], length) == 0)
                return true;
    }
    return false;
}

/* Both forms take one word of the stack, to align it for their call. */
enum runtime_step python_trampoline_step(struct frame_state *frame)
{
    uint64_t *values = frame->values;
    if (values[REGISTER_SP] % STACK_ALIGNMENT == 0) {
        if (values[REGISTER_FP] == values[REGISTER_SP] &&
            !frame_state_read(frame, values[REGISTER_SP], &values[REGISTER_FP]))
            return RUNTIME_STEP_FAILED;
        values[REGISTER_SP] += WORD_BYTES;
    }
    if (!frame_state_read(frame, values[REGISTER_SP], &values[REGISTER_IP]))
        return RUNTIME_STEP_FAILED;
    values[REGISTER_SP] += WORD_BYTES;
    frame->known &= REGISTERS_CALLEE_SAVED | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    return RUNTIME_STEP_DONE;
}
