#include "daemon/symbolize/generated-code.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "daemon/symbolize/jit/map-file.h"

/* A map is scanned again after this many times as long as its last scan took. */
#define RESCAN_FACTOR 100
#define DELAY_MAX_NS (10 * NS_PER_S)
#define SCAN_LIMIT_S 3
/* Past this, a map is found afresh for each scan, and only while its process lives. */
#define HOLDERS_MAX 64

struct generated_code {
    struct binary_set *set;
    struct background *background;
    GHashTable *runtimes;
    unsigned holders; /* runtimes that have descriptors */
};

/* A binary's source. */
struct runtime {
    struct generated_code *code;
    struct binary *binary;
    struct map_file map;
    bool is_scanning;
    bool is_hurried;     /* while it was */
    bool is_last_chance; /* for the sites that the scan asks about */
    size_t asked;        /* the first so many of the backlog */
    int64_t next_scan_ns;
};

struct scan {
    struct map_file map;
    int64_t cost_ns;
    size_t count;
    struct perf_map_match matches[];
};

static bool has_descriptors(const struct map_file *map)
{
    return map->folder_fd >= 0 || map->pin_fd >= 0;
}

static uint64_t lane_of(const struct runtime *runtime)
{
    return file_id_mix(2, runtime->map.is_known ? runtime->map.uid : runtime->map.pid);
}

static void let_go(struct runtime *runtime)
{
    runtime->code->holders -= has_descriptors(&runtime->map);
    background_close(runtime->code->background, lane_of(runtime), &runtime->map.folder_fd);
    background_close(runtime->code->background, lane_of(runtime), &runtime->map.pin_fd);
}

static void runtime_free(void *pointer)
{
    struct runtime *runtime = pointer;
    let_go(runtime);
    g_hash_table_remove(runtime->code->runtimes, runtime);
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
    fd_close(&scan->map.folder_fd);
    fd_close(&scan->map.pin_fd);
    for (size_t i = 0; i < scan->count; i++)
        g_free(scan->matches[i].name);
    g_free(scan);
}

static void take_match(struct binary *binary, const struct perf_map_match *match)
{
    struct site *site = match->name ? site_table_find(&binary->sites, match->address) : NULL;
    if (!site || (site->naming && !g_strcmp0(site->naming->frames[0].function->name, match->name)))
        return;
    binary_rename(site, naming_pool_add_symbol(binary_namings(binary), match->name, match->start,
                                               match->size));
}

static void take_scan(struct runtime *runtime, struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        take_match(runtime->binary, &scan->matches[i]);
    runtime->next_scan_ns = clock_boot_ns() + MIN(scan->cost_ns * RESCAN_FACTOR, DELAY_MAX_NS);

    struct map_file *map = &scan->map;
    if (has_descriptors(map) && runtime->code->holders >= HOLDERS_MAX)
        return;
    runtime->map = *map;
    runtime->code->holders += has_descriptors(map);
    map->folder_fd = map->pin_fd = -1;
}

static void hurry(struct runtime *runtime);

static void finish_scan(void *context, void *data)
{
    struct runtime *runtime = context;
    struct scan *scan = data;
    scoped(binary) binary = runtime->binary;
    struct backlog *backlog = &binary->backlogs[NEED_NAME];
    /* Java writes its map only when it is asked to, or as it ends. */
    bool is_awaited = scan && scan->map.pin_fd < 0 && !runtime->is_last_chance;
    runtime->is_scanning = false;
    if (scan)
        take_scan(runtime, scan);
    if (!is_awaited) {
        backlog->is_hopeless = !scan;
        binary_settle(binary, NEED_NAME, scan ? runtime->asked : backlog->sites->len);
        runtime->asked = 0;
    }
    if (backlog->is_claimed)
        binary_release_claim(binary, NEED_NAME);
    if (runtime->is_hurried)
        hurry(runtime);
}

static const struct job_type scan_job = {run_scan, finish_scan, free_scan, SCAN_LIMIT_S};

/* Sites that have names are asked about too, because a runtime puts new code where old code was.
 * The descriptors go with the job, and come back with it. */
static void start_scan(struct runtime *runtime, bool is_last_chance)
{
    const struct site_table *sites = &binary_ref(runtime->binary)->sites;
    struct scan *scan = g_malloc0(sizeof *scan + sites->count * sizeof scan->matches[0]);
    scan->map = runtime->map;
    for (const struct site_slot *slot = sites->slots; scan->count < sites->count; slot++)
        if (slot->site)
            scan->matches[scan->count++].address = slot->offset;

    runtime->code->holders -= has_descriptors(&runtime->map);
    runtime->map.folder_fd = runtime->map.pin_fd = -1;
    runtime->asked = runtime->binary->backlogs[NEED_NAME].sites->len;
    runtime->is_scanning = true;
    runtime->is_last_chance = is_last_chance;
    background_start(runtime->code->background, lane_of(runtime), &scan_job, scan, runtime);
}

static void hurry(struct runtime *runtime)
{
    runtime->is_hurried = runtime->is_scanning;
    if (!runtime->is_scanning && runtime->binary->backlogs[NEED_NAME].is_claimed)
        start_scan(runtime, true);
}

static void scan_if_due(struct runtime *runtime, int64_t now_ns)
{
    const struct backlog *backlog = &runtime->binary->backlogs[NEED_NAME];
    if (runtime->is_scanning || backlog->is_hopeless || now_ns < runtime->next_scan_ns)
        return;
    if (backlog->is_claimed && kill((pid_t)runtime->map.pid, 0) < 0 && errno == ESRCH)
        start_scan(runtime, true);
    else if (backlog->sites->len > runtime->asked ||
             (runtime->binary->sites.count > 0 && map_file_has_changed(&runtime->map)))
        start_scan(runtime, false);
}

struct generated_code *generated_code_new(struct binary_set *set, struct background *background)
{
    struct generated_code *code = g_new(struct generated_code, 1);
    *code = (struct generated_code){set, background, g_hash_table_new(NULL, NULL), 0};
    return code;
}

void generated_code_free(struct generated_code *code)
{
    g_hash_table_unref(code->runtimes);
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
        (struct map_file){.pid = pid, .seen_ns = clock_boot_ns(), .folder_fd = -1, .pin_fd = -1};
    binary->source = runtime;
    binary->free_source = runtime_free;
    g_hash_table_add(code->runtimes, runtime);
    /* Its owner and root can be learnt only while it lives. */
    start_scan(runtime, false);
    return binary;
}

void generated_code_sweep(struct generated_code *code, int64_t now_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, code->runtimes);
    for (void *runtime; g_hash_table_iter_next(&each, &runtime, NULL);)
        scan_if_due(runtime, now_ns);
}

void generated_code_hurry(struct generated_code *code)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, code->runtimes);
    for (void *runtime; g_hash_table_iter_next(&each, &runtime, NULL);)
        hurry(runtime);
}
