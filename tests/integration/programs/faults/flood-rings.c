/* Fills both rings of every CPU: with samples of a large stack, and with records of mappings. */
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "../spin.h"

/* A record of a mapping has over 64 bytes, and a ring of them at most 1 MiB. */
#define MAPPINGS 16384

static FRAME void flood(void)
{
    char ballast[400 << 10];
    memset(ballast, 1, sizeof ballast);
    __asm__ volatile("" : : "r"(ballast) : "memory");
    SPIN(0.06);
    for (int i = 0; i < MAPPINGS; i++)
        munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

int main(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        cpu_set_t one = {0};
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        flood();
    }
    return 0;
}
