/*
 * moved WAY SECONDS [THEN]: moves its code as mover.c does, prints "ready", and spends that much
 * CPU time in main -> outer -> inner. It then prints "done", and stays alive so that its memory can
 * be compared however late the daemon is. THEN is one of:
 *
 *   fork      it does so in a child
 *   patch     it also calls other code, which it writes over the function `victim` in its copy
 *   replace   it also calls other code, in new memory that it maps over `victim`
 *   restore   like replace, but it then puts the bytes of `victim` back
 *   secret    it is not dumpable
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define PAGE_BYTES 4096

void move_program(const char *way);

/* It fills a page of its own, and is never called. */
extern char victim[];
__asm__(".pushsection .text\n.balign 4096\n.type victim, @function\n"
        "victim: .cfi_startproc\n.fill 4095, 1, 0x90\nret\n.cfi_endproc\n"
        ".size victim, 4096\n.popsection");

/* mov $500000, %eax; 1: dec %eax; jnz 1b; ret */
static const char other_code[] = "\xb8\x20\xa1\x07\x00\xff\xc8\x75\xfc\xc3";

static FRAME void inner(double seconds)
{
    SPIN(seconds);
}

static FRAME void outer(double seconds)
{
    inner(seconds);
}

static void write_page(const char *bytes, size_t size, int is_new)
{
    if (is_new)
        mmap(victim, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    mprotect(victim, PAGE_BYTES, PROT_READ | PROT_WRITE);
    memcpy(victim, bytes, size);
    mprotect(victim, PAGE_BYTES, PROT_READ | PROT_EXEC);
}

static FRAME void run_other_code(const char *how, double seconds)
{
    char original[PAGE_BYTES];
    memcpy(original, victim, sizeof original);
    write_page(other_code, sizeof other_code, strcmp(how, "patch") != 0);
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        ((void (*)(void))victim)();
    if (strcmp(how, "restore") == 0)
        write_page(original, sizeof original, 1);
}

FRAME int main(int argc, char **argv)
{
    const char *then = argc > 3 ? argv[3] : "";
    double seconds = strtod(argv[2], NULL);
    if (strcmp(then, "secret") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(argv[1], "stay") != 0)
        move_program(argv[1]);
    puts("ready");
    fflush(stdout);
    if (strcmp(then, "fork") == 0 && fork() > 0)
        return wait(NULL) < 0;
    if (*then == 'p' || *then == 'r')
        run_other_code(then, seconds);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    outer(seconds);
    puts("done");
    fflush(stdout);
    return pause();
}
