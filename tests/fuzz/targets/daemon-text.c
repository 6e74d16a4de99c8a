/* Fuzzes the daemon's text parsers. The first byte chooses the parser. */
#include <string.h>

#include "common/container-cgroup.h"
#include "common/container-id.h"
#include "daemon/config.h"
#include "daemon/history/segment.h"
#include "daemon/modules/kernel/kernel-symbols.h"
#include "daemon/os/procfs/maps.h"
#include "daemon/os/procfs/mount-info.h"
#include "daemon/os/procfs/neighbours.h"
#include "daemon/os/procfs/process.h"
#include "daemon/runtimes/perf-map/perf-map.h"
#include "tests/fuzz/support/target.h"

/* This PID is above the kernel's limit, so no real process has it. */
#define MADE_UP_PID 5000000

/* The contents of every /proc file of MADE_UP_PID. */
static struct input proc_file;

gboolean __real_g_file_get_contents(const char *path, char **text, gsize *size, GError **error);
gboolean __wrap_g_file_get_contents(const char *path, char **text, gsize *size, GError **error);

gboolean __wrap_g_file_get_contents(const char *path, char **text, gsize *size, GError **error)
{
    if (!g_str_has_prefix(path, "/proc/" G_STRINGIFY(MADE_UP_PID) "/"))
        return __real_g_file_get_contents(path, text, size, error);
    *text = input_text(proc_file);
    if (size)
        *size = strlen(*text);
    return TRUE;
}

static char *path_of(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* Each match must cover its address, and scanning a map in two parts must give the same result as
 * in one. */
static void check_perf_map(struct input input)
{
    const char *text = (const char *)input.bytes;
    struct perf_map_match whole[] = {
        {.address = 0}, {.address = 0x1000}, {.address = 0x1010}, {.address = UINT64_MAX}};
    struct perf_map_match parts[G_N_ELEMENTS(whole)];
    memcpy(parts, whole, sizeof whole);
    size_t count = G_N_ELEMENTS(whole);
    size_t taken = perf_map_scan(text, input.size, 0, whole, count);
    g_assert_null(memchr(text + taken, '\n', input.size - taken));
    size_t first = perf_map_scan(text, input.size / 2, 0, parts, count);
    g_assert_cmpuint(first + perf_map_scan(text + first, input.size - first, first, parts, count),
                     ==, taken);
    for (size_t i = 0; i < count; i++) {
        g_assert_cmpstr(whole[i].name, ==, parts[i].name);
        g_assert_cmpuint(whole[i].line_end, ==, parts[i].line_end);
        if (whole[i].name) {
            g_assert_cmpuint(whole[i].address - whole[i].start, <, whole[i].size);
            g_assert_cmpuint(strlen(whole[i].name), <=, PERF_MAP_NAME_MAX_BYTES);
        }
        g_free(whole[i].name);
        g_free(parts[i].name);
    }
}

/* The input serves as both kallsyms and the list of modules. A symbol must contain the address that
 * was looked up. */
static void check_kernel_symbols(struct input input)
{
    scoped_fd int fd = memory_file(input.bytes, input.size);
    g_autofree char *path = path_of(fd);
    kernel_symbols_text_start(path);
    scoped(kernel_symbols) symbols = kernel_symbols_load(path, path, NULL);
    for (uint64_t address = 0x1000; symbols && address < 0x3000; address += 0x1f8) {
        struct kernel_symbol symbol;
        if (kernel_symbols_find(symbols, address, &symbol))
            g_assert_true(*symbol.name && address - symbol.start < symbol.size);
    }
}

/* The neighbour that is found for a mapping must be the data of another file. */
static void check_neighbours(struct input input)
{
    g_autofree char *text = input_text(input);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct procfs_mapping));
    struct neighbour_search *search = neighbour_search_new(code);
    struct procfs_mapping mapping;
    for (char **line = lines; *line && procfs_parse_mapping(*line, &mapping); line++) {
        if (mapping.is_executable)
            g_array_append_val(code, mapping);
        neighbour_search_add(search, &mapping);
    }
    neighbour_search_free(search);
    for (guint i = 0; i < code->len; i++) {
        mapping = g_array_index(code, struct procfs_mapping, i);
        g_autofree struct procfs_mapping *found = mapping.neighbour;
        g_autofree char *path = found ? found->path : NULL;
        g_assert_true(!found || (path && !found->is_executable && found->inode != mapping.inode));
    }
}

