/* A runtime in small. For each line of its input, "SLOT NAME", it compiles a function into that
 * slot, lists it in its perf map unless NAME is "-", runs it for a while, and prints "done". */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

#define SLOT_BYTES 64
#define CODE_ADDRESS 0x10000000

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

FRAME int main(void)
{
    char *code = mmap((void *)CODE_ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    assert(code != MAP_FAILED);
    setlinebuf(stdout);
    puts("ready");
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        char *function = code + strtol(strtok(line, " "), NULL, 10) * SLOT_BYTES;
        const char *name = strtok(NULL, "\n");
        memcpy(function, call_back, sizeof call_back);
        if (strcmp(name, "-") != 0)
            list(function, name);
        ((void (*)(void (*)(void)))function)(builtin);
        puts("done");
    }
}
