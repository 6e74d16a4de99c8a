/* The other half of statics.c. */
#include "../spin.h"

#ifdef MOVED
#line 70
#endif
static FRAME void work(double seconds)
{
    SPIN(seconds);
}

FRAME void run_twin(double seconds)
{
    work(seconds);
}
