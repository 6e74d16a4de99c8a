#include "daemon/runtimes/perf-map/generated-code.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "daemon/modules/files/content.h"
#include "daemon/os/log.h"
#include "daemon/runtimes/perf-map/inherited-maps.h"
#include "daemon/runtimes/perf-map/map-watch.h"

/* A map is scanned again after this many times as long as its last scan took. */
#define RESCAN_FACTOR 100
#define DELAY_MAX_NS (10 * NS_PER_S)
/* A map that has just been written is read this much before its time. */
#define DELAY_SLACK_NS (500 * NS_PER_MS)
#define SCAN_LIMIT_S 3
/* Past this, a map in a container is found only while the container lives. */
#define HOLDERS_MAX 64
/* A large Java service writes a few megabytes. */
#define COPY_MAX_BYTES (16u << 20)

struct generated_code {
    struct module_set *set;
    struct blocking_pool *pool;
    struct copy_cache *copies;
    struct map_watch *watches;
    GHashTable *runtimes;
    unsigned holders; /* runtimes that have a path fd */
};

/* A module's source. */
struct runtime {
    struct generated_code *code;
    struct module *module;
    struct map_file map;
    int64_t refreshed_ns; /* when `map` was, at the latest */
    struct inherited_maps inherited;
    /* Of the map when it was last written, in a watched folder: the process's last samples may be
     * read when the folder has gone. */
    int copy_fd;
    struct copy_charge charge;
    bool wants_copy;
    bool is_scanning;
    bool is_hurried; /* while it was */
    bool has_failed;
    bool is_last_chance; /* for the locations that the scan asks about */
    size_t asked;        /* the first so many of the backlog */
    int64_t next_scan_ns;
};

struct scan {
    struct map_file map;
    struct inherited_maps inherited;
    int watch_fd;
    int copy_fd; /* the earlier one, or with `makes_copy` the new one; or -1 */
    bool makes_copy;
    bool has_new_locations; /* or else it is read only if it has changed */
    int64_t cost_ns;
    size_t count;
    struct perf_map_match matches[];
};

static uint64_t lane_of(const struct runtime *runtime)
{
    return file_id_mix(2, runtime->map.is_known ? runtime->map.uid : runtime->map.pid);
}

static void drop_copy(void *owner)
{
    struct runtime *runtime = owner;
    fd_close(&runtime->copy_fd);
    copy_cache_refund(runtime->code->copies, &runtime->charge, SIZE_MAX);
}

static gboolean shares_watch(void *other, void *, void *runtime)
{
    return other != runtime &&
           ((struct runtime *)other)->map.watch == ((struct runtime *)runtime)->map.watch;
}

static void runtime_free(void *pointer)
{
    struct runtime *runtime = pointer;
    drop_copy(runtime);
    if (runtime->map.watch > 0 &&
        !g_hash_table_find(runtime->code->runtimes, shares_watch, runtime))
        map_watch_remove(runtime->code->watches, runtime->map.watch);
    runtime->code->holders -= runtime->map.own_root_fd >= 0;
    blocking_pool_close(runtime->code->pool, lane_of(runtime), &runtime->map.own_root_fd);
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
    struct file_version before = scan->map.version;
    scoped_fd int pin = map_file_find(&scan->map, scan->watch_fd);
    if (scan->makes_copy && pin >= 0 && scan->map.version.size <= COPY_MAX_BYTES)
        scan->copy_fd = content_copy_whole(pin, scan->map.version.size);
    if (scan->makes_copy && scan->copy_fd >= 0)
        fd_close(&pin);
    bool has_changed = scan->map.version.inode && !file_version_equal(&before, &scan->map.version);
    size_t count = scan->has_new_locations || has_changed ? scan->count : 0;
    int map_fd = pin >= 0 ? pin : scan->copy_fd;
    qsort(scan->matches, count, sizeof scan->matches[0], compare_matches);
    map_file_scan(map_fd, scan->matches, count);
    inherited_maps_scan(&scan->inherited, &scan->map, map_fd >= 0, scan->matches, count);
    scan->cost_ns = clock_boot_ns() - start_ns;
}

static void free_scan(void *data)
{
    struct scan *scan = data;
    fd_close(&scan->map.own_root_fd);
    fd_close(&scan->watch_fd);
    fd_close(&scan->copy_fd);
    for (size_t i = 0; i < scan->count; i++)
        g_free(scan->matches[i].name);
    g_free(scan);
}

