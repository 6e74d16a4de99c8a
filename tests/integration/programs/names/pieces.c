/* pieces SECONDS: spends that long in each of several functions that have more than one symbol. */
#include <stdlib.h>
#include <string.h>

#include "../spin.h"

#define SEPARATE __attribute__((noinline))

volatile int sink;
volatile size_t block_bytes = 1 << 16;

static FRAME __attribute__((cold)) void unlikely(void)
{
    sink++;
}

static FRAME void with_cold(double seconds)
{
    SPIN(seconds / 2);
    if (sink >= 0) {
        unlikely();
        SPIN(seconds / 2);
    }
}

void with_part(double seconds)
{
    if (__builtin_expect(sink < 0, 1))
        return;
    SPIN(seconds / 4);
    SPIN(seconds / 4);
    SPIN(seconds / 4);
    SPIN(seconds / 4);
}

static SEPARATE void with_isra(const double *seconds)
{
    double copy = *seconds;
    SPIN(copy);
}

static SEPARATE void with_constprop(double seconds, int parts)
{
    for (int i = 0; i < parts; i++)
        SPIN(seconds / parts);
}

FRAME void __with_alias_internal(double seconds)
{
    SPIN(seconds);
}
void with_alias(double seconds) __attribute__((weak, alias("__with_alias_internal")));

__attribute__((target_clones("avx2", "default"))) void with_clones(double seconds)
{
    SPIN(seconds);
}

static FRAME void with_ifunc_wide(double seconds)
{
    SPIN(seconds);
}

static FRAME void with_ifunc_narrow(double seconds)
{
    SPIN(seconds);
}

/* The resolver takes this one's address too, but does not return it. */
static FRAME void with_ifunc_callback(double seconds)
{
    SPIN(seconds);
}

static void (*volatile callback)(double);

static FRAME void keep(void (*function)(double))
{
    callback = function;
}

static void (*choose(void))(double)
{
    keep(with_ifunc_callback);
    return sink ? with_ifunc_wide : with_ifunc_narrow;
}
void with_ifunc(double seconds) __attribute__((ifunc("choose")));

static FRAME void copy_blocks(double seconds)
{
    static char blocks[2][1 << 16];
    for (double start = thread_seconds(); thread_seconds() - start < seconds;)
        for (int i = 0; i < 200; i++)
            memcpy(blocks[i % 2], blocks[!(i % 2)], block_bytes);
}

FRAME int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    with_cold(seconds);
    with_part(seconds);
    with_isra(&seconds);
    with_constprop(seconds, 3);
    __with_alias_internal(seconds);
    with_clones(seconds);
    with_ifunc(seconds);
    callback(seconds);
    copy_blocks(seconds);
    return 0;
}
