/* overloads NUMBER TEXT: spends that many seconds under each parse(), and then 0.1 s in each
 * scan(). */
#include <cstdlib>
#include <string>

#include "../spin.h"

static double seconds;

#ifdef MOVED
#line 100
#endif
FRAME void read_digits()
{
    SPIN(seconds);
}

FRAME void read_words()
{
    SPIN(seconds);
}

namespace shop
{
FRAME void parse(int)
{
    read_digits();
}

FRAME void parse(const std::string &)
{
    read_words();
}
} // namespace shop

/* GCC gives these no linkage name. */
static inline __attribute__((always_inline)) void scan(unsigned long)
{
    SPIN(0.1);
}

static inline __attribute__((always_inline)) void scan(const char *const)
{
    SPIN(0.1);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    seconds = std::strtod(argv[1], nullptr);
    shop::parse(1);
    seconds = std::strtod(argv[2], nullptr);
    shop::parse(std::string("one"));
    scan(1UL);
    scan("one");
    return 0;
}
