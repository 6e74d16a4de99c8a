/* Spins below frames whose unwind information leads in circles. */
#include "../spin.h"

static FRAME void leaf(void)
{
    SPIN(0.05);
}

#define DEFINE(name, cfi)                                                                   \
    void name(void (*callee)(void));                                                        \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc; push %rax; " cfi \
            "; call *%rdi; pop %rax; ret; .cfi_endproc; .size " #name ", . - " #name)

/* DW_CFA_def_cfa_expression: DW_OP_skip -3 */
DEFINE(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
/* DW_OP_lit0, DW_OP_skip -4 */
DEFINE(endless_pushing, ".cfi_escape 0x0f, 4, 0x30, 0x2f, 0xfc, 0xff");
DEFINE(its_own_caller, ".cfi_def_cfa_offset 0");
DEFINE(its_own_interruption, ".cfi_signal_frame; .cfi_def_cfa_offset 0");
DEFINE(same_return_address, ".cfi_def_cfa_offset 8; .cfi_same_value rip");
DEFINE(downwards, ".cfi_def_cfa_offset -8; .cfi_offset rip, 0");

FRAME int main(void)
{
    endless_expression(leaf);
    endless_pushing(leaf);
    its_own_caller(leaf);
    its_own_interruption(leaf);
    same_return_address(leaf);
    downwards(leaf);
    return 0;
}
