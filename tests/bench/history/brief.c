#include "tests/bench/history/brief.h"

#include "tests/bench/history/catalog.h"
#include "tests/bench/history/random.h"

#define FIRST_PID 1000000
#define PIDS 3000000
/* With this much time for each PID, they wrap around after a few hours. */
#define PID_NS (4 * NS_PER_MS)
#define EXEC_MIN_NS (200 * NS_PER_US)
#define LOADING_NS (2500 * NS_PER_US)
/* Thinning keeps about one brief process for this many samples, and this many labels of pools. */
#define SAMPLES_PER_KEPT 64
#define POOLS_PER_PROGRAM 64

/* Returns the entry of the shell that starts the program. */
static struct process_entry describe_shell(struct scene *scene, const struct brief_program *program)
{
    return (struct process_entry){
        .start_ns = NS_PER_S,
        .since_ns = NS_PER_S,
        .pid = 100 + g_str_hash(program->unit) % 100,
        .name = dictionary_add_string(scene->dictionary, "bash"),
        .cgroup = add_formatted(scene->dictionary, "/system.slice/%s.service", program->unit),
        .uid = 1000,
        .dumpable = 1,
    };
}

static void name_entry(struct scene *scene, const struct brief_program *program,
                       struct process_entry *entry)
{
    entry->name = dictionary_add_string(scene->dictionary, program->name);
    if (program->label_count)
        entry->label = add_formatted(
            scene->dictionary, "%s unit_%08x.%s", program->name,
            (uint32_t)hash_pair(random_below(&scene->random, program->label_count), 0),
            g_str_has_prefix(program->name, "python") ? "py" : "cc");
}

static struct runner add_runner(struct scene *scene, const struct brief_program *program,
                                uint32_t process)
{
    const struct process_entry *entry = dictionary_process(scene->dictionary, process);
    struct thread_entry thread = {process, entry->pid, .name = entry->name};
    return (struct runner){call_graphs_find(scene->graphs, program->name, program->shape, 0),
                           dictionary_add_thread(scene->dictionary, &thread), 1};
}

static void add_process(struct scene *scene, const struct brief_program *program, int64_t start_ns,
                        int64_t limit_ns)
{
    struct process_entry entry = describe_shell(scene, program);
    entry.parent = dictionary_add_process(scene->dictionary, &entry);
    entry.start_ns = entry.since_ns = start_ns;
    entry.pid = FIRST_PID + start_ns / PID_NS % PIDS;
    uint32_t forked = dictionary_add_process(scene->dictionary, &entry);
    entry.since_ns += EXEC_MIN_NS + random_below(&scene->random, 600) * NS_PER_US;
    name_entry(scene, program, &entry);
    uint32_t process = dictionary_add_process(scene->dictionary, &entry);

    int64_t cpu_ns = (int64_t)random_exponential(&scene->random, program->mean_cpu_s * 1e6) * 1000;
    struct stretch time = {entry.since_ns,
                           MIN(entry.since_ns + LOADING_NS + cpu_ns, limit_ns - NS_PER_US)};
    int64_t count = random_round(
        &scene->random, MIN((double)cpu_ns / NS_PER_S, stretch_seconds(time)) * FREQUENCY_HZ);
    scene_add_event(scene, (struct event){start_ns, .kind = EVENT_START, .process = forked});
    scene_add_event(scene, (struct event){time.since_ns, .kind = EVENT_EXEC, .process = process});
    /* The daemon stores the libraries only of a process that it has sampled. */
    if (count) {
        struct runner runner = add_runner(scene, program, process);
        scene_add_loads(scene, process, program->name, program->library_count, time.since_ns);
        scene_add_samples(scene, &runner, time, count, 1);
    }
    scene_add_event(scene, (struct event){time.until_ns, .kind = EVENT_EXIT, .process = process});
}

static void add_pools(struct scene *scene, const struct brief_program *program, struct stretch time,
                      int64_t process_count)
{
    int64_t pool_count = MIN(process_count, program->label_count ? POOLS_PER_PROGRAM : 1);
    for (int64_t i = 0; i < pool_count; i++) {
        struct process_entry entry = describe_shell(scene, program);
        entry.parent = dictionary_add_process(scene->dictionary, &entry);
        entry.start_ns = entry.since_ns = entry.pid = 0;
        entry.pool = POOL_OF_PROCESSES;
        name_entry(scene, program, &entry);
        uint32_t pool = dictionary_add_process(scene->dictionary, &entry);
        int64_t members = process_count * (i + 1) / pool_count - process_count * i / pool_count;
        int64_t start_ns = scene_draw_time(scene, time);
        scene_add_event(scene, (struct event){start_ns, .value = members, .kind = EVENT_START,
                                              .process = pool});
        int64_t count =
            random_round(&scene->random, (double)members * program->mean_cpu_s * FREQUENCY_HZ);
        if (!count)
            continue;
        struct runner runner = add_runner(scene, program, pool);
        scene_add_loads(scene, pool, program->name, program->library_count, start_ns);
        scene_add_samples(scene, &runner, time, count, 1);
    }
}

double brief_run(struct scene *scene, struct stretch time, int64_t limit_ns)
{
    double seconds = stretch_seconds(time);
    double cpus = 0;
    for (const struct brief_program *program = brief_programs; program->name; program++) {
        double starts_per_s = program->starts_per_s * scene->cpu_count / 64;
        int64_t count = random_round(&scene->random, starts_per_s * seconds);
        /* Thinning keeps the busiest, which are those of the first program. */
        double kept = seconds * scene->cpu_count * FREQUENCY_HZ / scene->ratio / SAMPLES_PER_KEPT;
        int64_t apart = scene->ratio == 1 ? count : program == brief_programs ? llround(kept) : 0;
        apart = MIN(apart, count);
        for (int64_t i = 0; i < apart; i++) {
            int64_t start_ns = scene_draw_time(scene, time);
            add_process(scene, program, MIN(start_ns, limit_ns - 2 * LOADING_NS), limit_ns);
        }
        add_pools(scene, program, time, count - apart);
        cpus += starts_per_s * program->mean_cpu_s;
    }
    return cpus;
}
