#include "client/names/waiter.h"

#include <poll.h>

#include "common/clock.h"

/* Most waits are over before this, and show nothing. */
#define SHOW_AFTER_NS (400 * NS_PER_MS)
#define REDRAW_NS (200 * NS_PER_MS)

void waiter_describe(struct waiter *waiter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(waiter->activity, sizeof waiter->activity, format, arguments);
    va_end(arguments);
}

static void take_signal(struct waiter *waiter)
{
    struct interrupt interrupt;
    while (waiter->interrupts && interrupts_take(waiter->interrupts, &interrupt))
        if (!waiter->signal || waiter->signal == SIGINT)
            waiter->signal = interrupt.signal;
}

bool waiter_wait(struct waiter *waiter, int fd, int64_t deadline_ns)
{
    if (!waiter->interrupts) {
        waiter->interrupts = interrupts_catch(NULL);
        waiter->show_at_ns = clock_boot_ns() + SHOW_AFTER_NS;
    }
    while (!waiter->signal) {
        int64_t now_ns = clock_boot_ns();
        if (now_ns >= waiter->show_at_ns) {
            waiter->show(waiter->context, waiter->activity);
            waiter->show_at_ns = now_ns + REDRAW_NS;
        }
        struct pollfd watched[] = {
            {fd, POLLIN, 0},
            {waiter->interrupts ? waiter->interrupts->fd : -1, POLLIN, 0},
        };
        int64_t wait_ns = MIN(deadline_ns, waiter->show_at_ns) - now_ns;
        poll(watched, G_N_ELEMENTS(watched), wait_ns > 0 ? (int)(wait_ns / NS_PER_MS) + 1 : 0);
        if (watched[1].revents)
            take_signal(waiter);
        else if (watched[0].revents)
            return true;
        else if (now_ns >= deadline_ns)
            break;
    }
    return false;
}

void waiter_finish(struct waiter *waiter)
{
    if (!waiter->interrupts)
        return;
    waiter->show(waiter->context, NULL);
    take_signal(waiter);
    g_clear_pointer(&waiter->interrupts, interrupts_free);
    if (waiter->signal)
        raise(waiter->signal);
    waiter->signal = 0;
}
