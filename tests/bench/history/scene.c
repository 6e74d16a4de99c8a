#include "tests/bench/history/scene.h"

#include "tests/bench/history/random.h"

#define PERIOD_NS (NS_PER_S / FREQUENCY_HZ / NS_PER_US * NS_PER_US)
/* A tick comes up to this much late, and a sample's weight varies by as much. */
#define JITTER_US 24
/* A thread that has a CPU keeps it for this many ticks on average. */
#define MEAN_RUN_TICKS 3
#define LIBRARIES 60

struct scene *scene_new(uint32_t cpu_count, uint32_t ratio, int64_t since_ns)
{
    struct dictionary *dictionary = dictionary_new();
    struct scene scene = {cpu_count,
                          ratio,
                          hash_pair(since_ns, ratio),
                          dictionary,
                          call_graphs_new(dictionary),
                          batch_new(),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&scene, sizeof scene);
}

void scene_free(struct scene *scene)
{
    g_hash_table_unref(scene->cast);
    batch_free(scene->batch);
    call_graphs_free(scene->graphs);
    dictionary_free(scene->dictionary);
    g_free(scene);
}

int64_t scene_draw_time(struct scene *scene, struct stretch time)
{
    return time.since_ns +
           random_below(&scene->random, (time.until_ns - time.since_ns) / NS_PER_US) * NS_PER_US;
}

static uint32_t draw_thread(struct scene *scene, const struct runner *runner)
{
    return runner->first_thread + (uint32_t)random_below(&scene->random, runner->thread_count);
}

static int64_t draw_jitter_ns(struct scene *scene)
{
    return random_below(&scene->random, JITTER_US + 1) * NS_PER_US;
}

static void add_sample(struct scene *scene, const struct runner *runner, uint32_t thread,
                       struct stretch time, int64_t near_ns, int64_t count)
{
    int64_t time_ns = near_ns - near_ns % PERIOD_NS + draw_jitter_ns(scene);
    struct sample sample = {
        .time_ns = time_ns >= time.since_ns && time_ns < time.until_ns ? time_ns : near_ns,
        .weight_ns = count * PERIOD_NS + draw_jitter_ns(scene) - JITTER_US / 2 * NS_PER_US,
        .thread = thread,
        .stack = call_graph_draw_stack(runner->graph, &scene->random),
        .count = count > 1 ? count : 0,
    };
    g_array_append_val(scene->batch->samples, sample);
}

/* Each run of ticks goes to the next thread, or later in time, so a thread is seldom on two CPUs.
 */
static void add_runs(struct scene *scene, const struct runner *runner, struct stretch time,
                     int64_t count)
{
    int64_t length_ns = time.until_ns - time.since_ns;
    int64_t start_ns = scene_draw_time(scene, time) - time.since_ns;
    for (int64_t done = 0; done < count;) {
        uint32_t thread = draw_thread(scene, runner);
        int64_t at_ns = start_ns + length_ns / NS_PER_US * done / count * NS_PER_US;
        do {
            add_sample(scene, runner, thread, time, time.since_ns + at_ns % length_ns, 1);
            at_ns += PERIOD_NS;
        } while (++done < count && random_below(&scene->random, MEAN_RUN_TICKS));
    }
}

void scene_add_samples(struct scene *scene, const struct runner *runner, struct stretch time,
                       int64_t count, int64_t at_least)
{
    if (scene->ratio == 1) {
        add_runs(scene, runner, time, count);
        return;
    }
    int64_t drawn = MIN(count, MAX((count + scene->ratio / 2) / scene->ratio, at_least));
    int64_t length_us = (time.until_ns - time.since_ns) / NS_PER_US;
    for (int64_t i = 0; i < drawn; i++) {
        struct stretch slot = {time.since_ns + length_us * i / drawn * NS_PER_US,
                               time.since_ns + length_us * (i + 1) / drawn * NS_PER_US};
        add_sample(scene, runner, draw_thread(scene, runner), time, scene_draw_time(scene, slot),
                   count * (i + 1) / drawn - count * i / drawn);
    }
}

void scene_add_event(struct scene *scene, struct event event)
{
    g_array_append_val(scene->batch->events, event);
}

void scene_add_loads(struct scene *scene, uint32_t process, const char *name,
                     uint32_t library_count, int64_t exec_ns)
{
    struct dictionary *dictionary = scene->dictionary;
    const struct process_entry *entry = dictionary_process(dictionary, process);
    bool is_pool = entry->pool;
    /* Every segment repeats these events, so they must not depend on the scene. */
    uint64_t random = hash_pair(entry->pid, exec_ns);
    struct event load = {exec_ns, .kind = EVENT_LOAD, .process = process};
    for (uint32_t i = 0; i < 3 + library_count; i++) {
        load.name = i == 0   ? add_formatted(dictionary, "/usr/bin/%s", name)
                    : i == 1 ? dictionary_add_string(dictionary, "/usr/lib/ld-linux.so.2")
                    : i == 2 ? dictionary_add_string(dictionary, "/usr/lib/libc.so.6")
                             : add_formatted(dictionary, "/usr/lib/libpart%u.so.1",
                                             (g_str_hash(name) + i * 7) % LIBRARIES);
        load.time_ns += (10 + random_below(&random, 60)) * NS_PER_US;
        scene_add_event(scene, load);
        if (!is_pool && (i == 0 || i == 2))
            scene_add_event(scene,
                            (struct event){load.time_ns + random_below(&random, 400) * NS_PER_US,
                                           .kind = EVENT_FIRST_RUN, .process = process,
                                           .name = load.name});
    }
}
