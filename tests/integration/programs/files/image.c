/* A library that needs no relocation. Its entry point spins in NAME_entry -> NAME_work. */
#define JOIN(name, suffix) name##suffix
#define NAMED(name, suffix) JOIN(name, suffix)

static __attribute__((noipa)) void NAMED(NAME, _work)(void)
{
    for (int step = 0; step < 500000; step++)
        __asm__ volatile("");
}

__attribute__((visibility("hidden"))) int NAMED(NAME, _entry)(void);
int NAMED(NAME, _entry)(void)
{
    NAMED(NAME, _work)();
    return 1;
}

#ifdef PADDING_BYTES
const char padding[PADDING_BYTES] = {1};
#endif
