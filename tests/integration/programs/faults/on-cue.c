/* on-cue SECONDS [LIBRARY]: prints "ready". For each line of its input, it then spends that much
 * CPU time in main -> outer -> inner, and prints "done". With LIBRARY, that is loaded at the first
 * line and has those functions. Built with -shared, it is such a library. The line "elsewhere"
 * spends it in main -> elsewhere instead. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../spin.h"

void outer(double seconds);

static FRAME void inner(double seconds)
{
    SPIN(seconds);
}

FRAME void outer(double seconds)
{
    inner(seconds);
}

static FRAME void elsewhere(double seconds)
{
    SPIN(seconds);
}

FRAME int main(int argc, char **argv)
{
    /* From here on it needs nothing of its file system. */
    mlockall(MCL_CURRENT);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[16]; argc > 1 && fgets(line, sizeof line, stdin); puts("done")) {
        void (*work)(double) = strcmp(line, "elsewhere\n") ? outer : elsewhere;
        if (argc > 2)
            work = (void (*)(double))dlsym(dlopen(argv[2], RTLD_NOW), "outer");
        work(strtod(argv[1], NULL));
    }
    return 0;
}
