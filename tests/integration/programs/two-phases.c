/* two-phases PARSE RENDER: spends that many seconds of CPU time in each of two functions. */
#include <stdlib.h>

#include "spin.h"

static FRAME void parse(double seconds)
{
    SPIN(seconds);
}

static FRAME void render(double seconds)
{
    SPIN(seconds);
}

FRAME int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    parse(strtod(argv[1], NULL));
    render(strtod(argv[2], NULL));
    return 0;
}
