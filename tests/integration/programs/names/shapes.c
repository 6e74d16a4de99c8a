/* Functions of the shapes that make naming hard. Tests find lines by the comments on them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

static inline __attribute__((always_inline)) void innermost(int value) /* innermost */
{
    sink = value; /* store */
}

static inline __attribute__((always_inline)) void middle(int value)
{
    innermost(value * 3); /* call innermost */
}

static __attribute__((noinline)) int private_work(int count) /* private_work */
{
    for (int i = 0; i < count; i++)
        middle(i); /* call middle */
    return sink;
}

static __attribute__((noinline)) int scaled(const int *value, int factor)
{
    return *value * factor + sink;
}

__attribute__((cold, noinline)) void complain(int value)
{
    printf("%d\n", value);
}

__attribute__((noinline)) int checked(int value)
{
    if (value == 42) {
        complain(value); /* complain */
        sink = 1;
        complain(sink);
    }
    return private_work(value) + scaled(&value, 7);
}

int __shapes_checked(int value) __attribute__((alias("checked")));

__attribute__((target_clones("avx2", "default"))) int cloned(int value)
{
    return value * sink;
}

#define TEN(code) code code code code code code code code code code

/* With --gc-sections its lines start at address 0, and reach over the code that was kept. */
void discarded(void)
{
    TEN(TEN(TEN(sink++; sink--;))) /* discarded */
}

int main(int argc, char **argv)
{
    char *copy = malloc(strlen(argv[0]) + 1);
    puts(memcpy(copy, argv[0], argc));
    free(copy);
    return checked(argc) + cloned(argc);
}
