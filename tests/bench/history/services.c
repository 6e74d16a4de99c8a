#include "tests/bench/history/services.h"

#include "tests/bench/history/random.h"

/* Each thread of the catalog has a number below this, and each restart moves it on by as much. */
#define THREAD_NUMBERS 1024
#define RESTARTS_PER_PID 900
#define FIRST_PID 300
/* Drawn samples are at least as many as thinning would keep of a process in a cell. */
#define BUSY_DRAWN_MIN 5
#define QUIET_DRAWN_MIN 600
#define REGIONS_DRAWN_MAX 100
#define STALLS_PER_THREAD_S (1.0 / 1500)
#define CHECKPOINT_NS (5 * MINUTE_NS)

/* The time from one start of a service to the end of those processes. */
struct life {
    const struct service *service;
    uint32_t number;
    struct stretch time;
};

/* One process of a life, in the dictionary. */
struct actor {
    uint32_t process;
    struct runner runner;
};

static uint64_t seed_of(const struct service *service)
{
    return hash_pair(g_str_hash(service->name), 1);
}

static bool is_busy(const struct service *service)
{
    return service->kind == SERVICE_BUSY || service->kind == SERVICE_CONTAINER;
}

/* Returns the last life that starts at or before `time_ns`. */
static struct life find_life(const struct service *service, int64_t time_ns)
{
    int64_t period_ns = service->period_ns;
    int64_t lead_ns = service->kind == SERVICE_QUIET
                          ? 0
                          : (int64_t)(seed_of(service) % (period_ns / NS_PER_MS)) * NS_PER_MS;
    int64_t number = (time_ns + lead_ns) / period_ns;
    int64_t start_ns = number * period_ns - lead_ns;
    int64_t length_ns = service->kind == SERVICE_CRON ? period_ns / 10 : period_ns;
    return (struct life){service, number, {MAX(start_ns, NS_PER_S), start_ns + length_ns}};
}

static uint32_t pid_of(struct life life, uint32_t position)
{
    uint32_t number = position * life.service->thread_count;
    for (const struct service *earlier = services; earlier < life.service; earlier++)
        number += earlier->process_count * earlier->thread_count;
    return FIRST_PID + number + life.number % RESTARTS_PER_PID * THREAD_NUMBERS;
}

uint32_t services_find_pid(const char *name)
{
    const struct service *service = services;
    while (strcmp(service->name, name) != 0)
        service++;
    return pid_of(find_life(service, NS_PER_S), 0);
}

static void put_in_container(struct dictionary *dictionary, struct process_entry *entry)
{
    uint64_t hash = hash_pair(entry->pid, entry->start_ns);
    g_autofree char *id =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const uint8_t *)&hash, sizeof hash);
    entry->container = dictionary_add_string(dictionary, id);
    entry->host_name = add_formatted(dictionary, "%.12s", id);
    entry->cgroup = add_formatted(dictionary, "/system.slice/docker-%s.scope", id);
    entry->nested[0] = (struct nested_id){4026532000u + entry->pid, 1};
}

static struct actor add_actor(struct scene *scene, struct life life, uint32_t position)
{
    struct dictionary *dictionary = scene->dictionary;
    const struct service *service = life.service;
    struct process_entry init = {.pid = 1,
                                 .name = dictionary_add_string(dictionary, "systemd"),
                                 .cgroup = dictionary_add_string(dictionary, "/init.scope")};
    struct process_entry entry = {
        .start_ns = life.time.since_ns,
        .since_ns = life.time.since_ns,
        .pid = pid_of(life, position),
        .parent = dictionary_add_process(dictionary, &init),
        .name = dictionary_add_string(dictionary, service->name),
        .cgroup = add_formatted(dictionary, "/system.slice/%s.service", service->name),
        .uid = is_busy(service) ? 100 + (uint32_t)(service - services) : 0,
        .dumpable = 1,
    };
    if (service->kind == SERVICE_CONTAINER)
        put_in_container(dictionary, &entry);
    struct actor actor = {
        dictionary_add_process(dictionary, &entry),
        {call_graphs_find(scene->graphs, service->name, service->shape,
                          is_busy(service) ? life.number : 0),
         dictionary_count(dictionary, ENTRY_THREAD) + 1, service->thread_count},
    };
    for (uint32_t i = 0; i < service->thread_count; i++) {
        struct thread_entry thread = {actor.process,
                                      entry.pid + i,
                                      i ? add_formatted(dictionary, "worker-%u", i) : entry.name,
                                      {entry.container ? 1 + i : 0}};
        dictionary_add_thread(dictionary, &thread);
    }
    scene_add_event(scene,
                    (struct event){entry.start_ns, .kind = EVENT_START, .process = actor.process});
    scene_add_event(scene,
                    (struct event){entry.start_ns, .kind = EVENT_EXEC, .process = actor.process});
    scene_add_loads(scene, actor.process, service->name, 2 + seed_of(service) % 24, entry.start_ns);
    return actor;
}

