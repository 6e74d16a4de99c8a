/* two-workers SECONDS: threads "left" and "right" print their ids, and spin in their own functions.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static void introduce(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    printf("%s %d\n", name, gettid());
}

static FRAME void *work_left(void *seconds)
{
    introduce("left");
    SPIN(*(double *)seconds);
    return NULL;
}

static FRAME void *work_right(void *seconds)
{
    introduce("right");
    SPIN(*(double *)seconds);
    return NULL;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    pthread_t left;
    pthread_t right;
    pthread_create(&left, NULL, work_left, &seconds);
    pthread_create(&right, NULL, work_right, &seconds);
    pthread_join(left, NULL);
    pthread_join(right, NULL);
    return 0;
}
