/* The programs of the invented machine. */
#pragma once

#include "tests/bench/history/scene.h"

enum service_kind {
    SERVICE_BUSY,      /* `load` is its part of the CPUs, relative to the other busy ones */
    SERVICE_CONTAINER, /* the same, with each process in a container of one image */
    SERVICE_QUIET,     /* `load` is samples a second */
    SERVICE_CRON,      /* `load` is CPUs, for the first tenth of each period */
};

struct service {
    const char *name;
    enum service_kind kind;
    const struct code_shape *shape;
    double load;
    uint32_t process_count;
    uint32_t thread_count; /* in each process */
    int64_t period_ns;     /* of restarts. Each restart of a busy service is a new version */
    double regions_per_s;
};

struct brief_program {
    const char *name;
    const char *unit;
    const struct code_shape *shape;
    double starts_per_s; /* on 64 CPUs */
    double mean_cpu_s;
    uint32_t library_count;
    uint32_t label_count; /* how many source files its labels name, or 0 */
};

/* Both lists end with an entry that has no name. */
extern const struct service services[];
extern const struct brief_program brief_programs[];
