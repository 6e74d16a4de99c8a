/* described SECONDS: spends that much CPU time in main -> hidden_frame -> inner. Only .debug_frame
 * tells how to leave hidden_frame, whose frame has a size that no instruction shows. */
#include <stdlib.h>

#include "../spin.h"

FRAME void inner(double seconds);
FRAME void inner(double seconds)
{
    SPIN(seconds);
}

void hidden_frame(double seconds);
__asm__(".cfi_sections .debug_frame\n"
        ".pushsection .data\n"
        "frame_bytes: .quad 40\n"
        ".popsection\n"
        ".pushsection .text\n"
        ".type hidden_frame, @function\n"
        "hidden_frame:\n"
        ".cfi_startproc\n"
        "sub frame_bytes(%rip), %rsp\n"
        ".cfi_def_cfa_offset 48\n"
        "call inner\n"
        "add frame_bytes(%rip), %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size hidden_frame, . - hidden_frame\n"
        ".popsection");

FRAME int main(int argc, char **argv)
{
    hidden_frame(argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