static void take_match(struct module *module, const struct perf_map_match *match)
{
    struct location *location =
        match->name ? location_table_find(&module->cache.locations, match->address) : NULL;
    if (!location || !module_has_room_for_symbols(module) ||
        (location->symbol_info &&
         !g_strcmp0(location->symbol_info->frames[0].function->name, match->name)))
        return;
    location_rename(location, symbol_pool_add_symbol(module_symbol_pool(module), match->name,
                                                     match->start, match->size));
    module_charge(module, module->uid);
}

static void take_scan(struct runtime *runtime, struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        take_match(runtime->module, &scan->matches[i]);
    runtime->next_scan_ns = clock_boot_ns() + MIN(scan->cost_ns * RESCAN_FACTOR, DELAY_MAX_NS);

    struct generated_code *code = runtime->code;
    code->holders -= runtime->map.own_root_fd >= 0;
    int old_fd = runtime->map.own_root_fd;
    runtime->map = scan->map;
    runtime->refreshed_ns = clock_boot_ns();
    runtime->inherited = scan->inherited;
    runtime->map.own_root_fd =
        code->holders < HOLDERS_MAX ? g_steal_fd(&scan->map.own_root_fd) : -1;
    code->holders += runtime->map.own_root_fd >= 0;
    fd_close(&old_fd);
    if (runtime->map.is_known)
        module_charge(runtime->module, runtime->map.uid);
}

static void note_failure(struct runtime *runtime)
{
    if (!runtime->has_failed)
        log_line(LOG_WARNING,
                 "the perf map of process %u does not open in time: its generated "
                 "code has no names until it does",
                 runtime->map.pid);
    runtime->next_scan_ns = clock_boot_ns() + DELAY_MAX_NS;
}

static void take_copy(struct runtime *runtime, struct scan *scan)
{
    runtime->charge.jobs = 0;
    runtime->copy_fd = scan ? g_steal_fd(&scan->copy_fd) : -1;
    copy_cache_refund(runtime->code->copies, &runtime->charge,
                      COPY_MAX_BYTES - (runtime->copy_fd >= 0 ? scan->map.version.size : 0));
}

static void hurry(struct runtime *runtime);
static void start_scan(struct runtime *runtime, bool is_last_chance);

static void finish_scan(void *context, void *data)
{
    struct runtime *runtime = context;
    struct scan *scan = data;
    scoped(module) module = runtime->module;
    struct pending_lookups *pending = &module->pending[NEED_NAME];
    /* Java writes its map only when it is asked to, or as it ends. */
    bool is_awaited = scan && !scan->map.version.inode && !runtime->is_last_chance;
    runtime->is_scanning = false;
    if (runtime->charge.jobs)
        take_copy(runtime, scan);
    if (scan)
        take_scan(runtime, scan);
    else
        note_failure(runtime);
    runtime->has_failed = !scan;
    if (!is_awaited) {
        module_finish_lookups(module, NEED_NAME, scan ? runtime->asked : pending->locations->len);
        runtime->asked = 0;
    }
    if (pending->is_scheduled)
        module_unschedule(module, NEED_NAME);
    if (runtime->wants_copy)
        start_scan(runtime, false);
    if (runtime->is_hurried)
        hurry(runtime);
}

static const struct job_type scan_job = {
    .run = run_scan, .finish = finish_scan, .free = free_scan, .limit_s = SCAN_LIMIT_S};

/* Locations that have names are asked about too, because a runtime puts new code where old code
 * was. */
static void start_scan(struct runtime *runtime, bool is_last_chance)
{
    const struct location_table *locations = &module_ref(runtime->module)->cache.locations;
    struct scan *scan = g_malloc0(sizeof *scan + locations->count * sizeof scan->matches[0]);
    scan->map = runtime->map;
    scan->inherited = runtime->inherited;
    for (const struct location_slot *slot = locations->slots; scan->count < locations->count;
         slot++)
        if (slot->location)
            scan->matches[scan->count++].address = slot->offset;

    scan->map.own_root_fd = path_fd_duplicate(runtime->map.own_root_fd);
    scan->watch_fd = map_watch_descriptor(runtime->code->watches);
    if (runtime->wants_copy) {
        drop_copy(runtime);
        runtime->charge.uid = runtime->map.uid;
        scan->makes_copy =
            copy_cache_charge(runtime->code->copies, &runtime->charge, COPY_MAX_BYTES, true);
        runtime->charge.jobs = scan->makes_copy;
    }
    runtime->wants_copy = false;
    scan->copy_fd = path_fd_duplicate(runtime->copy_fd);
    runtime->asked = runtime->module->pending[NEED_NAME].locations->len;
    scan->has_new_locations = runtime->asked > 0 || runtime->has_failed;
    runtime->is_scanning = true;
    runtime->is_last_chance = is_last_chance;
    blocking_pool_start(runtime->code->pool, lane_of(runtime), &scan_job, scan, runtime);
}

