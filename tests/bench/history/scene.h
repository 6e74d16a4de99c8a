/* What the invented machine does during one segment. Times count from the machine's boot. */
#pragma once

#include "daemon/history/index.h"
#include "tests/bench/history/call-graph.h"

#define FREQUENCY_HZ 99
#define MINUTE_NS (60 * NS_PER_S)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

struct scene {
    uint32_t cpu_count;
    uint32_t ratio; /* a busy process gets one sample in this many */
    uint64_t random;
    struct dictionary *dictionary;
    struct call_graphs *graphs;
    struct batch *batch;
    GHashTable *cast; /* for services.c: what the dictionary has of each life of a process */
};

struct scene *scene_new(uint32_t cpu_count, uint32_t ratio, int64_t since_ns);
void scene_free(struct scene *scene);
DEFINE_SCOPED(scene, scene_free)

/* Threads that run the same code. */
struct runner {
    struct call_graph *graph;
    uint32_t first_thread; /* the ids are consecutive */
    uint32_t thread_count;
};

/* Adds `count` samples at the ticks of the clock, or at least `at_least` heavier ones that stand
 * for them. */
void scene_add_samples(struct scene *scene, const struct runner *runner, struct stretch time,
                       int64_t count, int64_t at_least);
void scene_add_event(struct scene *scene, struct event event);
/* Adds the loads of the program and of its libraries, and their first runs unless it is a pool. */
void scene_add_loads(struct scene *scene, uint32_t process, const char *name,
                     uint32_t library_count, int64_t exec_ns);
/* Returns a time in the stretch, in whole microseconds as the daemon's are. */
int64_t scene_draw_time(struct scene *scene, struct stretch time);

static inline double stretch_seconds(struct stretch time)
{
    return (double)(time.until_ns - time.since_ns) / NS_PER_S;
}