/* Returns one actor for each process. */
static const struct actor *find_actors(struct scene *scene, struct life life)
{
    void *key = GSIZE_TO_POINTER(hash_pair(seed_of(life.service), life.number));
    struct actor *actors = g_hash_table_lookup(scene->cast, key);
    if (actors)
        return actors;
    actors = g_new(struct actor, life.service->process_count);
    for (uint32_t i = 0; i < life.service->process_count; i++)
        actors[i] = add_actor(scene, life, i);
    g_hash_table_insert(scene->cast, key, actors);
    return actors;
}

/* A busy service's load follows the time of day, its version, and a chance for each minute. */
static double find_load(struct life life, int64_t time_ns)
{
    uint64_t seed = seed_of(life.service);
    double day = (double)(time_ns % DAY_NS) / DAY_NS + hash_fraction(seed) / 2;
    return life.service->load * (1 + 0.5 * sin(2 * G_PI * day)) *
           (0.8 + 0.4 * hash_fraction(hash_pair(seed, life.number))) *
           (0.9 + 0.2 * hash_fraction(hash_pair(seed + 1, time_ns / MINUTE_NS)));
}

static void add_regions(struct scene *scene, const struct service *service,
                        const struct actor *actor, struct stretch time)
{
    static const char *const names[] = {"GET /cart", "POST /order", "GET /price",
                                        "validate",  "charge",      "render"};
    int64_t count = random_round(&scene->random, service->regions_per_s * stretch_seconds(time) /
                                                     service->process_count);
    int64_t drawn = MIN(count, REGIONS_DRAWN_MAX);
    for (int64_t i = 0; i < drawn; i++) {
        int64_t kind = random_below(&scene->random, G_N_ELEMENTS(names));
        double duration_us = 200 + random_exponential(&scene->random, 3000 << kind);
        struct event region = {
            .time_ns = scene_draw_time(scene, time),
            .duration_ns = (int64_t)duration_us * NS_PER_US,
            .value = count > drawn ? count * (i + 1) / drawn - count * i / drawn : 0,
            .kind = EVENT_REGION,
            .process = actor->process,
            .thread = actor->runner.first_thread +
                      random_below(&scene->random, actor->runner.thread_count),
            .name = dictionary_add_string(scene->dictionary, names[kind]),
        };
        /* A region is stored when it ends. */
        region.time_ns -= region.duration_ns;
        scene_add_event(scene, region);
    }
}

static void add_stalls(struct scene *scene, const struct runner *runner, struct stretch time)
{
    double mean = STALLS_PER_THREAD_S * runner->thread_count * stretch_seconds(time);
    for (int64_t left = random_round(&scene->random, mean); left > 0; left--) {
        int64_t place = random_below(&scene->random, 40);
        struct sample stall = {
            .weight_ns = (250000 + (int64_t)random_exponential(&scene->random, 4e5)) * NS_PER_US,
            .thread = runner->first_thread + random_below(&scene->random, runner->thread_count),
            .stack = call_graph_wait_stack(runner->graph, 100 + place),
            .flags = place % 2 ? wait_flags(WAIT_DISK) | SAMPLE_HELD
                               : wait_flags(WAIT_LOCK) | SAMPLE_UNUSUAL,
        };
        stall.time_ns = scene_draw_time(scene, time) - stall.weight_ns;
        g_array_append_val(scene->batch->samples, stall);
    }
}

static void add_marks(struct scene *scene, struct life life, const struct actor *first,
                      struct stretch time)
{
    if (is_busy(life.service) && time.since_ns == life.time.since_ns)
        scene_add_event(scene, (struct event){time.since_ns, .kind = EVENT_MARK,
                                              .name = add_formatted(scene->dictionary, "deploy-%s",
                                                                    life.service->name)});
    if (life.service != services)
        return;
    struct event mark = {.kind = EVENT_MARK,
                         .process = first->process,
                         .thread = first->runner.first_thread,
                         .name = dictionary_add_string(scene->dictionary, "checkpoint")};
    for (mark.time_ns = (time.since_ns + CHECKPOINT_NS - 1) / CHECKPOINT_NS * CHECKPOINT_NS;
         mark.time_ns < time.until_ns; mark.time_ns += CHECKPOINT_NS)
        scene_add_event(scene, mark);
}

