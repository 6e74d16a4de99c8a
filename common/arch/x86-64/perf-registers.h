/* The user registers that perf copies when there is no BPF, and where the unwinder wants them. */
#pragma once

#include <asm/perf_regs.h>

#include "daemon/capture/user-state.h"

/* perf writes them in the order of their bits. */
#define PERF_REGISTER_MASK (((1ull << (PERF_REG_X86_IP + 1)) - 1) | (0xffull << PERF_REG_X86_R8))

static const uint8_t perf_register_order[REGISTER_COUNT] = {
    REGISTER_AX,     REGISTER_BX,     REGISTER_CX,     REGISTER_DX,     REGISTER_SI,
    REGISTER_DI,     REGISTER_FP,     REGISTER_SP,     REGISTER_IP,     REGISTER_R8,
    REGISTER_R8 + 1, REGISTER_R8 + 2, REGISTER_R8 + 3, REGISTER_R8 + 4, REGISTER_R8 + 5,
    REGISTER_R8 + 6, REGISTER_R8 + 7,
};
