/* mappings MODE [LIBRARY...]: runs code whose mappings change. The libraries are of named.c. */
#include <assert.h>
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define PAGE 4096
#define MANY 60000

typedef void runner(double seconds);
typedef void counter(long count);

/* It has a page to itself and refers to nothing, so it runs at any address. */
static FRAME __attribute__((aligned(PAGE), section("own_page_text"))) void movable(long count)
{
    while (count-- > 0)
        __asm__ volatile("");
}
__asm__(".pushsection own_page_text, \"ax\"\n.subsection 1\n.balign 4096\n.popsection");

static FRAME void count_with(counter *count)
{
    for (double end = thread_seconds() + 0.2; thread_seconds() < end;)
        count(500000);
}

static runner *load(const char *path, void **library)
{
    *library = dlopen(path, RTLD_NOW);
    assert(*library);
    return (runner *)dlsym(*library, "run");
}

static FRAME void first_turn(runner *run)
{
    run(0.01);
}

static FRAME void second_turn(runner *run)
{
    run(0.01);
}

/* Two libraries, by turns at one address. */
static void swap(char **paths)
{
    int shared = 0;
    runner *before = NULL;
    for (int i = 0; i < 30; i++) {
        void *library;
        runner *run = load(paths[i % 2], &library);
        shared += run == before;
        (i % 2 ? second_turn : first_turn)(before = run);
        dlclose(library);
    }
    assert(shared > 20);
}

/* The child puts another library where its parent goes on running the first. */
static void diverge(char **paths)
{
    void *library;
    runner *run = load(paths[0], &library);
    pid_t child = fork();
    if (!child) {
        dlclose(library);
        runner *other = load(paths[1], &library);
        assert(other == run);
    }
    for (int i = 0; i < 15; i++)
        (child ? first_turn : second_turn)(run);
    int status = 0;
    assert(!child || (wait(&status) == child && status == 0));
}

static void move_to_next_cpu(const cpu_set_t *allowed)
{
    int cpu = sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, allowed));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    assert(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* Each mapping is reported on one CPU, and runs at once on another. */
static void hop(char **paths)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int i = 0; i < 150; i++) {
        void *library;
        runner *run = load(paths[i % 2], &library);
        move_to_next_cpu(&allowed);
        run(0.002);
        dlclose(library);
        assert(mmap((void *)((uintptr_t)run & -PAGE), PAGE, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
    }
}

static void *own_page(int protection, void *address)
{
    Dl_info self;
    assert(dladdr(movable, &self));
    FILE *file = fopen("/proc/self/exe", "r");
    void *page = mmap(address, PAGE, protection, MAP_PRIVATE | (address ? MAP_FIXED : 0),
                      fileno(file), (char *)movable - (char *)self.dli_fbase);
    assert(page != MAP_FAILED);
    fclose(file);
    return page;
}

static void protect(void)
{
    void *page = own_page(PROT_READ, NULL);
    assert(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
    count_with(page);
}

static void *reserve(size_t bytes)
{
    return mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void move(void)
{
    void *page = mremap(movable, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, reserve(PAGE));
    assert(page != MAP_FAILED);
    count_with(page);
}

static void await_input(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

/* Runs the highest and the lowest of them. */
static void multiply(void)
{
    char *pages = reserve((size_t)MANY * PAGE);
    for (size_t i = MANY; i-- > 0;)
        own_page(PROT_READ | PROT_EXEC, pages + i * PAGE);
    await_input();
    count_with((counter *)pages);
    count_with((counter *)(pages + (size_t)(MANY - 1) * PAGE));
}

FRAME int main(int argc, char **argv)
{
    assert(argc > 1);
    if (strcmp(argv[1], "swap") == 0)
        swap(argv + 2);
    else if (strcmp(argv[1], "diverge") == 0)
        diverge(argv + 2);
    else if (strcmp(argv[1], "hop") == 0)
        hop(argv + 2);
    else if (strcmp(argv[1], "protect") == 0)
        protect();
    else if (strcmp(argv[1], "move") == 0)
        move();
    else if (strcmp(argv[1], "multiply") == 0)
        multiply();
    await_input();
    return 0;
}
