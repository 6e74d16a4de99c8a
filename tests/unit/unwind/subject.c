/* The library that test-stepping.c single-steps. It is built with and without each kind of unwind
 * information. */
#include <stdlib.h>
#include <string.h>

int subject_run(int count);

/* An assembly function whose FDE does not describe its pushes. */
int subject_empty_fde(void);
__asm__(".text\n"
        "subject_empty_fde:\n"
#ifdef EMPTY_FDE
        ".cfi_startproc\n"
#endif
        "push %rbx; push %rbp; xor %ebx, %ebx; xor %ebp, %ebp; mov %ebx, %eax\n"
        "pop %rbp; pop %rbx; ret\n"
#ifdef EMPTY_FDE
        ".cfi_endproc\n"
#endif
);

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* An over-aligned local beside alloca makes the compiler describe the frame with expressions. */
__attribute__((noinline)) static int sort_realigned(int count)
{
    _Alignas(64) volatile int aligned[16];
    int *numbers = alloca(count * sizeof *numbers);
    for (int i = 0; i < count; i++)
        numbers[i] = i * 7 % count;
    qsort(numbers, count, sizeof *numbers, compare);
    aligned[0] = numbers[1];
    return aligned[0];
}

__attribute__((noinline)) static int recurse(int depth, const char *text)
{
    if (depth < 0)
        abort();
    if (depth == 0)
        return (int)strtol(text, NULL, 10);
    volatile int below = recurse(depth - 1, text + 1);
    return below + (int)strlen(text);
}

int subject_run(int count)
{
    return recurse(count / 4, "1234567") + subject_empty_fde() +
           (REALIGN ? sort_realigned(count) : 0);
}
