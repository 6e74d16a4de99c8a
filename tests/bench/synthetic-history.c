/*
 * Writes the history of a busy machine, ending now. A few minutes are written through the real
 * store. The hours before them are hard links to those segments, labelled as earlier boots, so a
 * day of history takes seconds and no extra space.
 */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "daemon/history/store.h"

#define FREQUENCY_HZ 99
#define SEGMENT_S 60
#define REAL_SEGMENTS 3
#define PROGRAMS 8
#define FUNCTIONS 1500 /* in each program */
#define STACKS 30000   /* in each program; a few take most samples */
#define LINES_PER_CALLEE 6

struct machine {
    struct store *store;
    GRand *random;
    uint32_t cpu_count;
    uint32_t next_pid;
    int64_t start_ns;
    struct batch *batch;
    /* These two belong to the current segment. */
    struct dictionary *dictionary;
    uint32_t (*stacks)[STACKS];
};

static const char *const programs[PROGRAMS] = {"postgres", "nginx", "python3", "java",
                                               "node",     "redis", "envoy",   "cc1"};

static uint32_t mix(uint32_t left, uint32_t right)
{
    uint64_t product = (((uint64_t)left << 32 | right) + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(((product ^ product >> 29) * UINT64_C(0xbf58476d1ce4e5b9)) >> 32);
}

G_GNUC_PRINTF(2, 3) static uint32_t add_text(struct machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return dictionary_add_string(machine->dictionary, text);
}

static struct source_frame make_frame(struct machine *machine, uint32_t module, uint32_t number,
                                      uint32_t site)
{
    static const char *const words[] = {"parse", "table", "buffer", "flush", "index", "scan",
                                        "hash",  "write", "lookup", "merge", "queue", "node"};
    uint32_t hash = mix(number, 0);
    struct function_entry function = {
        .address = (uint64_t)number * 1024,
        .module = module,
        .name = add_text(machine, "%s_%s_%s%u", words[hash % 12], words[hash / 12 % 12],
                         words[hash / 144 % 12], hash >> 28),
        .file = add_text(machine, "src/%s/%s.c", words[hash % 12], words[hash / 12 % 12]),
        .line = 1 + hash % 2000,
        .size = 64 + hash % 900,
        .debug_info = DEBUG_INFO_PRESENT,
    };
    return (struct source_frame){dictionary_add_function(machine->dictionary, &function),
                                 function.file, function.line + site};
}

static uint32_t add_location(struct machine *machine, uint32_t program, uint32_t function,
                             uint32_t site)
{
    struct module_entry entry = {
        .kind = MODULE_FILE,
        .path = add_text(machine, "/usr/bin/%s", programs[program]),
    };
    uint32_t module = dictionary_add_module(machine->dictionary, &entry);
    uint32_t number = program * FUNCTIONS + function;
    uint32_t location = dictionary_add_location(machine->dictionary, module, number * 1024 + site);
    struct source_frame frames[2] = {make_frame(machine, module, number, site)};
    bool has_inlined = mix(number, site) % 3 == 0;
    if (has_inlined)
        frames[1] = make_frame(machine, module, program * FUNCTIONS + mix(site, number) % 100, 2);
    dictionary_name_location(machine->dictionary, location, frames, 1 + has_inlined);
    return location;
}

/* Builds a stack by walking down the program's call graph, mostly taking each function's usual
 * call. */
static uint32_t make_stack(struct machine *machine, uint32_t program, uint32_t number)
{
    uint32_t path = number / LINES_PER_CALLEE;
    uint32_t stack = 0;
    uint32_t function = 0;
    for (uint32_t depth = 0; depth < 8 + mix(path, UINT32_MAX) % 16; depth++) {
        uint32_t choice = mix(path, depth) % 16;
        uint32_t site = choice < 14 ? 0 : choice - 13;
        stack = dictionary_add_stack(machine->dictionary, stack,
                                     add_location(machine, program, function, site));
        function = mix(function + program * FUNCTIONS, site) % FUNCTIONS;
    }
    return dictionary_add_stack(
        machine->dictionary, stack,
        add_location(machine, program, function, 3 + number % LINES_PER_CALLEE));
}

static uint32_t pick_stack(struct machine *machine, uint32_t program)
{
    uint32_t number = (uint32_t)pow(STACKS, g_rand_double(machine->random)) - 1;
    uint32_t *stack = &machine->stacks[program][number];
    if (!*stack)
        *stack = make_stack(machine, program, number);
    return *stack;
}

static void add_event(struct machine *machine, uint32_t kind, int64_t time_ns, uint32_t process,
                      uint32_t name)
{
    struct event event = {.kind = kind, .time_ns = time_ns, .process = process, .name = name};
    g_array_append_val(machine->batch->events, event);
}

/* Also adds the events of the process's start, the first time that the process appears in a
 * segment. */
static uint32_t add_thread(struct machine *machine, uint32_t pid, uint32_t program,
                           int64_t start_ns)
{
    struct process_entry process = {
        .start_ns = start_ns,
        .since_ns = start_ns,
        .pid = pid,
        .name = add_text(machine, "%s", programs[program]),
        .cgroup = add_text(machine, "/system.slice/%s.service", programs[program]),
        .dumpable = 1,
    };
    uint32_t known = dictionary_count(machine->dictionary, ENTRY_PROCESS);
    struct thread_entry thread = {dictionary_add_process(machine->dictionary, &process), pid,
                                  .name = process.name};
    if (thread.process > known) {
        add_event(machine, EVENT_START, start_ns, thread.process, 0);
        for (int library = 0; library < 4; library++)
            add_event(machine, EVENT_LOAD, start_ns + library * 100 * NS_PER_US, thread.process,
                      add_text(machine, "/usr/lib/lib%s%d.so", programs[program], library));
    }
    return dictionary_add_thread(machine->dictionary, &thread);
}

static int compare_times(const void *left, const void *right)
{
    int64_t first = ((const struct sample *)left)->time_ns;
    int64_t second = ((const struct sample *)right)->time_ns;
    return (first > second) - (first < second);
}

/* Every eighth CPU runs a compiler that lives for one second; the others run services. */
static void add_cpu_second(struct machine *machine, uint32_t cpu, int64_t since_ns)
{
    bool is_short_lived = cpu % PROGRAMS == PROGRAMS - 1;
    uint32_t program = cpu % PROGRAMS;
    uint32_t service = 100 + 2 * cpu + g_rand_boolean(machine->random);
    uint32_t thread = is_short_lived ? add_thread(machine, machine->next_pid++, program, since_ns)
                                     : add_thread(machine, service, program, machine->start_ns);
    int64_t period_us = 1000000 / FREQUENCY_HZ;
    int64_t phase_us = g_rand_int_range(machine->random, 0, (int)period_us - 30);
    for (int tick = 0; tick < FREQUENCY_HZ; tick++) {
        int64_t jitter_us = g_rand_int_range(machine->random, 0, 30);
        struct sample sample = {
            .time_ns = since_ns + (phase_us + tick * period_us + jitter_us) * NS_PER_US,
            .weight_ns = (period_us + jitter_us - 15) * NS_PER_US,
            .thread = thread,
            .stack = pick_stack(machine, program),
        };
        g_array_append_val(machine->batch->samples, sample);
    }
    if (is_short_lived)
        add_event(machine, EVENT_EXIT, since_ns + NS_PER_S,
                  dictionary_thread(machine->dictionary, thread)->process, 0);
}

static void record_segment(struct machine *machine, int64_t since_ns)
{
    machine->dictionary = dictionary_new();
    machine->stacks = g_malloc0_n(PROGRAMS, sizeof *machine->stacks);
    for (int second = 0; second < SEGMENT_S; second++, since_ns += NS_PER_S) {
        for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++)
            add_cpu_second(machine, cpu, since_ns);
        g_array_sort(machine->batch->samples, compare_times);
        store_append(machine->store, machine->dictionary, machine->batch, since_ns + NS_PER_S);
        store_wait(machine->store);
        batch_clear(machine->batch);
    }
    store_end_segment(machine->store, machine->dictionary);
    dictionary_free(machine->dictionary);
    g_free(machine->stacks);
}

