/* churner SCENE SECONDS [REST_MS]: gives a profiler something that it has not seen before, for that
 * much CPU time, with a rest after each millisecond or so. */
#include <profd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "spin.h"

#define WALK_DEPTH 24
#define DEEP_WALK_DEPTH 7000
#define CODE_BYTES (64 << 20)
#define FUNCTION_BYTES 16

static void take_step(int left);

#define STEP(name)                   \
    static FRAME void name(int left) \
    {                                \
        take_step(left - 1);         \
    }
STEP(north)
STEP(south)
STEP(east)
STEP(west)

static FRAME void take_step(int left)
{
    static void (*const steps[])(int) = {north, south, east, west};
    if (left)
        steps[random() % 4](left);
    else
        SPIN(0.001);
}

static void new_stack(void)
{
    take_step(WALK_DEPTH);
}

static void new_deep_stack(void)
{
    take_step(DEEP_WALK_DEPTH);
}

static void new_marks(void)
{
    char name[40];
    snprintf(name, sizeof name, "request %ld", random());
    profd_begin(name);
    profd_mark(name);
    SPIN(0.0005);
    profd_suspend(PROFD_THREAD);
    SPIN(0.0005);
    profd_resume(PROFD_THREAD);
    profd_end();
}

/* In a /tmp of its own, since other PID namespaces have the same PIDs. */
static FILE *open_perf_map(void)
{
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("maps", "/tmp", "tmpfs", 0, NULL))
        abort();
    return fopen(path, "w");
}

static void new_code(void)
{
    /* push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
    static const char countdown[] = "\x55\x48\x89\xe5\xff\xcf\x75\xfc\x5d\xc3";
    static char *code;
    static FILE *map;
    static size_t count;
    if (!map) {
        map = open_perf_map();
        code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    char *function = code + count * FUNCTION_BYTES % CODE_BYTES;
    memcpy(function, countdown, sizeof countdown);
    fprintf(map, "%lx %x compiled_%zu\n", (unsigned long)function, FUNCTION_BYTES, count++);
    fflush(map);
    ((void (*)(int))function)(2000000);
}

/* A few samples of this fill a ring. */
static FRAME void large_stack(void)
{
    char room[900 << 10];
    memset(room, 1, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
    SPIN(0.01);
}

int main(int argc, char **argv)
{
    void (*scene)(void) = !strcmp(argv[1], "stacks")  ? new_stack
                          : !strcmp(argv[1], "deep")  ? new_deep_stack
                          : !strcmp(argv[1], "marks") ? new_marks
                          : !strcmp(argv[1], "code")  ? new_code
                                                      : large_stack;
    srandom(getpid());
    while (thread_seconds() < atof(argv[2])) {
        scene();
        if (argc > 3)
            usleep(atoi(argv[3]) * 1000);
    }
}