static void check_proc(struct input input)
{
    proc_file = input;
    g_autofree char *line = input_text(input);
    struct procfs_mapping mapping;
    if (procfs_parse_mapping(line, &mapping))
        g_assert_true(strlen(mapping.path) < input.size && !strchr(mapping.path, '\n'));
    struct procfs_status status;
    procfs_read_status(MADE_UP_PID, &status);
    g_assert_cmpuint(strlen(status.name), <, PROCFS_NAME_BYTES);
    procfs_read_origin(MADE_UP_PID, status.nesting, &(struct procfs_origin){0});
    procfs_read_memory(MADE_UP_PID);
    char *cgroups[CGROUP_VERSIONS];
    procfs_read_cgroups(MADE_UP_PID, cgroups);
    for (size_t i = 0; i < CGROUP_VERSIONS; i++) {
        struct cgroup_container container = cgroup_container_find(cgroups[i] ?: "");
        g_assert_cmpuint(container.path_bytes, <=, strlen(cgroups[i] ?: ""));
        g_autofree char *shown = container_id_shorten(container.id ?: "");
        g_assert_true(!container.id || container_id_is_typed_as(container.id, shown));
        g_free(container.id);
        g_free(cgroups[i]);
    }
}

/* An overlay's layers must be absolute paths. */
static void check_mount(struct input input)
{
    g_autofree char *line = input_text(input);
    scoped(mount_info) mount = mount_info_parse(line);
    for (guint i = 0; mount && i < mount->layers->len; i++)
        g_assert_true(g_path_is_absolute(mount->layers->pdata[i]));
    g_free(mount ? mount_info_inner_path(mount, "/usr/bin/app") : NULL);
}

/* Accepted settings must be in range, and an error must be one line that names the file. */
static void check_config(struct input input)
{
    scoped_fd int fd = memory_file(input.bytes, input.size);
    g_autofree char *path = path_of(fd);
    g_autoptr(GError) error = NULL;
    scoped(config) config = config_load(3, (char *[]){"profd", "--config", path, NULL}, &error);
    if (!config) {
        g_assert_true(g_str_has_prefix(error->message, path) && !strchr(error->message, '\n'));
        return;
    }
    g_assert_true(*config->socket && *config->state_dir);
    g_assert_true(config->frequency_hz >= 1 && config->frequency_hz <= 10000);
    g_assert_cmpint(config->retention_ns, >=, NS_PER_S);
    g_assert_true(!config->max_bytes || config->max_bytes >= 64 << 10);
}

/* Parsing a segment's name, formatting the result and parsing it again must give the same
 * values. */
static void check_segment_name(struct input input)
{
    g_autofree char *name = input_text(input);
    struct segment_label label;
    if (!segment_label_parse(name, &label))
        return;
    g_autofree char *written = segment_label_format(&label);
    g_assert_true(segment_label_parse(written, &label));
    g_autofree char *again = segment_label_format(&label);
    g_assert_cmpstr(again, ==, written);
}

static const struct {
    void (*check)(struct input input);
    const char *seed;
} parsers[] = {
    {check_perf_map, "1000 20 JS:*add a.js:1\n0x1010 0x8 Lshop/Order;::total\r\n0 1 unfinished"},
    {check_kernel_symbols,
     "1000 T _text\n1000 T start\n1100 t __pfx_read\n1200 t read.cold\n1400 W __x64_sys_read\n"
     "1800 T _etext\n1900 T _sinittext\n1a00 t setup\n1c00 T _einittext\n2000 t mount\t[ext4]\n"
     "2400 d table\t[ext4]\n2800 t bpf_prog\t[bpf]\next4 2048 1 - Live 0x2000\n"},
    {check_proc, "1000-2000 r-xp 00001000 08:01 42   /a b (deleted)\n3000-4000 rwxp 0 00:00 0 \n"
                 "Name:\ta\\nb\nState:\tS\nTgid:\t7\nUid:\t1\t1\t1\t1\nNStgid:\t7\t1\n"
                 "NSpid:\t7\t1\nVmSize:\t8 kB\nSigIgn:\t0000000000000004\n0::/init.scope\n"
                 "3:pids:/lxc.payload.a/machine-b\\x2dc.scope/payload/docker-"
                 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope\n"
                 "7 (a) b) S 1 7 7 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 100 0\n"},
    {check_config, "\xef\xbb\xbf[profd]\nsocket = '/run/a b' # here\nfrequency = 99 Hz\r\n"
                   "retention = 1h30m\nmax_size = 1.5GiB\nno-bpf = yes\n; state-dir = /a\n"},
    {check_segment_name, "0000000001_0123456789abcdef0123456789abcdef_17_3_4_-2_5_ended.profd"},
    {check_mount, "7 1 0:50 /a /usr rw - overlay none rw,lowerdir=/b\\040c:d::/e,upperdir=/f\n"},
    {check_neighbours, "1000-2000 r--p 0 08:01 42 /a\n2000-3000 r-xp 0 00:00 0 \n"
                       "3000-4000 rw-p 2000 08:01 42 /a\n"},
};

static void run(struct input input)
{
    size_t chosen = TAKE(&input, uint8_t) % G_N_ELEMENTS(parsers);
    parsers[chosen].check(input);
}

static void seed(GPtrArray *seeds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++)
        seed_add_text(seeds, i, parsers[i].seed);
}

const struct target target = {.run = run, .seed = seed};
