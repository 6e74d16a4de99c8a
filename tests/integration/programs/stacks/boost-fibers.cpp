// Runs fibers of Boost.Context that take turns, on stacks of two kinds.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "../spin.h"

namespace context = boost::context;

FRAME static void step()
{
    for (int round = 0; round < 20000; round++)
        __asm__ volatile("");
}

FRAME static context::fiber take_turns(context::fiber &&scheduler)
{
    while (thread_seconds() < 0.4) {
        for (int turn = 0; turn < 100; turn++) {
            step();
            scheduler = std::move(scheduler).resume();
        }
    }
    return std::move(scheduler);
}

int main()
{
    context::fiber fibers[] = {
        context::fiber(take_turns),
        context::fiber(std::allocator_arg, context::protected_fixedsize_stack(), take_turns),
    };
    while (fibers[0] || fibers[1])
        for (context::fiber &fiber : fibers)
            if (fiber)
                fiber = std::move(fiber).resume();
}
