/* Spends its time in an inlined function, under a static one. Each call is on a line of its own. */
#include <stdlib.h>
#include <time.h>

#ifndef RATE
#define RATE 3
#endif

static volatile unsigned long total;

__attribute__((always_inline)) static inline void add_tax(void)
{
    for (unsigned long i = 0; i < 200000; i++)
        total += i * RATE; /* line: add_tax */
}

__attribute__((noinline)) static void price(void)
{
    add_tax(); /* line: price */
}

__attribute__((noinline)) void checkout(double seconds)
{
    while ((double)clock() < seconds * CLOCKS_PER_SEC)
        price(); /* line: checkout */
    total++;
}

int main(int count, char **words)
{
    checkout(count > 1 ? atof(words[1]) : 0.3); /* line: main */
    total++;
    return 0;
}
