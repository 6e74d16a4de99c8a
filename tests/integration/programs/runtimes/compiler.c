/*
 * A runtime in small. For each line of its input, "SLOT NAME", it compiles a function into that
 * slot, lists it in its perf map unless NAME is "-", runs it for a while, and prints "done".
 *
 *   SLOT =        runs what is in the slot already
 *   +SLOT NAME    compiles and lists, but does not run
 *   remap         maps its code afresh
 *   grow          maps more room for code, elsewhere
 *   fork          starts a child, which shares the code if built with -DSHARING=MAP_SHARED
 *   >LINE         passes the line to the child
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

#define SLOT_BYTES 64
#define CODE_ADDRESS 0x10000000
#ifndef SHARING
#define SHARING MAP_PRIVATE
#endif

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const char call_back[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";

static FRAME void builtin(void)
{
    SPIN(0.2);
}

static void list(const char *function, const char *name)
{
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    assert(map);
    fprintf(map, "%lx %x %s\n", (unsigned long)function, SLOT_BYTES, name);
    fclose(map);
}

static char *map_code(unsigned long address)
{
    char *code = mmap((void *)address, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      SHARING | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    assert(code != MAP_FAILED);
    return code;
}

/* Returns the child's input in the parent, and NULL in the child. */
static FILE *start_child(void)
{
    int ends[2];
    assert(pipe(ends) == 0);
    if (fork()) {
        close(ends[0]);
        puts("done");
        return fdopen(ends[1], "w");
    }
    dup2(ends[0], STDIN_FILENO);
    close(ends[1]);
    return NULL;
}

FRAME int main(void)
{
    char *code = map_code(CODE_ADDRESS);
    FILE *child = NULL;
    setvbuf(stdin, NULL, _IONBF, 0);
    setlinebuf(stdout);
    puts("ready");
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        if (line[0] == '>') {
            fputs(line + 1, child);
            fflush(child);
            continue;
        }
        if (strcmp(line, "fork\n") == 0) {
            child = start_child();
            continue;
        }
        if (strcmp(line, "remap\n") == 0) {
            munmap(code, 4096);
            code = map_code(CODE_ADDRESS);
            puts("done");
            continue;
        }
        if (strcmp(line, "grow\n") == 0) {
            map_code(2UL * CODE_ADDRESS);
            puts("done");
            continue;
        }
        char *function = code + strtol(strtok(line, " "), NULL, 10) * SLOT_BYTES;
        const char *name = strtok(NULL, "\n");
        if (strcmp(name, "=") != 0)
            memcpy(function, call_back, sizeof call_back);
        if (strcmp(name, "=") != 0 && strcmp(name, "-") != 0)
            list(function, name);
        if (line[0] != '+')
            ((void (*)(void (*)(void)))function)(builtin);
        puts("done");
    }
}
