/* host SECONDS [LIBRARY]: spends that long in library.c, and again in a second mapping of LIBRARY.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "../spin.h"

void library_work(double seconds);

static FRAME void first_mapping(double seconds)
{
    library_work(seconds);
}

static FRAME void second_mapping(const char *path, double seconds)
{
    void (*work)(double) = dlsym(dlmopen(LM_ID_NEWLM, path, RTLD_NOW), "library_work");
    if (!work || work == library_work)
        abort();
    work(seconds);
}

FRAME int main(int argc, char **argv)
{
    first_mapping(strtod(argv[1], NULL));
    if (argc > 2)
        second_mapping(argv[2], strtod(argv[1], NULL));
    return 0;
}
