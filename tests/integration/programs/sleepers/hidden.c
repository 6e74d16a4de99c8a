/* Preloaded, it makes a program not dumpable. */
#include <sys/prctl.h>

static __attribute__((constructor)) void hide(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
