/* The user registers that perf copies into a sample on x86-64, when there is no BPF. */
#pragma once

#include <asm/perf_regs.h>

#include "common/arch/registers.h"

/* For `sample_regs_user`. */
#define PERF_REGISTER_MASK (((1ull << (PERF_REG_X86_IP + 1)) - 1) | (0xffull << PERF_REG_X86_R8))

/* perf writes the registers in the order of the mask's bits. This table gives their DWARF numbers.
 */
static const __u8 perf_register_order[REGISTER_COUNT] = {
    REGISTER_AX,     REGISTER_BX,     REGISTER_CX,     REGISTER_DX,     REGISTER_SI,
    REGISTER_DI,     REGISTER_FP,     REGISTER_SP,     REGISTER_IP,     REGISTER_R8,
    REGISTER_R8 + 1, REGISTER_R8 + 2, REGISTER_R8 + 3, REGISTER_R8 + 4, REGISTER_R8 + 5,
    REGISTER_R8 + 6, REGISTER_R8 + 7,
};
