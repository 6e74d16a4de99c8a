/* Replaces daemon/capture/sampler.c at link time. Its rings are filled from a recording, and are
 * read by the real ring merge and decoder. There is one sampler at a time. */
#pragma once

#include "daemon/capture/sampler.h"

/* Is added to each recorded PID. The sum is above the kernel's limit, so /proc has no such task. */
#define FAKE_PID_OFFSET 5000000

/* Borrows `recording`, whose time 0 is now. Each drain hands over the records that are due. The
 * file at `program_path` stands for RECORDED_PATH. */
void fake_sampler_play(const GPtrArray *recording, const char *program_path);

/* Drains the rings, and then hands over `event`. */
void fake_sampler_send(const struct kernel_event *event);

/* `filter` may change each recorded event, and returns false to drop the event. NULL keeps all. */
typedef bool event_filter(struct kernel_event *event);
void fake_sampler_set_filter(event_filter *filter);

bool fake_sampler_is_stopped(void);
bool fake_sampler_watches_waits(void);
