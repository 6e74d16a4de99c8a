/* Spins below a frame whose unwind information is wrong, so that no stack reaches its root. */
#include "spin.h"

static FRAME void below(void)
{
    SPIN(0.2);
}

FRAME int main(void)
{
    __asm__ volatile(".cfi_def_cfa_offset 0x40000000" ::: "memory");
    below();
    return 0;
}
