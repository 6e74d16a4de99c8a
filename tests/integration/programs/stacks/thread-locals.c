/*
 * thread-locals MODE: threads with LOCAL_BYTES of thread-local data work at the end of a stack that
 * is deeper than a blind copy. With -DLIBRARY this is a library that has the data, and with
 * -DUSES_LIBRARY a program that has none of its own.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

char *locals(void);

#ifndef USES_LIBRARY
char *locals(void)
{
    static __thread char data[LOCAL_BYTES];
    return data;
}
#endif

#ifndef LIBRARY
#define PAGE_BYTES 4096ul
#define FRAME_BYTES 1000
#define DEPTH 100

static double seconds;

FRAME static void leaf(void)
{
    if (seconds)
        SPIN(seconds);
    else
        sleep(600);
}

FRAME static void descend(int depth)
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
    frame[1] = frame[0];
}

static long referenced_kb(const char *address)
{
    char start[32];
    char line[512];
    snprintf(start, sizeof start, "%lx-", (unsigned long)address);
    FILE *smaps = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, smaps) && strncmp(line, start, strlen(start)) != 0)
        continue;
    long kb = -1;
    while (fgets(line, sizeof line, smaps) && sscanf(line, "Referenced: %ld", &kb) != 1)
        continue;
    fclose(smaps);
    return kb;
}

/* The processor marks each page that is read, by the kernel too. */
FRAME static void *watched(void *unused)
{
    char *pages = (char *)(((unsigned long)locals() + PAGE_BYTES) & -PAGE_BYTES);
    size_t size = (LOCAL_BYTES - PAGE_BYTES) & -PAGE_BYTES;
    memset(pages, 1, size);
    puts("ready");
    fflush(stdout);
    getchar();
    if (write(open("/proc/self/clear_refs", O_WRONLY), "1", 1) != 1)
        abort();
    mprotect(pages, size, PROT_READ); /* makes them a mapping of their own, and flushes the TLB */
    descend(DEPTH);
    printf("%ld KB read\n", referenced_kb(pages));
    mprotect(pages, size, PROT_READ | PROT_WRITE);
    return unused;
}

FRAME static void *plain(void *unused)
{
    locals()[0] = 1;
    descend(DEPTH);
    return unused;
}

FRAME static void *forking(void *unused)
{
    if (fork() == 0)
        _exit(plain(NULL) != NULL);
    wait(NULL);
    return unused;
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1];
    int is_brief = strcmp(mode, "brief") == 0;
    seconds = is_brief ? 0.003 : strcmp(mode, "asleep") == 0 ? 0 : 0.4;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LOCAL_BYTES + (1 << 20));
    for (int i = 0; i < (is_brief ? 100 : 1); i++) {
        pthread_t thread;
        pthread_create(&thread, &attributes,
                       strcmp(mode, "watched") == 0   ? watched
                       : strcmp(mode, "forking") == 0 ? forking
                                                      : plain,
                       NULL);
        pthread_join(thread, NULL);
    }
}
#endif
