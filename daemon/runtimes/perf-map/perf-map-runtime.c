#include "daemon/runtimes/perf-map/perf-map-runtime.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "daemon/modules/files/content.h"
#include "daemon/modules/files/copy-cache.h"
#include "daemon/modules/module-set.h"
#include "daemon/os/log.h"
#include "daemon/runtimes/perf-map/inherited-maps.h"
#include "daemon/runtimes/perf-map/map-watch.h"

/* The pause between two scans of a map is this many times the duration of the last scan, up to
 * DELAY_MAX_NS. */
#define RESCAN_FACTOR 100
#define DELAY_MAX_NS (10 * NS_PER_S)
/* When a map has just been written, its next scan may come this much early. */
#define DELAY_SLACK_NS (500 * NS_PER_MS)
#define SCAN_LIMIT_S 3
/* At most this many processes hold a path fd of their /tmp. For the others, a map in a container
 * can be found only while the container lives. */
#define HOLDERS_MAX 64
/* The largest map that is copied. A large Java service writes a few megabytes. */
#define COPY_MAX_BYTES (16u << 20)

struct perf_maps {
    struct module_set *set;
    struct blocking_pool *pool;
    struct copy_cache *copies;
    struct map_watch *watches;
    GHashTable *processes;
    unsigned holders; /* processes that hold a path fd */
};

/* The generated code of one process. It is the `source` of that code's module. */
struct jit_process {
    struct perf_maps *maps;
    struct module *module;
    struct map_file map;
    int64_t refreshed_ns; /* when `map` was last brought up to date */
    struct inherited_maps inherited;
    /* A copy of the map, made when inotify last reported a write to it. The map's folder may be
     * gone by the time the process's last samples are read. */
    int copy_fd;
    struct copy_charge charge;
    bool wants_copy;
    bool is_scanning;
    bool is_hurried; /* hurry() was called during the scan, and must be called again */
    bool has_failed;
    bool is_last_chance; /* if the scan finds no map, its locations stay unnamed */
    size_t asked;        /* how many lookups were pending when the last scan started */
    int64_t next_scan_ns;
};

struct scan {
    struct map_file map;
    struct inherited_maps inherited;
    int watch_fd;
    int copy_fd; /* the earlier copy, or with `makes_copy` the new one, or -1 */
    bool makes_copy;
    bool has_new_locations; /* otherwise the map is read only if it has changed */
    int64_t cost_ns;
    size_t count;
    struct perf_map_match matches[];
};

static uint64_t queue_of(const struct jit_process *jit)
{
    return file_id_mix(2, jit->map.is_known ? jit->map.uid : jit->map.pid);
}

static void drop_copy(void *owner)
{
    struct jit_process *jit = owner;
    fd_close(&jit->copy_fd);
    copy_cache_refund(jit->maps->copies, &jit->charge, SIZE_MAX);
}

static gboolean shares_watch(void *other, void *, void *jit)
{
    return other != jit &&
           ((struct jit_process *)other)->map.watch == ((struct jit_process *)jit)->map.watch;
}

