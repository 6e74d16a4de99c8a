/* unload LIBRARY SECONDS: spends that much CPU time in the library's outer(), and unloads it. Then
 * it prints "unloaded", and waits for the end of its input. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    ((void (*)(double))dlsym(library, "outer"))(strtod(argv[2], NULL));
    dlclose(library);
    puts("unloaded");
    fflush(stdout);
    return getchar() != EOF;
}
