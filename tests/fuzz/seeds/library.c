/* A seed with a little of everything that the workers read: inlining, a PLT, a mangled name and a
 * realigned stack. */
int elsewhere(void *buffer, int count);
int realigned(int count) __asm__("_ZN4shop5Order5totalIiEEii");

#ifdef LINKS
__asm__(".pushsection .gnu_debuglink; .asciz \"a.debug\"; .long 1; .popsection\n"
        ".pushsection .gnu_debugaltlink; .asciz \"/b.debug\"; .quad 1; .popsection");
#endif

static inline int twice(int count)
{
    return elsewhere(0, count) + elsewhere(0, count + 1);
}

int realigned(int count)
{
    _Alignas(64) char aligned[64];
    return elsewhere(aligned, elsewhere(__builtin_alloca(count), count));
}

int loop(int count)
{
    int sum = 0;
    while (count-- > 0)
        sum += twice(count);
    return sum;
}

#ifdef LANGUAGES
/* The names of other languages are decoded only if there are symbols like these. */
int cart_E, __gnat_version, camlCart__frametable, _gfortran_stop;
#define DEFINE(function, symbol)             \
    int function(int count) __asm__(symbol); \
    int function(int count)                  \
    {                                        \
        return elsewhere(0, count) + 1;      \
    }
DEFINE(of_fortran, "__cart_MOD_total")
DEFINE(of_ada, "cart__Oadd__2")
DEFINE(of_ocaml, "camlCart__go$27_87")
DEFINE(of_pascal, "CART$_$TCART_$__$$_TOTAL$LONGINT$$INT64")
DEFINE(of_d, "_D4shop__T5twiceTiZQjFNkMAxaZi")
#endif

#ifdef PYTHON
/* An interpreter, whose eval loop has a cold part. */
const unsigned long Py_Version = 0x030c01f0;
__attribute__((cold)) int rarely(int count);
int eval(int count) __asm__("_PyEval_EvalFrameDefault");

int eval(int count)
{
    while (elsewhere(0, count))
        count += count & 1 ? rarely(count) : count & 2 ? rarely(0) + 1 : 1;
    return count;
}
#endif

#ifdef OCAML
/* Like OCaml's code: a handler, a detour to the collector, and the function that raises. */
__asm__(".text; allocate: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp;"
        "push 48(%r14); .cfi_def_cfa_offset 24; cmp (%r14), %r15; jb 2f;"
        "1: pop 48(%r14); .cfi_def_cfa_offset 16; pop %rbp; ret;"
        "2: call allocate; jmp 1b; push $1; call allocate; pop %r10; jmp 1b; call throw;"
        ".cfi_endproc; throw: .cfi_startproc; testq $1, 192(%r14); mov %rsp, %r13;"
        "mov 48(%r14), %rsp; pop 48(%r14); .cfi_def_cfa_offset 0; ret; .cfi_endproc");
#endif