static void run_life(struct scene *scene, struct life life, struct stretch time, double cpus)
{
    const struct service *service = life.service;
    const struct actor *actors = find_actors(scene, life);
    double mean = cpus * FREQUENCY_HZ * stretch_seconds(time) / service->process_count;
    for (uint32_t i = 0; i < service->process_count; i++) {
        /* The first processes of a service get the most work. */
        double part = 1.5 - (i + 0.5) / service->process_count;
        double noise = (2 * random_fraction(&scene->random) - 1) * MIN(mean / 2, 3 * sqrt(mean));
        scene_add_samples(scene, &actors[i].runner, time,
                          random_round(&scene->random, (mean + noise) * part),
                          service->kind == SERVICE_QUIET ? QUIET_DRAWN_MIN : BUSY_DRAWN_MIN);
        add_stalls(scene, &actors[i].runner, time);
        add_regions(scene, service, &actors[i], time);
        if (time.until_ns == life.time.until_ns)
            scene_add_event(scene, (struct event){time.until_ns - NS_PER_US, .kind = EVENT_EXIT,
                                                  .process = actors[i].process});
    }
    add_marks(scene, life, actors, time);
}

/* Returns the lives that overlap the stretch. */
static GArray *list_lives(struct stretch time)
{
    GArray *lives = g_array_new(FALSE, FALSE, sizeof(struct life));
    for (const struct service *service = services; service->name; service++)
        for (int64_t at_ns = time.since_ns, end_ns = 0; end_ns < time.until_ns;
             at_ns += service->period_ns) {
            struct life life = find_life(service, at_ns);
            if (!stretch_is_empty(stretch_overlap(life.time, time)))
                g_array_append_val(lives, life);
            end_ns = life.time.until_ns;
        }
    return lives;
}

/* The CPUs that a service uses, unless it is a busy one. */
static double fixed_cpus(const struct scene *scene, const struct service *service)
{
    return service->kind == SERVICE_QUIET ? service->load / FREQUENCY_HZ
                                          : service->load * MIN(scene->cpu_count / 64.0, 1);
}

void services_run(struct scene *scene, struct stretch time, double cpus)
{
    g_autoptr(GArray) array = list_lives(time);
    const struct life *lives = (const struct life *)array->data;
    double all_load = 0;
    for (guint i = 0; i < array->len; i++) {
        double part = stretch_seconds(stretch_overlap(lives[i].time, time)) / stretch_seconds(time);
        if (is_busy(lives[i].service))
            all_load += part * find_load(lives[i], time.since_ns);
        else
            cpus -= part * fixed_cpus(scene, lives[i].service);
    }
    for (guint i = 0; i < array->len; i++)
        run_life(scene, lives[i], stretch_overlap(lives[i].time, time),
                 is_busy(lives[i].service)
                     ? MAX(cpus, 0) * find_load(lives[i], time.since_ns) / all_load
                     : fixed_cpus(scene, lives[i].service));
}

static void add_wait_sum(struct scene *scene, const struct runner *runner, uint32_t thread,
                         struct stretch time, enum wait_reason reason, double part)
{
    double seconds = stretch_seconds(time) * part * (0.8 + 0.2 * random_fraction(&scene->random));
    struct sample sum = {
        .time_ns = time.since_ns,
        .weight_ns = (int64_t)(seconds * 1e6) * NS_PER_US,
        .thread = runner->first_thread + thread,
        .stack = reason == WAIT_CPU
                     ? call_graph_draw_stack(runner->graph, &scene->random)
                     : call_graph_wait_stack(runner->graph, random_below(&scene->random, 3)),
        .flags = wait_flags(reason) | SAMPLE_SUMMED,
        .span_ms = (time.until_ns - time.since_ns) / NS_PER_MS,
        .count = 1 + (uint32_t)(seconds * 40),
    };
    if (sum.weight_ns && sum.span_ms)
        g_array_append_val(scene->batch->samples, sum);
}

void services_wait(struct scene *scene, struct stretch time)
{
    g_autoptr(GArray) lives = list_lives(time);
    for (guint i = 0; i < lives->len; i++) {
        struct life life = g_array_index(lives, struct life, i);
        const struct service *service = life.service;
        const struct actor *actors = find_actors(scene, life);
        struct stretch alive = stretch_overlap(life.time, time);
        uint32_t threads = service->process_count * service->thread_count;
        double running = service->kind == SERVICE_QUIET ? 0 : service->load / threads;
        for (uint32_t each = 0; each < threads; each++) {
            const struct runner *runner = &actors[each / service->thread_count].runner;
            uint32_t thread = each % service->thread_count;
            add_wait_sum(scene, runner, thread, alive, thread ? WAIT_LOCK : WAIT_POLL,
                         1 - 1.2 * running);
            add_wait_sum(scene, runner, thread, alive, WAIT_CPU, 0.2 * running);
        }
    }
}
