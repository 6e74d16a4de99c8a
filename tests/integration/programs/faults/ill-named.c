/* ill-named NAME: gives that name to a thread, a mark and a region, and spins in inner(). */
#include <profd.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "../spin.h"

static FRAME void inner(void)
{
    SPIN(0.15);
}

static FRAME void *run(void *name)
{
    prctl(PR_SET_NAME, (char *)name + 1);
    profd_mark(name);
    profd_begin(name);
    inner();
    profd_end();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    inner();
    return argc < 2 || pthread_create(&thread, NULL, run, argv[1]) || pthread_join(thread, NULL);
}
