/* One-shot timers that cost no wake-up until they are armed. */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* The new timer is not armed. */
sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t fire, void *context);

/* Makes the timer fire within `delay_ms`. If it is already armed for an earlier time, that time
 * stays. */
void timer_arm(sd_event_source *timer, uint64_t delay_ms);
