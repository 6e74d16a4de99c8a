/* The long-lived processes. Which of them run, in which version and how busily, depends only on the
 * time, so any stretch of history can be made without the stretches before it. */
#pragma once

#include "tests/bench/history/catalog.h"

/* Adds their samples, events and stalls. Together they keep `cpus` CPUs busy. */
void services_run(struct scene *scene, struct stretch time, double cpus);
/* Adds the sums of their threads' ordinary waits. */
void services_wait(struct scene *scene, struct stretch time);

/* Returns the PID of a service that never restarts. */
uint32_t services_find_pid(const char *name);
