/* Calls the library of go-library, which it is linked with, or loads from the path that is its
 * argument. Its own thread-local data lies between the thread pointer and Go's. */
#include <dlfcn.h>
#include <pthread.h>

#include "../spin.h"

void enter(void) __attribute__((weak));

__thread void *pointers[LOCAL_BYTES / sizeof(void *)];

FRAME static void *call_go(void *function)
{
    for (int i = 0; i < 400; i++)
        pointers[i] = &pointers[i];
    ((void (*)(void))function)();
    return NULL;
}

FRAME int main(int argc, char **argv)
{
    void *function = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "enter") : enter;
    pthread_t thread;
    pthread_create(&thread, NULL, call_go, function);
    pthread_join(thread, NULL);
    call_go(function);
    return 0;
}
