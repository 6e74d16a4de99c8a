/* Two functions with the same code, which a linker may fold into one. */
#include "../spin.h"

FRAME void written_first(double seconds)
{
    SPIN(seconds); /* written_first */
}

FRAME void second(double seconds)
{
    SPIN(seconds); /* second */
}

FRAME int main(void)
{
    written_first(0.03);
    second(0.03);
    return 0;
}
