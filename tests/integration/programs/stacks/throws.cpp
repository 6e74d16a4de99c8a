// Throws through a destructor, over and over.
#include "../spin.h"

extern "C" {

FRAME void clean_up()
{
    for (int step = 0; step < 100; step++)
        __asm__ volatile("");
}

struct Guard {
    ~Guard()
    {
        clean_up();
    }
};

FRAME void thrower()
{
    throw 1;
}

FRAME void guarded()
{
    Guard guard;
    thrower();
}

FRAME void catcher()
{
    try {
        guarded();
    } catch (int) {
    }
}
}

FRAME int main()
{
    while (thread_seconds() < 0.3)
        for (int round = 0; round < 100; round++)
            catcher();
    return 0;
}
