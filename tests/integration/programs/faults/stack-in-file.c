/* stack-in-file FILE: prints "ready" and sleeps, in a thread whose stack is mapped from FILE and
 * has pages that were never read. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define STACK_BYTES (256 << 10)

static void *sleep_below_a_hole(void *unused)
{
    volatile char hole[32 << 10];
    hole[0] = 0;
    if (write(STDOUT_FILENO, "ready\n", 6) > 0)
        pause();
    return hole[0] ? unused : NULL;
}

int main(int argc, char **argv)
{
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    return stack == MAP_FAILED || madvise(stack, STACK_BYTES, MADV_RANDOM) ||
           pthread_attr_init(&attributes) ||
           pthread_attr_setstack(&attributes, stack, STACK_BYTES) ||
           pthread_create(&thread, &attributes, sleep_below_a_hole, NULL) ||
           pthread_join(thread, NULL);
}
