#include "daemon/os/timer.h"

#include <glib.h>

#define ACCURACY_US 1000

sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t fire, void *context)
{
    sd_event_source *timer = NULL;
    int status = sd_event_add_time(loop, &timer, CLOCK_MONOTONIC, 0, ACCURACY_US, fire, context);
    if (status < 0)
        g_error("cannot make a timer: %s", g_strerror(-status));
    sd_event_source_set_enabled(timer, SD_EVENT_OFF);
    return timer;
}

void timer_arm(sd_event_source *timer, uint64_t delay_ms)
{
    uint64_t due_us = delay_ms ? g_get_monotonic_time() + delay_ms * 1000 : 0;
    uint64_t set_us;
    if (sd_event_source_get_enabled(timer, NULL) > 0 &&
        sd_event_source_get_time(timer, &set_us) >= 0 && set_us <= due_us)
        return;
    sd_event_source_set_time(timer, due_us);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
