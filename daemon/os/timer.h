/* One-shot timers that cost no wake-up until they are armed. */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* Not armed. */
sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t fire, void *context);

/* Makes it fire within `delay_ms`: an earlier time that is already set stays. */
void timer_arm(sd_event_source *timer, uint64_t delay_ms);
