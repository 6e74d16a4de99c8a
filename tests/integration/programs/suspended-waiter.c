/* Sleeps once while profiling is suspended, and once while it is not. Each argument makes the
 * first sleep 1.2 s longer. */
#include <profd.h>
#include <unistd.h>

#include "spin.h"

static FRAME void hidden_nap(int times)
{
    usleep(1200000 * times);
}

static FRAME void shown_nap(void)
{
    usleep(300000);
}

int main(int argc, char **)
{
    profd_suspend(PROFD_THREAD);
    hidden_nap(argc);
    profd_resume(PROFD_THREAD);
    shown_nap();
    return 0;
}
