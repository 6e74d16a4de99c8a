/* A library whose time is in a static function that lies after an exported one. With -DVERSIONS, it
 * has two versions of library_work, as library.map describes. */
#include "../spin.h"

volatile int library_sink;

FRAME void library_idle(void)
{
    library_sink++;
}

static FRAME void private_hot(double seconds)
{
    SPIN(seconds);
}

#ifdef VERSIONS
__attribute__((symver("library_work@OLD"))) FRAME void work_of_old(double seconds)
{
    private_hot(seconds);
}

__attribute__((symver("library_work@@NEW"))) FRAME void work_of_today(double seconds)
{
    work_of_old(seconds);
}
#else
void library_work(double seconds)
{
    private_hot(seconds);
    library_sink++;
}
#endif