static void hurry(struct runtime *runtime)
{
    struct pending_lookups *pending = &runtime->module->pending[NEED_NAME];
    runtime->is_hurried = runtime->is_scanning && !runtime->has_failed;
    if (runtime->has_failed && pending->is_scheduled) {
        /* No reply waits for a folder that has not answered. */
        module_finish_lookups(runtime->module, NEED_NAME, pending->locations->len);
        module_unschedule(runtime->module, NEED_NAME);
        runtime->asked = 0;
    } else if (!runtime->is_scanning && pending->is_scheduled) {
        start_scan(runtime, true);
    }
}

static void scan_if_due(struct runtime *runtime, int64_t now_ns)
{
    const struct pending_lookups *pending = &runtime->module->pending[NEED_NAME];
    if (runtime->is_scanning || now_ns < runtime->next_scan_ns)
        return;
    if (pending->is_scheduled && kill((pid_t)runtime->map.pid, 0) < 0 && errno == ESRCH)
        start_scan(runtime, true);
    else if (pending->locations->len > runtime->asked ||
             (runtime->module->cache.locations.count > 0 &&
              (runtime->map.version.inode || runtime->has_failed)))
        start_scan(runtime, false);
}

static void on_map_written(void *context, int watch, uint32_t pid)
{
    struct generated_code *code = context;
    GHashTableIter each;
    g_hash_table_iter_init(&each, code->runtimes);
    for (struct runtime *runtime; g_hash_table_iter_next(&each, (void **)&runtime, NULL);) {
        if (runtime->map.watch != watch || runtime->map.inner_pid != pid ||
            clock_boot_ns() < runtime->next_scan_ns - DELAY_SLACK_NS)
            continue;
        runtime->wants_copy = true;
        if (!runtime->is_scanning)
            start_scan(runtime, false);
    }
}

struct generated_code *generated_code_new(sd_event *loop, struct module_set *set,
                                          struct blocking_pool *pool, struct copy_cache *copies)
{
    struct generated_code *code = g_new(struct generated_code, 1);
    *code = (struct generated_code){
        .set = set,
        .pool = pool,
        .copies = copies,
        .watches = map_watch_new(loop, on_map_written, code),
        .runtimes = g_hash_table_new(NULL, NULL),
    };
    return code;
}

void generated_code_free(struct generated_code *code)
{
    map_watch_free(code->watches);
    g_hash_table_unref(code->runtimes);
    g_free(code);
}

struct module *generated_code_map(struct generated_code *code, uint32_t pid,
                                  const struct module *parents, const struct module *older,
                                  int64_t forked_ns)
{
    struct module *module = module_set_add(code->set, MODULE_ANONYMOUS, "[anonymous]", UID_UNKNOWN);
    /* No two processes share generated code, whatever its address. */
    module->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), module->id);

    struct runtime *runtime = g_new0(struct runtime, 1);
    runtime->code = code;
    runtime->module = module;
    runtime->copy_fd = -1;
    runtime->charge = (struct copy_charge){.evict = drop_copy, .owner = runtime};
    runtime->map = (struct map_file){.pid = pid, .seen_ns = clock_boot_ns(), .own_root_fd = -1};
    const struct runtime *parent = parents ? parents->source : NULL;
    const struct runtime *copied = older ? older->source : parent;
    if (parent)
        runtime->inherited = inherited_maps_of_child(&parent->map, parent->refreshed_ns,
                                                     &copied->inherited, forked_ns);
    module->source = runtime;
    module->free_source = runtime_free;
    g_hash_table_add(code->runtimes, runtime);
    /* Its owner and root can be learnt only while it lives. */
    start_scan(runtime, false);
    return module;
}

void generated_code_sweep(struct generated_code *code, int64_t now_ns)
{
    map_watch_sweep(code->watches);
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
