/*
 * generated PLACE SECONDS SHAPE...: copies a function of each shape to the place, lists it in its
 * perf map, and runs the chain main, with_frame, without_frame, SHAPE..., leaf. With 0 seconds it
 * runs in short bursts for ever. SIGUSR1 makes it not dumpable. With $CHILDREN, it first forks that
 * many, which each run the chain briefly and then sleep.
 *
 * Built with -DPRELOADED, it does so on a thread of another program, and ends that program.
 */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define SLOT_BYTES 128
#define CODE_BYTES 4096

/* Each function calls the next one of the chain, whose rest it gets in %rdi. */
#define WORK "mov $20, %ecx; 1: dec %ecx; jnz 1b;"
#define CALL_NEXT WORK "mov (%rdi), %rax; add $8, %rdi; call *%rax;" WORK
/* Like a switch, this hides the rest of the function from whoever follows its instructions. */
#define JUMP_BY_REGISTER "lea 2f(%rip), %rax; jmp *%rax; 2:"
#define SHAPE(name, code) ".balign 128; .asciz \"" name "\"; .balign 32;" code ";"

// clang-format off
__asm__(".pushsection .rodata; .balign 128; shapes:"
    SHAPE("framed", "push %rbp; mov %rsp, %rbp;" CALL_NEXT "pop %rbp; ret")
    SHAPE("frameless", "sub $24, %rsp;" CALL_NEXT "add $24, %rsp; ret")
    SHAPE("reuses_rbp", "push %rbp; mov (%rbp), %rbp;" CALL_NEXT "pop %rbp; ret")
    SHAPE("framed_switch", "push %rbp; mov %rsp, %rbp;" CALL_NEXT JUMP_BY_REGISTER "pop %rbp; ret")
    SHAPE("interpreter", "push %rbp; mov %rsp, %rbp;" JUMP_BY_REGISTER CALL_NEXT JUMP_BY_REGISTER
          "pop %rbp; ret")
    SHAPE("frameless_switch", "push %rax;" CALL_NEXT JUMP_BY_REGISTER "pop %rax; ret")
    ".balign 128; .byte 0; .popsection");
// clang-format on
extern const char shapes[];

typedef void link_function(void *rest);

static FRAME void leaf(void *)
{
    for (int step = 0; step < 100; step++)
        __asm__ volatile("");
}

static FRAME void without_frame(link_function **chain)
{
    for (int step = 0; step < 1000; step++)
        chain[0](chain + 1);
}

static FRAME void with_frame(link_function **chain, double seconds)
{
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        without_frame(chain);
}

static char *map_code(const char *place, const char *code)
{
    if (strcmp(place, "anonymous") == 0)
        return memcpy(mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      code, CODE_BYTES);
    int fd = strstr(place, "memfd") ? memfd_create("code", 0) : open(place, O_RDWR | O_CREAT, 0600);
    assert(write(fd, code, CODE_BYTES) == CODE_BYTES);
    int sharing = strcmp(place, "memfd") == 0 ? MAP_SHARED : MAP_PRIVATE;
    return mmap(NULL, CODE_BYTES, PROT_READ | PROT_EXEC, sharing, fd, 0);
}

static void hide(int)
{
    prctl(PR_SET_DUMPABLE, 0);
}

FRAME int main(int count, char **arguments)
{
    char **names = arguments + 3;
    int length = count - 3;
    char code[CODE_BYTES];
    memset(code, 0xcc, sizeof code);
    for (int i = 0; i < length; i++) {
        const char *shape = shapes;
        while (strcmp(shape, names[i]) != 0)
            shape += SLOT_BYTES;
        memcpy(code + i * SLOT_BYTES, shape + 32, SLOT_BYTES - 32);
    }

    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(getenv("LD_PRELOAD") ? "/dev/null" : path, "w");
    char *start = map_code(arguments[1], code);
    link_function *chain[CODE_BYTES / SLOT_BYTES];
    for (int i = 0; i < length; i++) {
        chain[i] = (link_function *)(start + i * SLOT_BYTES);
        fprintf(map, "%lx %x %s\n", (unsigned long)chain[i], SLOT_BYTES, names[i]);
    }
    chain[length] = leaf;
    fclose(map);

    for (int left = atoi(getenv("CHILDREN") ?: "0"); left > 0; left--) {
        pid_t child = fork();
        if (!child) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            with_frame(chain, 0.0004);
            raise(SIGSTOP);
        }
        waitpid(child, NULL, WUNTRACED);
    }
    signal(SIGUSR1, hide);
    puts("ready");
    fflush(stdout);
    double seconds = atof(arguments[2]);
    while (!seconds) {
        with_frame(chain, 0.002);
        usleep(100000);
    }
    with_frame(chain, seconds);
    /* Its /tmp may go with it. */
    usleep(1200000);
    _exit(0);
}

#ifdef PRELOADED
static void *run_main(void *)
{
    usleep(500000);
    main(5, (char *[]){"", "anonymous", "0.7", "framed", "frameless"});
    return NULL;
}

static __attribute__((constructor)) void start_thread_for_main(void)
{
    pthread_create(&(pthread_t){0}, NULL, run_main, NULL);
}
#endif
