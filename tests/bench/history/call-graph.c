#include "tests/bench/history/call-graph.h"

#include <inttypes.h>

#include "tests/bench/history/random.h"

/* A function has this many addresses that call, and this many more that only samples hit. */
#define CALL_SITES 12
#define LEAF_SITES 36
#define SITES (CALL_SITES + LEAF_SITES)
#define FUNCTION_BYTES 1024
/* A new version changes the calls of one function in this many. */
#define VERSIONS_PER_CHANGE 32
/* One location in this many is in inlined code. */
#define LOCATIONS_PER_INLINE 5
/* The number of functions through which a library or the kernel is entered. */
#define ENTRY_POINTS 48

static const struct code_shape libc_shape = {600, 4, 0, 0.2, 0.3, 0.8};
static const struct code_shape kernel_shape = {2500, 12, 0, 0.25, 0, 0.7};

/* How a function spends its time. */
struct behaviour {
    uint64_t seed; /* 0 until the rest is set */
    float stop;    /* the chance that a walk ends here */
    float branch;  /* the chance that a walk passes over any given call */
};

struct call_graph {
    struct dictionary *dictionary;
    const struct code_shape *shape;
    struct call_graph *library; /* NULL in the kernel */
    uint64_t seed;
    uint32_t version;
    uint32_t module;
    uint32_t layer_width; /* a function calls only those of the next layer */
    struct behaviour *behaviours;
    uint32_t *functions; /* ids, or 0 */
    uint32_t *locations; /* ids or 0, by function and site */
};

struct call_graphs {
    struct dictionary *dictionary;
    struct call_graph *kernel;
    struct call_graph *libc;
    GHashTable *programs; /* by seed and version */
};

uint32_t add_formatted(struct dictionary *dictionary, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return dictionary_add_string(dictionary, text);
}

static struct call_graph *call_graph_new(struct dictionary *dictionary, const char *path,
                                         const struct code_shape *shape, uint32_t version,
                                         struct call_graph *library)
{
    uint64_t seed = hash_pair(g_str_hash(path), 0);
    uint64_t build = hash_pair(seed, version);
    struct module_entry module = {
        .kind = library ? MODULE_FILE : MODULE_KERNEL,
        .path = dictionary_add_string(dictionary, path),
        .build_id = add_formatted(dictionary, "%016" PRIx64 "%016" PRIx64 "%08" PRIx32, build,
                                  hash_pair(build, 1), (uint32_t)hash_pair(build, 2)),
    };
    struct call_graph graph = {
        .dictionary = dictionary,
        .shape = shape,
        .library = library,
        .seed = seed,
        .version = version,
        .module = dictionary_add_module(dictionary, &module),
        .layer_width = shape->function_count / shape->depth,
        .behaviours = g_new0(struct behaviour, shape->function_count),
        .functions = g_new0(uint32_t, shape->function_count),
        .locations = g_new0(uint32_t, (size_t)shape->function_count * SITES),
    };
    return g_memdup2(&graph, sizeof graph);
}

static void call_graph_free(void *pointer)
{
    struct call_graph *graph = pointer;
    g_free(graph->behaviours);
    g_free(graph->functions);
    g_free(graph->locations);
    g_free(graph);
}

struct call_graphs *call_graphs_new(struct dictionary *dictionary)
{
    struct call_graphs *graphs = g_new(struct call_graphs, 1);
    graphs->dictionary = dictionary;
    graphs->kernel = call_graph_new(dictionary, "[kernel]", &kernel_shape, 0, NULL);
    graphs->libc = call_graph_new(dictionary, "/usr/lib/libc.so.6", &libc_shape, 0, graphs->kernel);
    graphs->programs = g_hash_table_new_full(NULL, NULL, NULL, call_graph_free);
    return graphs;
}

void call_graphs_free(struct call_graphs *graphs)
{
    g_hash_table_unref(graphs->programs);
    call_graph_free(graphs->libc);
    call_graph_free(graphs->kernel);
    g_free(graphs);
}

struct call_graph *call_graphs_find(struct call_graphs *graphs, const char *name,
                                    const struct code_shape *shape, uint32_t version)
{
    void *key = GSIZE_TO_POINTER(hash_pair(g_str_hash(name), version));
    struct call_graph *graph = g_hash_table_lookup(graphs->programs, key);
    if (!graph) {
        g_autofree char *path = g_strconcat("/usr/bin/", name, NULL);
        graph = call_graph_new(graphs->dictionary, path, shape, version, graphs->libc);
        g_hash_table_insert(graphs->programs, key, graph);
    }
    return graph;
}

static uint64_t address_of(const struct call_graph *graph, uint32_t function)
{
    return (uint64_t)(function + 1) * FUNCTION_BYTES + graph->version % 64 * 16;
}

