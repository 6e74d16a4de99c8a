#include "daemon/symbolize/generated-code.h"

#include <stdlib.h>

#include "common/clock.h"
#include "daemon/symbolize/jit/map-file.h"
#include "daemon/symbolize/timer.h"

/* A map is scanned again after this many times as long as its last scan took. */
#define RESCAN_FACTOR 100
#define DELAY_MIN_MS 200
#define DELAY_MAX_MS 10000
#define SCAN_LIMIT_S 3
#define BATCH_MAX_SITES 16384
/* Past this, a map is found afresh for each scan, and only while its process lives. */
#define HOLDERS_MAX 64

struct generated_code {
    sd_event *loop;
    struct binary_set *set;
    struct background *background;
    GHashTable *waiting; /* struct runtime whose timer is armed */
    unsigned holders;    /* runtimes that have descriptors */
};

/* A binary's source. */
struct runtime {
    struct generated_code *code;
    struct binary *binary;
    struct map_file map;
    sd_event_source *timer; /* made on first use */
    bool is_scanning;
    bool is_hurried; /* while it was */
    size_t asked;
    int64_t cost_ns;
};

struct scan {
    struct map_file map;
    int64_t cost_ns;
    size_t count;
    struct perf_map_match matches[];
};

static bool has_descriptors(const struct map_file *map)
{
    return map->root_fd >= 0 || map->pin_fd >= 0;
}

static uint64_t lane_of(const struct runtime *runtime)
{
    return file_id_mix(2, runtime->map.is_known ? runtime->map.uid : runtime->map.pid);
}

static void let_go(struct runtime *runtime)
{
    runtime->code->holders -= has_descriptors(&runtime->map);
    background_close(runtime->code->background, lane_of(runtime), &runtime->map.root_fd);
    background_close(runtime->code->background, lane_of(runtime), &runtime->map.pin_fd);
}

static void runtime_free(void *pointer)
{
    struct runtime *runtime = pointer;
    let_go(runtime);
    sd_event_source_disable_unref(runtime->timer);
    g_free(runtime);
}

static int compare_matches(const void *left, const void *right)
{
    uint64_t a = ((const struct perf_map_match *)left)->address;
    uint64_t b = ((const struct perf_map_match *)right)->address;
    return (a > b) - (a < b);
}

static void run_scan(void *data)
{
    struct scan *scan = data;
    int64_t start_ns = clock_boot_ns();
    qsort(scan->matches, scan->count, sizeof scan->matches[0], compare_matches);
    map_file_refresh(&scan->map);
    map_file_scan(&scan->map, scan->matches, scan->count);
    scan->cost_ns = clock_boot_ns() - start_ns;
}

static void free_scan(void *data)
{
    struct scan *scan = data;
    fd_close(&scan->map.root_fd);
    fd_close(&scan->map.pin_fd);
    for (size_t i = 0; i < scan->count; i++)
        g_free(scan->matches[i].name);
    g_free(scan);
}

static void take_scan(struct runtime *runtime, struct scan *scan)
{
    struct binary *binary = runtime->binary;
    for (size_t i = 0; i < scan->count; i++) {
        const struct perf_map_match *match = &scan->matches[i];
        if (match->name)
            site_table_find(&binary->sites, match->address)->naming = naming_pool_add_symbol(
                binary_namings(binary), match->name, match->start, match->size);
    }
    runtime->cost_ns = scan->cost_ns;

    struct map_file *map = &scan->map;
    if (has_descriptors(map) && runtime->code->holders >= HOLDERS_MAX)
        return;
    runtime->map = *map;
    runtime->code->holders += has_descriptors(map);
    map->root_fd = map->pin_fd = -1;
}

static void schedule(struct runtime *runtime, bool is_hurried);

static void finish_scan(void *context, void *data)
{
    struct runtime *runtime = context;
    scoped(binary) binary = runtime->binary;
    struct backlog *backlog = &binary->backlogs[NEED_NAME];
    runtime->is_scanning = false;
    if (data)
        take_scan(runtime, data);
    backlog->is_hopeless = !data;
    binary_settle(binary, NEED_NAME, data ? runtime->asked : backlog->sites->len);

    g_hash_table_remove(runtime->code->waiting, runtime);
    if (backlog->is_claimed && !binary_release_claim(binary, NEED_NAME))
        schedule(runtime, runtime->is_hurried || runtime->asked == BATCH_MAX_SITES);
    runtime->is_hurried = false;
}

static const struct job_type scan_job = {run_scan, finish_scan, free_scan, SCAN_LIMIT_S};

/* The descriptors go with the job, and come back with it. */
static void start_scan(struct runtime *runtime)
{
    const GPtrArray *sites = binary_ref(runtime->binary)->backlogs[NEED_NAME].sites;
    size_t count = MIN(sites->len, BATCH_MAX_SITES);
    struct scan *scan = g_malloc0(sizeof *scan + count * sizeof scan->matches[0]);
    scan->map = runtime->map;
    scan->count = runtime->asked = count;
    for (size_t i = 0; i < count; i++)
        scan->matches[i].address = ((const struct site *)sites->pdata[i])->offset;

    runtime->code->holders -= has_descriptors(&runtime->map);
    runtime->map.root_fd = runtime->map.pin_fd = -1;
    runtime->is_scanning = true;
    background_start(runtime->code->background, lane_of(runtime), &scan_job, scan, runtime);
}

static int on_timer(sd_event_source *source G_GNUC_UNUSED, uint64_t now_us G_GNUC_UNUSED,
                    void *context)
{
    start_scan(context);
    return 0;
}

static void schedule(struct runtime *runtime, bool is_hurried)
{
    g_hash_table_add(runtime->code->waiting, runtime);
    if (runtime->is_scanning) {
        runtime->is_hurried |= is_hurried;
        return;
    }
    if (!runtime->timer)
        runtime->timer = timer_new(runtime->code->loop, on_timer, runtime);
    int64_t delay_ms = runtime->cost_ns * RESCAN_FACTOR / NS_PER_MS;
    timer_arm(runtime->timer, is_hurried ? 0 : CLAMP(delay_ms, DELAY_MIN_MS, DELAY_MAX_MS));
}

struct generated_code *generated_code_new(sd_event *loop, struct binary_set *set,
                                          struct background *background)
{
    struct generated_code *code = g_new(struct generated_code, 1);
    *code = (struct generated_code){loop, set, background, g_hash_table_new(NULL, NULL), 0};
    return code;
}

void generated_code_free(struct generated_code *code)
{
    g_hash_table_unref(code->waiting);
    g_free(code);
}

struct binary *generated_code_map(struct generated_code *code, uint32_t pid)
{
    struct binary *binary = binary_set_add(code->set, MODULE_ANONYMOUS, "[anonymous]");
    /* No two processes share generated code, whatever its address. */
    binary->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), binary->id);

    struct runtime *runtime = g_new0(struct runtime, 1);
    runtime->code = code;
    runtime->binary = binary;
    runtime->map =
        (struct map_file){.pid = pid, .seen_ns = clock_boot_ns(), .root_fd = -1, .pin_fd = -1};
    binary->source = runtime;
    binary->free_source = runtime_free;
    /* Its owner and root can be learnt only while it lives. */
    start_scan(runtime);
    return binary;
}

void generated_code_add(struct binary *binary)
{
    schedule(binary->source, false);
}

void generated_code_hurry(struct generated_code *code)
{
    g_autoptr(GList) runtimes = g_hash_table_get_keys(code->waiting);
    for (GList *link = runtimes; link; link = link->next)
        schedule(link->data, true);
}
