/* statics OWN TWIN: spends that many seconds in this file's work(), and in that of twin.c. */
#include <stdlib.h>

#include "../spin.h"

void run_twin(double seconds);

#ifdef MOVED
#line 40
#endif
static FRAME void work(double seconds)
{
    SPIN(seconds);
}

FRAME int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    work(strtod(argv[1], NULL));
    run_twin(strtod(argv[2], NULL));
    return 0;
}