static uint32_t add_function(struct call_graph *graph, uint32_t number)
{
    static const char *const words[32] = {
        "parse",  "table",   "buffer", "flush",  "index",   "scan",    "hash",    "write",
        "lookup", "merge",   "queue",  "node",   "request", "session", "encode",  "decode",
        "page",   "cache",   "lock",   "tuple",  "plan",    "stream",  "header",  "route",
        "commit", "compare", "insert", "filter", "token",   "value",   "resolve", "schedule"};
    if (graph->functions[number])
        return graph->functions[number];
    uint64_t hash = hash_pair(graph->seed, number);
    const char *folder = words[hash % 32];
    const char *file = words[hash / 32 % 32];
    bool has_lines = graph->library;
    struct function_entry function = {
        .address = address_of(graph, number),
        .module = graph->module,
        .name =
            add_formatted(graph->dictionary, "%s_%s_%s_%s%u", folder, file, words[hash / 1024 % 32],
                          words[hash / 32768 % 32], (unsigned)(hash >> 58)),
        .file = has_lines ? add_formatted(graph->dictionary, "src/%s/%s.c", folder, file) : 0,
        .line = has_lines ? 1 + (hash >> 32) % 2000 : 0,
        .size = 700 + (hash >> 44) % 300,
        .debug_info = has_lines ? DEBUG_INFO_PRESENT : DEBUG_INFO_ABSENT,
    };
    return graph->functions[number] = dictionary_add_function(graph->dictionary, &function);
}

static struct source_frame make_frame(struct call_graph *graph, uint32_t number, uint32_t line)
{
    uint32_t id = add_function(graph, number);
    const struct function_entry *function = dictionary_function(graph->dictionary, id);
    return (struct source_frame){id, function->file, function->line ? function->line + line : 0};
}

static uint32_t add_location(struct call_graph *graph, uint32_t function, uint32_t site)
{
    uint32_t *location = &graph->locations[function * SITES + site];
    if (*location)
        return *location;
    uint64_t hash = hash_pair(graph->seed + function, site);
    /* Hot addresses are scattered over the function. */
    uint32_t position = site * 29 % SITES;
    *location = dictionary_add_location(graph->dictionary, graph->module,
                                        address_of(graph, function) + position * 14 + hash % 14);
    struct source_frame frames[2] = {make_frame(graph, function, 1 + position)};
    bool has_inlined = graph->library && (hash >> 8) % LOCATIONS_PER_INLINE == 0;
    if (has_inlined)
        frames[1] = make_frame(graph, graph->shape->function_count - 1 - (hash >> 16) % 60,
                               (hash >> 32) % 8);
    dictionary_name_location(graph->dictionary, *location, frames, 1 + has_inlined);
    return *location;
}

static const struct behaviour *find_behaviour(struct call_graph *graph, uint32_t function)
{
    struct behaviour *behaviour = &graph->behaviours[function];
    if (behaviour->seed)
        return behaviour;
    uint64_t own = hash_pair(graph->seed, function);
    uint64_t random =
        hash_pair(own, (graph->version + own % VERSIONS_PER_CHANGE) / VERSIONS_PER_CHANGE);
    uint32_t layer = function / graph->layer_width;
    bool is_trunk = layer < graph->shape->trunk_depth;
    double stop = random_fraction(&random);
    behaviour->seed = random | 1;
    behaviour->stop =
        layer + 1 == graph->shape->depth ? 1
        : is_trunk                       ? 0
                                         : (float)(pow(stop, 3) *
                             MIN(7.0 / (graph->shape->depth - graph->shape->trunk_depth), 0.7));
    bool dispatches = is_trunk ? layer + 1 == graph->shape->trunk_depth
                               : random_fraction(&random) < graph->shape->dispatchers;
    behaviour->branch = dispatches ? 0.62F : is_trunk ? 0 : 0.025F;
    return behaviour;
}

/* Returns how many times in a row something with this chance happens, but less than `limit`. */
static uint32_t draw_run(uint64_t *random, double chance, uint32_t limit)
{
    double fraction = random_fraction(random);
    uint32_t run = 0;
    for (double rest = chance; fraction < rest && run + 1 < limit; run++)
        rest *= chance;
    return run;
}

/* A few functions of a layer have most of the callers. */
static uint32_t pick_callee(uint64_t call, uint32_t width)
{
    double fraction = hash_fraction(call);
    return (uint32_t)(fraction * fraction * width);
}

static uint32_t walk(struct call_graph *graph, uint64_t *random, bool reaches_kernel)
{
    uint32_t stack = 0;
    for (uint32_t function = 0, layer = 0;;) {
        const struct behaviour *behaviour = find_behaviour(graph, function);
        bool stops = random_fraction(random) < behaviour->stop;
        if (stops && !(reaches_kernel && graph->library)) {
            uint32_t site = CALL_SITES + draw_run(random, graph->shape->leaf_spread, LEAF_SITES);
            return dictionary_add_stack(graph->dictionary, stack,
                                        add_location(graph, function, site));
        }
        uint32_t site =
            stops ? CALL_SITES - 1 : draw_run(random, behaviour->branch, CALL_SITES - 1);
        stack = dictionary_add_stack(graph->dictionary, stack, add_location(graph, function, site));
        uint64_t call = hash_pair(behaviour->seed, site);
        bool is_trunk = layer < graph->shape->trunk_depth;
        if (stops || (!is_trunk && (double)(call % 1024) < graph->shape->library_calls * 1024)) {
            graph = graph->library;
            layer = 0;
            function = pick_callee(call, ENTRY_POINTS);
        } else {
            function = ++layer * graph->layer_width + pick_callee(call, graph->layer_width);
        }
    }
}

uint32_t call_graph_draw_stack(struct call_graph *graph, uint64_t *random)
{
    return walk(graph, random, false);
}

uint32_t call_graph_wait_stack(struct call_graph *graph, uint64_t place)
{
    uint64_t random = hash_pair(graph->seed, place);
    return walk(graph, &random, true);
}
