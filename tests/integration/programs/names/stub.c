/* Spends 50 ms in the PLT stub of getpid, by making the stub jump to itself. Link with -z norelro.
 */
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "../spin.h"

static void finish(int signal)
{
    _exit(signal != SIGPROF);
}

FRAME int main(void)
{
    char *stub;
    __asm__("lea getpid@PLT(%%rip), %0" : "=r"(stub));
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    int32_t distance;
    memcpy(&distance, jump + 2, sizeof distance);
    *(char *volatile *)(jump + 6 + distance) = stub;

    signal(SIGPROF, finish);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    return getpid();
}