static void record(struct store *store, uint32_t cpu_count, int segment_count)
{
    struct machine machine = {
        .store = store,
        .random = g_rand_new_with_seed(1),
        .cpu_count = cpu_count,
        .next_pid = 10000,
        .start_ns = (clock_boot_ns() / NS_PER_US - segment_count * SEGMENT_S * 1000000) * NS_PER_US,
        .batch = batch_new(),
    };
    scoped(dictionary) nothing = dictionary_new();
    store_append(store, nothing, machine.batch, machine.start_ns);
    for (int i = 0; i < segment_count; i++)
        record_segment(&machine, machine.start_ns + i * SEGMENT_S * NS_PER_S);
    batch_free(machine.batch);
    g_rand_free(machine.random);
}

static bool link_segment(const struct segment *real, const struct segment_label *label, int fd)
{
    g_autofree char *name = segment_label_format(label);
    return linkat(real->directory_fd, real->name, fd, name, 0) == 0;
}

/* Returns the total size of the history, or 0 with errno set. */
static uint64_t repeat(const GPtrArray *segments, const char *directory, uint64_t count)
{
    scoped_fd int fd = open(directory, O_RDONLY | O_DIRECTORY);
    uint64_t bytes = 0;
    for (uint64_t age = 0; age < count; age++) {
        const struct segment *real = segments->pdata[segments->len - 1 - age % segments->len];
        uint64_t boots_ago = age / segments->len;
        struct segment_label label = real->label;
        label.sequence = count - age;
        label.boot_id.qwords[0] += boots_ago;
        label.epoch_ns -= (int64_t)boots_ago * segments->len * SEGMENT_S * NS_PER_S;
        if (!link_segment(real, &label, fd))
            return 0;
        bytes += segment_footprint_bytes(real);
    }
    return bytes;
}