static void jit_process_free(void *pointer)
{
    struct jit_process *jit = pointer;
    drop_copy(jit);
    if (jit->map.watch > 0 && !g_hash_table_find(jit->maps->processes, shares_watch, jit))
        map_watch_remove(jit->maps->watches, jit->map.watch);
    jit->maps->holders -= jit->map.own_root_fd >= 0;
    blocking_pool_close(jit->maps->pool, queue_of(jit), &jit->map.own_root_fd);
    g_hash_table_remove(jit->maps->processes, jit);
    g_free(jit);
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
    scoped_fd int path_fd = map_file_find(&scan->map, scan->watch_fd);
    if (scan->makes_copy && path_fd >= 0 && scan->map.version.size <= COPY_MAX_BYTES)
        scan->copy_fd = content_copy_whole(path_fd, scan->map.version.size);
    if (scan->makes_copy && scan->copy_fd >= 0)
        fd_close(&path_fd);
    bool has_changed = scan->map.version.inode && !file_version_equal(&before, &scan->map.version);
    size_t count = scan->has_new_locations || has_changed ? scan->count : 0;
    int map_fd = path_fd >= 0 ? path_fd : scan->copy_fd;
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

static void take_scan(struct jit_process *jit, struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        take_match(jit->module, &scan->matches[i]);
    jit->next_scan_ns = clock_boot_ns() + MIN(scan->cost_ns * RESCAN_FACTOR, DELAY_MAX_NS);

    struct perf_maps *maps = jit->maps;
    maps->holders -= jit->map.own_root_fd >= 0;
    int old_fd = jit->map.own_root_fd;
    jit->map = scan->map;
    jit->refreshed_ns = clock_boot_ns();
    jit->inherited = scan->inherited;
    jit->map.own_root_fd = maps->holders < HOLDERS_MAX ? g_steal_fd(&scan->map.own_root_fd) : -1;
    maps->holders += jit->map.own_root_fd >= 0;
    fd_close(&old_fd);
    if (jit->map.is_known)
        module_charge(jit->module, jit->map.uid);
}

static void note_failure(struct jit_process *jit)
{
    if (!jit->has_failed)
        log_line(LOG_WARNING,
                 "the perf map of process %u does not open in time: its generated "
                 "code has no names until it does",
                 jit->map.pid);
    jit->next_scan_ns = clock_boot_ns() + DELAY_MAX_NS;
}

static void take_copy(struct jit_process *jit, struct scan *scan)
{
    jit->charge.jobs = 0;
    jit->copy_fd = scan ? g_steal_fd(&scan->copy_fd) : -1;
    copy_cache_refund(jit->maps->copies, &jit->charge,
                      COPY_MAX_BYTES - (jit->copy_fd >= 0 ? scan->map.version.size : 0));
}

static void hurry(struct jit_process *jit);
static void start_scan(struct jit_process *jit, bool is_last_chance);

static void finish_scan(void *context, void *data)
{
    struct jit_process *jit = context;
    struct scan *scan = data;
    scoped(module) module = jit->module;
    struct pending_lookups *pending = &module->pending[NEED_NAME];
    /* With no map yet, the lookups stay pending: Java writes its map only on request, or as it
     * exits. */
    bool is_awaited = scan && !scan->map.version.inode && !jit->is_last_chance;
    jit->is_scanning = false;
    if (jit->charge.jobs)
        take_copy(jit, scan);
    if (scan)
        take_scan(jit, scan);
    else
        note_failure(jit);
    jit->has_failed = !scan;
    if (!is_awaited) {
        module_finish_lookups(module, NEED_NAME, scan ? jit->asked : pending->locations->len);
        jit->asked = 0;
    }
    if (pending->is_scheduled)
        module_unschedule(module, NEED_NAME);
    if (jit->wants_copy)
        start_scan(jit, false);
    if (jit->is_hurried)
        hurry(jit);
}

static const struct job_type scan_job = {
    .run = run_scan, .finish = finish_scan, .free = free_scan, .limit_s = SCAN_LIMIT_S};

/* Named locations are looked up again too, because a runtime puts new code where old code was. */
static void start_scan(struct jit_process *jit, bool is_last_chance)
{
    const struct location_table *locations = &module_ref(jit->module)->cache.locations;
    struct scan *scan = g_malloc0(sizeof *scan + locations->count * sizeof scan->matches[0]);
    scan->map = jit->map;
    scan->inherited = jit->inherited;
    for (const struct location_slot *slot = locations->slots; scan->count < locations->count;
         slot++)
        if (slot->location)
            scan->matches[scan->count++].address = slot->offset;

    scan->map.own_root_fd = path_fd_duplicate(jit->map.own_root_fd);
    scan->watch_fd = map_watch_descriptor(jit->maps->watches);
    if (jit->wants_copy) {
        drop_copy(jit);
        jit->charge.uid = jit->map.uid;
        scan->makes_copy = copy_cache_charge(jit->maps->copies, &jit->charge, COPY_MAX_BYTES, true);
        jit->charge.jobs = scan->makes_copy;
    }
    jit->wants_copy = false;
    scan->copy_fd = path_fd_duplicate(jit->copy_fd);
    jit->asked = jit->module->pending[NEED_NAME].locations->len;
    scan->has_new_locations = jit->asked > 0 || jit->has_failed;
    jit->is_scanning = true;
    jit->is_last_chance = is_last_chance;
    blocking_pool_start(jit->maps->pool, queue_of(jit), &scan_job, scan, jit);
}

static void hurry(struct jit_process *jit)
{
    struct pending_lookups *pending = &jit->module->pending[NEED_NAME];
    jit->is_hurried = jit->is_scanning && !jit->has_failed;
    if (jit->has_failed && pending->is_scheduled) {
        /* The last scan timed out, so the lookups end without names. A reply must not wait for a
         * file system that has stopped answering. */
        module_finish_lookups(jit->module, NEED_NAME, pending->locations->len);
        module_unschedule(jit->module, NEED_NAME);
        jit->asked = 0;
    } else if (!jit->is_scanning && pending->is_scheduled) {
        start_scan(jit, true);
    }
}

static void scan_if_due(struct jit_process *jit, int64_t now_ns)
{
    const struct pending_lookups *pending = &jit->module->pending[NEED_NAME];
    if (jit->is_scanning || now_ns < jit->next_scan_ns)
        return;
    /* Once a query has ended the lookups, only a scan can notice that a map has appeared. */
    size_t count = jit->module->cache.locations.count;
    bool may_change = jit->map.version.inode || jit->has_failed || count > pending->locations->len;
    if (pending->is_scheduled && kill((pid_t)jit->map.pid, 0) < 0 && errno == ESRCH)
        start_scan(jit, true);
    else if (pending->locations->len > jit->asked || (count > 0 && may_change))
        start_scan(jit, false);
}

static void on_map_written(void *context, int watch, uint32_t pid)
{
    struct perf_maps *maps = context;
    GHashTableIter each;
    g_hash_table_iter_init(&each, maps->processes);
    for (struct jit_process *jit; g_hash_table_iter_next(&each, (void **)&jit, NULL);) {
        if (jit->map.watch != watch || jit->map.inner_pid != pid ||
            clock_boot_ns() < jit->next_scan_ns - DELAY_SLACK_NS)
            continue;
        jit->wants_copy = true;
        if (!jit->is_scanning)
            start_scan(jit, false);
    }
}

static void *start(const struct runtime_services *all)
{
    const struct module_services *services = &all->modules;
    struct perf_maps *maps = g_new(struct perf_maps, 1);
    *maps = (struct perf_maps){
        .set = services->modules,
        .pool = services->pool,
        .copies = services->copies,
        .watches = map_watch_new(services->loop, on_map_written, maps),
        .processes = g_hash_table_new(NULL, NULL),
    };
    return maps;
}

static void stop(void *state)
{
    struct perf_maps *maps = state;
    g_autoptr(GList) processes = g_hash_table_get_keys(maps->processes);
    for (GList *each = processes; each; each = each->next)
        module_free_source(((struct jit_process *)each->data)->module);
    map_watch_free(maps->watches);
    g_hash_table_unref(maps->processes);
    g_free(maps);
}

static const struct jit_process *jit_process_of(const struct module *module)
{
    return module && module->free_source == jit_process_free ? module->source : NULL;
}

static struct module *claim_code(void *state, const struct anonymous_memory *memory)
{
    struct perf_maps *maps = state;
    struct module *module = module_set_add(maps->set, MODULE_ANONYMOUS, "[anonymous]", UID_UNKNOWN);
    /* A unique file id: two processes have different generated code even at the same address. */
    module->description.file_id = file_id_mix(file_id_mix(clock_unix_ns(), 0), module->id);

    struct jit_process *jit = g_new0(struct jit_process, 1);
    jit->maps = maps;
    jit->module = module;
    jit->copy_fd = -1;
    jit->charge = (struct copy_charge){.evict = drop_copy, .owner = jit};
    jit->map = (struct map_file){.pid = memory->pid, .seen_ns = clock_boot_ns(), .own_root_fd = -1};
    const struct jit_process *parent = jit_process_of(memory->parent_code);
    const struct jit_process *copied = jit_process_of(memory->ancestors_code) ?: parent;
    if (parent)
        jit->inherited = inherited_maps_of_child(&parent->map, parent->refreshed_ns,
                                                 &copied->inherited, memory->forked_ns);
    module->source = jit;
    module->free_source = jit_process_free;
    g_hash_table_add(maps->processes, jit);
    /* Scan at once, because the process's owner and /tmp can be read only while it lives. */
    start_scan(jit, false);
    return module;
}

/* If a process has no map yet, its locations stay pending until it writes one, it ends, or a call
 * has `is_urgent`. */
static void symbolize(void *state, bool is_urgent)
{
    struct perf_maps *maps = state;
    int64_t now_ns = clock_boot_ns();
    if (!is_urgent)
        map_watch_sweep(maps->watches);
    GHashTableIter each;
    g_hash_table_iter_init(&each, maps->processes);
    for (void *jit; g_hash_table_iter_next(&each, &jit, NULL);) {
        if (is_urgent)
            hurry(jit);
        else
            scan_if_due(jit, now_ns);
    }
}

const struct runtime perf_map_runtime = {
    .id = RUNTIME_PERF_MAP,
    .start = start,
    .stop = stop,
    .claim_code = claim_code,
    .symbolize = symbolize,
};
