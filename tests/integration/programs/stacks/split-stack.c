/* Built with -fsplit-stack, its recursion goes through several segments of stack. */
#include <pthread.h>

#include "../spin.h"

FRAME static void leaf(void)
{
    SPIN(0.25);
}

FRAME static void descend(int depth)
{
    volatile char room[500];
    room[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
    room[1] = room[0];
}

FRAME static void *thread_main(void *unused)
{
    descend(200);
    return NULL;
}

FRAME int main(void)
{
    descend(200);
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    return pthread_join(thread, NULL);
}