static void remove_scratch(struct store *store, const char *scratch)
{
    const GPtrArray *segments = archive_index(store_wait(store))->segments;
    for (guint i = 0; i < segments->len; i++)
        segment_delete_file(segments->pdata[i]);
    g_autofree char *heartbeat = g_build_filename(scratch, "heartbeat", NULL);
    g_remove(heartbeat);
    g_rmdir(scratch);
}

int main(int argc, char **argv)
{
    double hours = argc == 4 ? g_ascii_strtod(argv[2], NULL) : 0;
    uint64_t cpu_count;
    if (!(hours > 0 && hours <= 1000) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 1, 1024, &cpu_count, NULL)) {
        g_printerr("usage: synthetic-history EMPTY_DIR HOURS(up to 1000) CPUS(up to 1024)\n");
        return 2;
    }
    g_autofree char *scratch = g_build_filename(argv[1], "scratch", NULL);
    struct store_options options = {scratch,    86400 * NS_PER_S, 0,
                                    UINT64_MAX, cpu_count,        FREQUENCY_HZ};
    g_autoptr(GError) error = NULL;
    __attribute__((cleanup(sd_event_unrefp))) sd_event *loop = NULL;
    sd_event_new(&loop);
    scoped(blocking_pool) pool = blocking_pool_new(loop, &error);
    scoped(store) store = pool ? store_open(pool, &options, &error) : NULL;
    if (!store) {
        g_printerr("%s\n", error->message);
        return 1;
    }

    uint64_t count = MAX(llround(hours * 3600 / SEGMENT_S), 1);
    record(store, cpu_count, MIN(count, REAL_SEGMENTS));
    const char *failure = archive_usage(store_wait(store)).error;
    uint64_t bytes =
        failure ? 0 : repeat(archive_index(store_wait(store))->segments, argv[1], count);
    if (!bytes)
        g_printerr("cannot write to %s: %s\n", argv[1], failure ? failure : g_strerror(errno));
    else
        g_print("{\"segments\": %" PRIu64 ", \"samples\": %" PRIu64 ", \"bytes\": %" PRIu64 "}\n",
                count, count * SEGMENT_S * FREQUENCY_HZ * cpu_count, bytes);
    remove_scratch(store, scratch);
    return !bytes;
}
