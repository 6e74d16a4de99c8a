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
