#include "../../spin.h"

FRAME void c_work(void)
{
    SPIN(0.25);
}
