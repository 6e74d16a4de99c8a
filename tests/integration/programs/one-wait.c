/* one-wait SCENE [FILE]: prints "ready", and on SIGUSR1 waits once, in the function that the scene
 * is named after. Then it prints "took SECONDS", and stays.
 *
 * A scene with a FILE waits for as long as that file hangs. `work` computes until SIGUSR2, and what
 * it took is the longest time for which it did not run. Every other scene ends by itself.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCENE static __attribute__((noipa)) bool
#define WAIT_SECONDS 2
#define PAGE_BYTES 4096L
#define PAGEMAP_SWAPPED (1ull << 62)

static const struct timespec wait_time = {WAIT_SECONDS};
static int file;
static double longest_gap;
static volatile sig_atomic_t is_work_done;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* When the wait is to end, a child writes a byte to `fd`, unless that is -1, and exits. */
static pid_t answer_later(int fd)
{
    pid_t child = fork();
    if (!child)
        _exit(nanosleep(&wait_time, NULL) || write(fd, "\n", 1) != 1);
    return child;
}

SCENE take_mutex(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += WAIT_SECONDS;
    return !pthread_mutex_lock(&mutex) && pthread_mutex_timedlock(&mutex, &end);
}

SCENE lock_file(void)
{
    int held = open("/proc/self/comm", O_RDONLY);
    int wanted = open("/proc/self/comm", O_RDONLY);
    return !flock(held, LOCK_EX) && answer_later(-1) > 0 && !close(held) && !flock(wanted, LOCK_EX);
}

SCENE nap(void)
{
    return !nanosleep(&wait_time, NULL);
}

SCENE poll_nothing(void)
{
    return !poll(NULL, 0, WAIT_SECONDS * 1000);
}

SCENE await_events(void)
{
    return !epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_SECONDS * 1000);
}

SCENE read_pipe(void)
{
    int ends[2];
    return !pipe(ends) && answer_later(ends[1]) > 0 && read(ends[0], &(char){0}, 1) == 1;
}

SCENE read_socket(void)
{
    int ends[2];
    return !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && answer_later(ends[1]) > 0 &&
           read(ends[0], &(char){0}, 1) == 1;
}

SCENE await_child(void)
{
    return waitpid(answer_later(-1), NULL, 0) > 0;
}

SCENE read_terminal(void)
{
    int master = getpt();
    int terminal = unlockpt(master) ? -1 : open(ptsname(master), O_RDONLY | O_NOCTTY);
    return answer_later(master) > 0 && read(terminal, &(char){0}, 1) == 1;
}

SCENE read_file(void)
{
    return read(file, &(char){0}, 1) == 1;
}

SCENE write_file(void)
{
    return write(file, "\n", 1) == 1;
}

SCENE touch_mapping(void)
{
    const volatile char *bytes = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    return bytes != MAP_FAILED && *bytes;
}

SCENE work(void)
{
    for (double before = now(), after; !is_work_done; before = after) {
        for (volatile int step = 0; step < 10000; step++)
            continue;
        after = now();
        longest_gap = after - before > longest_gap ? after - before : longest_gap;
    }
    return true;
}

/* Unlike the C library's functions, this does not touch the stack. */
static inline __attribute__((always_inline)) long call_kernel(long number, long a, long b, long c)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

/* The pages of a scene's own frame and of its caller's. */
#define OWN_PAGES ((long)__builtin_frame_address(0) & -PAGE_BYTES)

SCENE nap_unreadable(void)
{
    long pages = OWN_PAGES;
    return !call_kernel(SYS_mprotect, pages, 2 * PAGE_BYTES, PROT_NONE) &&
           !call_kernel(SYS_nanosleep, (long)&wait_time, 0, 0) &&
           !call_kernel(SYS_mprotect, pages, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE);
}

/* Fails unless the stack is still swapped out at the end of the wait. Run it on one CPU, since the
 * kernel swaps out a new page only when asked from the CPU that first touched that page. */
SCENE nap_swapped_out(void)
{
    static uint64_t entry;
    long pages = OWN_PAGES;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    return lseek(pagemap, pages / PAGE_BYTES * (long)sizeof entry, SEEK_SET) > 0 &&
           !call_kernel(SYS_madvise, pages, 2 * PAGE_BYTES, MADV_PAGEOUT) &&
           !call_kernel(SYS_nanosleep, (long)&wait_time, 0, 0) &&
           call_kernel(SYS_read, pagemap, (long)&entry, sizeof entry) > 0 &&
           entry & PAGEMAP_SWAPPED;
}

/* Runs the scene on pages of the stack that nothing has touched yet. */
static __attribute__((noipa)) bool perform(bool (*scene)(void))
{
    volatile char gap[16 * PAGE_BYTES];
    gap[0] = 0;
    return scene() && !gap[0];
}

static void end_work(int number)
{
    is_work_done = number;
}

#define NAMED(scene)  \
    {                 \
#scene, scene \
    }
static const struct {
    const char *name;
    bool (*run)(void);
} scenes[] = {NAMED(take_mutex),   NAMED(lock_file),      NAMED(nap),
              NAMED(poll_nothing), NAMED(await_events),   NAMED(read_pipe),
              NAMED(read_socket),  NAMED(await_child),    NAMED(read_terminal),
              NAMED(read_file),    NAMED(write_file),     NAMED(touch_mapping),
              NAMED(work),         NAMED(nap_unreadable), NAMED(nap_swapped_out)};

int main(int argc, char **argv)
{
    bool (*scene)(void) = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        scene = strcmp(argv[1], scenes[i].name) == 0 ? scenes[i].run : scene;
    if (!scene)
        errx(2, "usage: one-wait SCENE [FILE]");
    if (argc > 2 && (file = open(argv[2], scene == write_file ? O_WRONLY : O_RDONLY)) < 0)
        err(1, "%s", argv[2]);

    setlinebuf(stdout);
    signal(SIGUSR2, end_work);
    sigset_t cue = {0};
    sigaddset(&cue, SIGUSR1);
    sigprocmask(SIG_BLOCK, &cue, NULL);
    puts("ready");
    sigwait(&cue, &(int){0});
    double start = now();
    if (!perform(scene))
        err(1, "%s failed", argv[1]);
    printf("took %f\n", scene == work ? longest_gap : now() - start);
    pause();
}
