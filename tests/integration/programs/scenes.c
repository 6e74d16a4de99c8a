/* One thread computes in the regions "draw", of which the fourth is slow, while another sleeps in
 * the regions "load". Then come a deep stack, and a thread that does little. */
#include <profd.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

static _Atomic int is_over;

FRAME static void *load(void *unused)
{
    prctl(PR_SET_NAME, "loader");
    while (!is_over) {
        profd_begin("load");
        usleep(15000);
        profd_end();
    }
    return unused;
}

FRAME static void shade(double seconds)
{
    SPIN(seconds); /* This line is long, so that a narrow window has to find room for it. */
}

FRAME static void draw(double seconds)
{
    shade(seconds * 0.7); /* first call */
    shade(seconds * 0.3); /* second call */
}

FRAME static void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        shade(0.15);
}

FRAME static void *help(void *unused)
{
    prctl(PR_SET_NAME, "helper");
    shade(0.02);
    return unused;
}

int main(void)
{
    pthread_t loader, helper;
    pthread_create(&loader, NULL, load, NULL);
    for (int scene = 1; scene <= 8; scene++) {
        profd_begin("draw");
        draw(scene == 4 ? 0.2 : 0.02);
        profd_end();
    }
    profd_mark("drawn");
    pthread_create(&helper, NULL, help, NULL);
    descend(70);
    is_over = 1;
    pthread_join(loader, NULL);
    pthread_join(helper, NULL);
    return 0;
}
