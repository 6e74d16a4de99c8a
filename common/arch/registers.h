/*
 * The processor's registers, for the daemon, the worker and the BPF programs.
 *
 * Each processor has a folder here, which meson puts on the include path. The folder has four
 * headers: <arch-registers.h>, <arch-perf.h>, <arch-bpf.h> and <arch-libc.h>. They define the
 * registers and the calling convention, how a perf sample holds the registers, and the layouts that
 * BPF reads in the kernel and in the C library.
 */
#pragma once

#include <arch-registers.h>

/* Not a real register: unwind rules use this number for the canonical frame address. */
#define REGISTER_CFA REGISTER_COUNT

/* A set of registers, which may include REGISTER_CFA. */
typedef __u64 register_mask;

#define REGISTER_BIT(number) ((register_mask)1 << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

_Static_assert(REGISTER_CFA < 8 * sizeof(register_mask), "a mask has a bit for each register");
/* Before a processor with more registers is added, an expression must take the register's number
 * as an operand. */
_Static_assert(REGISTER_COUNT <= 32, "expressions name a register as DW_OP_breg0 + its number");
