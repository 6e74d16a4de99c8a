/* Spins under as many frames as its first argument says, each as large as its second. */
#include <stdlib.h>
#include <string.h>

#include "../spin.h"

#ifndef SECONDS
#define SECONDS 0.1
#endif

FRAME static void leaf(void)
{
    SPIN(SECONDS);
}

FRAME static void descend(long depth, long size)
{
    char bytes[size];
    __asm__ volatile("" : : "r"(memset(bytes, 1, size)) : "memory");
    depth > 1 ? descend(depth - 1, size) : leaf();
}

FRAME int main(int argc, char **argv)
{
    descend(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return 0;
}
