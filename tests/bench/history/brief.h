/* The processes of builds and shell scripts, which live for milliseconds or seconds. */
#pragma once

#include "tests/bench/history/scene.h"

/* Adds those that start in the stretch. Each ends by `limit_ns`, so its samples and events can lie
 * past the stretch. Returns how many CPUs they keep busy on average. */
double brief_run(struct scene *scene, struct stretch time, int64_t limit_ns);
