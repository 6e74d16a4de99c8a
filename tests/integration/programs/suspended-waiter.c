/* Sleeps once while profiling is suspended, and once while it is not. */
#include <profd.h>
#include <unistd.h>

#include "spin.h"

static FRAME void hidden_nap(void)
{
    usleep(1200000);
}

static FRAME void shown_nap(void)
{
    usleep(300000);
}

int main(void)
{
    profd_suspend(PROFD_THREAD);
    hidden_nap();
    profd_resume(PROFD_THREAD);
    shown_nap();
    return 0;
}
