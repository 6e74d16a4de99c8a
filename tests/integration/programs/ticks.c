/* Makes 2,000 brief regions, with a slow one in their middle. */
#include <profd.h>

#include "spin.h"

FRAME static void quick_work(void)
{
    SPIN(0.0002);
}

FRAME static void slow_work(void)
{
    SPIN(0.3);
}

int main(void)
{
    for (int tick = 0; tick <= 2000; tick++) {
        profd_begin("tick");
        tick == 1000 ? slow_work() : quick_work();
        profd_end();
    }
    return 0;
}
