/* lives MODE [ARGUMENT...]: forks, execs and threads. Its work is in a function named by -DNAME. */
#include <assert.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static FRAME void NAME(double seconds)
{
    SPIN(seconds);
}

static void *exec_next(void *words)
{
    char **argv = words;
    execv(argv[0], argv);
    abort();
}

/* "exec COUNT OTHER" and "thread-exec COUNT OTHER": it and OTHER become each other by turns. */
static void take_turns(char **argv)
{
    NAME(0.01);
    long left = strtol(argv[2], NULL, 10) - 1;
    if (!left)
        return;
    char count[32];
    snprintf(count, sizeof count, "%ld", left);
    char *next[] = {argv[3], argv[1], count, argv[0], NULL};
    if (strcmp(argv[1], "exec") == 0)
        exec_next(next);
    pthread_t thread;
    pthread_create(&thread, NULL, exec_next, next);
    pause();
}

/* "reuse ONE TWO": runs the two by turns, all with the PID that it prints. */
static void reuse_pid(char **argv)
{
    pid_t pid = 0;
    for (int turn = 0; turn < 20; turn++) {
        struct clone_args request = {.exit_signal = SIGCHLD};
        request.set_tid = turn ? (uintptr_t)&pid : 0;
        request.set_tid_size = turn > 0;
        pid = (pid_t)syscall(SYS_clone3, &request, sizeof request);
        if (!pid)
            exec_next((char *[]){argv[2 + turn % 2], "exec", "1", NULL});
        assert(pid > 0 && wait(NULL) == pid);
    }
    printf("%d\n", pid);
}

static FRAME void *survive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    puts("ready");
    fflush(stdout);
    getchar();
    NAME(0.2);
    return NULL;
}

static FRAME void as_early(void)
{
    NAME(0.15);
}

static FRAME void as_late(void)
{
    NAME(0.15);
}

static void *rename_self(void *unused)
{
    prctl(PR_SET_NAME, "early");
    as_early();
    prctl(PR_SET_NAME, "late");
    as_late();
    return unused;
}

/* Only the last generation works. The first waits for it; the others wait or exit. */
static void descend(bool parents_wait)
{
    int ends[2];
    assert(pipe(ends) == 0);
    for (int generation = 0; generation < 300; generation++) {
        pid_t child = fork();
        assert(child >= 0);
        if (!child)
            continue;
        close(ends[1]);
        if (parents_wait)
            wait(NULL);
        else if (!generation)
            assert(read(ends[0], &child, 1) == 0);
        _exit(0);
    }
    NAME(0.2);
}

FRAME int main(int argc, char **argv)
{
    assert(argc > 1);
    pthread_t thread;
    if (strstr(argv[1], "exec")) {
        take_turns(argv);
    } else if (strcmp(argv[1], "reuse") == 0) {
        reuse_pid(argv);
    } else if (strcmp(argv[1], "main-exits") == 0) {
        pthread_create(&thread, NULL, survive, (void *)pthread_self());
        pthread_exit(NULL);
    } else if (strcmp(argv[1], "rename") == 0) {
        pthread_create(&thread, NULL, rename_self, NULL);
        pthread_join(thread, NULL);
    } else {
        descend(strcmp(argv[1], "nest") == 0);
    }
    return 0;
}
