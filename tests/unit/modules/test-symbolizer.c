/* Tests the symbolizer with real workers, on files that this process maps. */
#include <dlfcn.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "daemon/modules/rule-table.h"
#include "daemon/os/procfs/maps.h"
#include "daemon/runtimes/runtimes.h"

#define DESCRIPTOR_LIMIT 256

struct fixture {
    sd_event *loop;
    struct blocking_pool *pool;
    struct symbolizer *symbolizer;
    struct runtimes *runtimes;
    char *folder;
    char *path;
    uint64_t offset; /* of the function in either library */
    unsigned progress_count;
};

static void count_progress(void *context)
{
    ((struct fixture *)context)->progress_count++;
}

static const char *library_path(const char *name)
{
    g_autofree char *file = g_strdup_printf("lib%s.so", name);
    return g_test_get_filename(G_TEST_BUILT, file, NULL);
}

static uint64_t offset_of(void *library, const char *function)
{
    void *address = dlsym(library, function);
    Dl_info where;
    g_assert_true(dladdr(address, &where));
    return (char *)address - (char *)where.dli_fbase;
}

static void set_up(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(sd_event_new(&fixture->loop), >=, 0);
    fixture->pool = blocking_pool_new(fixture->loop, NULL);
    fixture->symbolizer = symbolizer_new(fixture->loop, fixture->pool, NULL);
    symbolizer_listen(fixture->symbolizer,
                      (struct symbolizer_listener){.progress = count_progress, .context = fixture});
    fixture->runtimes =
        runtimes_new(fixture->symbolizer, (struct capture_control){0}, all_runtimes, true);
    fixture->folder = g_dir_make_tmp("profd-test-XXXXXX", NULL);
    fixture->path = g_build_filename(fixture->folder, "library.so", NULL);
    fixture->offset = offset_of(dlopen(library_path("alpha"), RTLD_NOW), "alpha");
}

static void tear_down(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    runtimes_free(fixture->runtimes);
    symbolizer_free(fixture->symbolizer);
    blocking_pool_free(fixture->pool);
    sd_event_unref(fixture->loop);
    g_unlink(fixture->path);
    g_rmdir(fixture->folder);
    g_free(fixture->path);
    g_free(fixture->folder);
}

/* Overwrites the file in place, as cp does. The symbolizer does not copy a file that `is_old`. */
static void install(const char *path, const char *name, bool is_old)
{
    g_autofree char *bytes = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(library_path(name), &bytes, &size, NULL));
    g_usleep(20000); /* file times are coarse */
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    g_assert_cmpint(write(fd, bytes, size), ==, size);
    if (is_old)
        futimens(fd, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}});
}

/* Maps the file, and leaves it mapped. */
static struct mapped_file map(const char *path)
{
    scoped_fd int fd = open(path, O_RDONLY);
    void *start = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    struct procfs_mapping listed;
    g_assert_true(procfs_find_mapping(0, (uintptr_t)start, &listed));
    return (struct mapped_file){
        .path = path,
        .device = listed.device,
        .inode = listed.inode,
        .mapper = {listed.start, listed.end, clock_boot_ns(), 0, {getpid(), getpid()}},
    };
}

/* Returns a mapping that is already gone, as if its process had exited. */
static struct mapped_file map_briefly(const char *path)
{
    struct mapped_file file = map(path);
    munmap((void *)file.mapper.start, file.mapper.end - file.mapper.start);
    file.mapper.tasks[FILE_MAPPER_THREAD] = file.mapper.tasks[FILE_MAPPER_PROCESS] = 0;
    return file;
}

static const char *await_name(struct fixture *fixture, struct location *location)
{
    symbolizer_hurry(fixture->symbolizer);
    runtimes_symbolize(fixture->runtimes, true);
    bool has_rules = location->module->description.kind != MODULE_KERNEL;
    while (!location->symbol_info || location->awaits_lines || (has_rules && !location->rule))
        g_assert_cmpint(sd_event_run(fixture->loop, 60 * G_USEC_PER_SEC), >, 0);
    return location->symbol_info->frames[0].function->name;
}

static const char *name_in(struct fixture *fixture, struct module *module, uint64_t delta)
{
    return await_name(fixture, module_location(module, fixture->offset + delta));
}

/* Takes ownership of `mapped`. Returns a reference to the module that a sample in it would get. */
static struct module *identify(struct fixture *fixture, struct module *mapped,
                               const struct mapped_file *file)
{
    scoped(module) placeholder = mapped;
    struct module *module;
    while (!(module = symbolizer_identify(placeholder, &file->mapper).module))
        g_assert_cmpint(sd_event_run(fixture->loop, 60 * G_USEC_PER_SEC), >, 0);
    return module_ref(module);
}

static struct module *add(struct fixture *fixture, struct mapped_file file)
{
    return identify(fixture, symbolizer_map_file(fixture->symbolizer, &file), &file);
}

static void run_until_idle(struct fixture *fixture)
{
    while (sd_event_run(fixture->loop, 200000) > 0)
        continue;
}

static void test_names_and_rules(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    scoped(module) module = add(fixture, map_briefly(fixture->path));
    struct location *location = module_location(module, fixture->offset);
    g_assert_cmpstr(await_name(fixture, location), ==, "alpha");
    g_assert_true(g_str_has_suffix(location->symbol_info->frames[0].file, "library.c"));
    g_assert_true(location->rule != unwind_rule_unreadable() &&
                  location->rule != unwind_rule_absent());
    g_assert_nonnull(module->description.build_id);

    /* These are more than one batch, and enough to resize the location table. */
    for (uint64_t offset = 0; offset < 5000; offset++)
        module_location(module, offset);
    for (uint64_t offset = 0; offset < 5000; offset++)
        await_name(fixture, module_location(module, offset));
    g_assert_true(module_location(module, fixture->offset) == location);
    scoped(module) again = add(fixture, map_briefly(fixture->path));
    g_assert_true(again == module);
    run_until_idle(fixture);
    g_assert_cmpuint(fixture->progress_count, >, 0);
}

static void test_rewritten(struct fixture *fixture, const void *is_old)
{
    install(fixture->path, "alpha", is_old);
    scoped(module) first = add(fixture, map_briefly(fixture->path));
    g_assert_cmpstr(name_in(fixture, first, 0), ==, "alpha");
    install(fixture->path, "omega", is_old);
    scoped(module) second = add(fixture, map_briefly(fixture->path));
    g_assert_cmpstr(name_in(fixture, second, 0), ==, "omega");
    g_assert_cmpstr(name_in(fixture, first, 1), ==, is_old ? NULL : "alpha");
    g_assert_cmpuint(first->description.file_id, !=, second->description.file_id);
}

static void test_rewritten_before_found(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    struct mapped_file file = map_briefly(fixture->path);
    install(fixture->path, "omega", true);
    scoped(module) module = add(fixture, file);
    g_assert_null(name_in(fixture, module, 0));
    g_assert_true(module_location(module, fixture->offset)->rule == unwind_rule_unreadable());
}

/* Returns the mapping as /proc lists it, with no time and no inode generation. */
static struct mapped_file as_listed(struct mapped_file file)
{
    file.mapper.mapped_ns = 0;
    return file;
}

static void test_listed_and_recorded(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    struct mapped_file file = map_briefly(fixture->path);
    scoped(module) older = add(fixture, as_listed(file));
    file.inode_generation = 7;
    scoped(module) recorded = add(fixture, file);
    g_assert_true(recorded == older);
    g_assert_cmpstr(name_in(fixture, recorded, 0), ==, "alpha");

    scoped(module) listed_again = add(fixture, as_listed(map_briefly(fixture->path)));
    g_assert_true(listed_again == older);
    g_unlink(fixture->path);
    install(fixture->path, "omega", true);
    scoped(module) successor = add(fixture, map_briefly(fixture->path));
    g_assert_cmpstr(name_in(fixture, successor, 0), ==, "omega");
    g_assert_true(successor != older);
}

static void test_rewritten_while_listed(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    struct mapped_file file = map_briefly(fixture->path);
    install(fixture->path, "omega", true);
    scoped(module) older = add(fixture, as_listed(file));
    scoped(module) recorded = add(fixture, file);
    g_assert_null(name_in(fixture, recorded, 0));
}

static void test_deleted_once_found(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    scoped(module) module = add(fixture, map_briefly(fixture->path));
    g_assert_cmpstr(name_in(fixture, module, 0), ==, "alpha");
    struct mapped_file last_run = map_briefly(fixture->path);
    g_usleep(20000);
    g_unlink(fixture->path);
    scoped(module) again = add(fixture, last_run);
    g_assert_true(again == module);
    install(fixture->path, "omega", true);
    g_assert_cmpstr(name_in(fixture, module, 1), ==, "alpha");
}

static void test_deleted_while_mapped(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    struct mapped_file file = map(fixture->path);
    g_unlink(fixture->path);
    g_assert_cmpint(mkfifo(fixture->path, 0600), ==, 0);
    g_autofree char *path = g_strconcat(fixture->path, " (deleted)", NULL);
    file.path = path;
    file.mapper.end += 4096; /* the range has changed since, too */
    scoped(module) module = add(fixture, file);
    g_assert_cmpstr(name_in(fixture, module, 0), ==, "alpha");
    g_assert_cmpstr(module->description.path, ==, fixture->path);
}

static void test_not_elf(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_true(g_file_set_contents(fixture->path, "\177ELF and no more", -1, NULL));
    scoped(module) module = add(fixture, map(fixture->path));
    g_assert_null(name_in(fixture, module, 0));
    g_assert_cmpuint(symbolizer_usage(fixture->symbolizer).workers_killed, ==, 0);
}

static void test_stuck_mount(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    /* No FUSE server ever answers on this descriptor. */
    scoped_fd int server = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    g_assert_no_errno(server);
    g_autofree char *options = g_strdup_printf("fd=%d,rootmode=40000,user_id=0,group_id=0", server);
    g_assert_cmpint(mount("none", fixture->folder, "fuse", 0, options), ==, 0);

    struct mapped_file file = {.path = fixture->path, .inode = 2};
    struct module *placeholder = symbolizer_map_file(fixture->symbolizer, &file);
    g_assert_null(symbolizer_identify(placeholder, &file.mapper).module);
    scoped(module) other = add(fixture, map(library_path("alpha")));
    g_assert_cmpstr(name_in(fixture, other, 0), ==, "alpha");
    scoped(module) stuck = identify(fixture, placeholder, &file);
    g_assert_null(name_in(fixture, stuck, 0));
    umount2(fixture->folder, MNT_DETACH | UMOUNT_NOFOLLOW);
}

static void test_overlay(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(mount("none", fixture->folder, "tmpfs", 0, NULL), ==, 0);
    install(fixture->path, "alpha", true);
    g_autofree char *layers = g_strdup_printf("lowerdir=%s:/usr/bin,xino=off", fixture->folder);
    g_assert_cmpint(mount("none", fixture->folder, "overlay", 0, layers), ==, 0);

    scoped(module) module = add(fixture, map_briefly(fixture->path));
    g_assert_cmpstr(name_in(fixture, module, 0), ==, "alpha");
    umount2(fixture->folder, MNT_DETACH);
    umount2(fixture->folder, MNT_DETACH);
}

static unsigned count_descriptors(void)
{
    unsigned count = 0;
    for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void test_more_files_than_descriptors(struct fixture *fixture,
                                             const void *data G_GNUC_UNUSED)
{
    install(fixture->path, "alpha", true);
    struct mapped_file file = map(fixture->path);
    struct module *modules[2 * DESCRIPTOR_LIMIT];
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        /* Each spelling of the path is a module. Without root, only its path finds the file. */
        g_autofree char *slashes = g_strnfill(i, '/');
        g_autofree char *path = g_strconcat(slashes, fixture->path, NULL);
        file.path = path;
        modules[i] = add(fixture, file);
        g_assert_true(i == 0 || modules[i] != modules[i - 1]);
        module_location(modules[i], fixture->offset);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        g_assert_cmpstr(name_in(fixture, modules[i], 0), ==, "alpha");
        module_unref(modules[i]);
    }
    run_until_idle(fixture);
    g_assert_cmpuint(count_descriptors(), <, DESCRIPTOR_LIMIT / 2);
}

/* Returns the text of /proc/PID/status for our worker with that name. */
static char *find_worker(const char *name, pid_t *pid)
{
    g_autofree char *parent = g_strdup_printf("\nPPid:\t%d\n", getpid());
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    const char *entry;
    while ((entry = g_dir_read_name(processes))) {
        g_autofree char *path = g_build_filename("/proc", entry, "status", NULL);
        g_autofree char *status = NULL;
        if (g_file_get_contents(path, &status, NULL, NULL) && strstr(status, parent) &&
            strstr(status, name) && !strstr(status, "zombie")) {
            *pid = (pid_t)g_ascii_strtoll(entry, NULL, 10);
            return g_steal_pointer(&status);
        }
    }
    g_assert_not_reached();
}

static void test_worker_is_confined_and_replaced(struct fixture *fixture,
                                                 const void *data G_GNUC_UNUSED)
{
    scoped(module) module = add(fixture, map(library_path("alpha")));
    g_assert_cmpstr(name_in(fixture, module, 0), ==, "alpha");
    pid_t pid;
    g_autofree char *status = find_worker("profd-names", &pid);
    g_assert_null(strstr(status, "\nUid:\t0\t"));
    g_assert_nonnull(strstr(status, "\nCapPrm:\t0000000000000000\n"));
    g_assert_nonnull(strstr(status, "\nNoNewPrivs:\t1\n"));
    g_assert_nonnull(strstr(status, "\nSeccomp:\t2\n"));

    kill(pid, SIGKILL);
    g_assert_cmpstr(name_in(fixture, module, 1), ==, "alpha");
    g_assert_cmpuint(symbolizer_usage(fixture->symbolizer).workers_killed, ==, 1);
}

static void test_stopped_worker_costs_nothing(struct fixture *fixture,
                                              const void *data G_GNUC_UNUSED)
{
    scoped(module) module = add(fixture, map(library_path("alpha")));
    g_assert_cmpstr(name_in(fixture, module, 0), ==, "alpha");
    pid_t pid;
    g_free(find_worker("profd-names", &pid));
    kill(pid, SIGSTOP);
    g_assert_cmpstr(name_in(fixture, module, 1), ==, "alpha");
    g_assert_cmpuint(symbolizer_usage(fixture->symbolizer).workers_killed, ==, 1);
}

static void test_vdso(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    uint64_t offset = offset_of(dlopen("linux-vdso.so.1", RTLD_NOW), "__vdso_clock_gettime");
    scoped(module) vdso = symbolizer_map_vdso(fixture->symbolizer, false);
    const char *name = await_name(fixture, module_location(vdso, offset));
    g_assert_true(name && strstr(name, "clock_gettime"));
}

static void test_kernel(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    struct symbolizer *symbolizer = fixture->symbolizer;
    g_autofree char *symbols = NULL;
    g_assert_true(g_file_get_contents("/proc/kallsyms", &symbols, NULL, NULL));
    uint64_t address = g_ascii_strtoull(strstr(symbols, " T vfs_read\n") - 16, NULL, 16);
    struct location *location = symbolizer_kernel_location(symbolizer, address + 1);
    g_assert_cmpstr(await_name(fixture, location), ==, "vfs_read");
    g_assert_cmpuint(location->offset, <, 1 << 30);

    uint64_t slot = UINT64_C(0xffff900000000000);
    static const char *const tenants[] = {"bpf_prog_first", "bpf_prog_second", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(tenants); i++) {
        symbolizer_kernel_changed(symbolizer, slot, 64, tenants[i]);
        symbolizer_sweep(symbolizer, 0);
        g_assert_cmpstr(await_name(fixture, symbolizer_kernel_location(symbolizer, slot + 63)), ==,
                        tenants[i]);
        g_assert_null(await_name(fixture, symbolizer_kernel_location(symbolizer, slot + 64)));
    }
}

static void test_generated_code(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    g_assert_true(g_file_set_contents(fixture->path, "1000 100 secret\n", -1, NULL));
    g_assert_cmpint(symlink(fixture->path, path), ==, 0);
    struct module_factory factory = runtimes_module_factory(fixture->runtimes);
    scoped(module) module =
        factory.for_anonymous(factory.context, &(struct anonymous_memory){.pid = getpid()});
    g_assert_true(module_location(module, 0x1000)->rule == unwind_rule_absent());
    g_assert_null(await_name(fixture, module_location(module, 0x1000)));
    g_unlink(path);

    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    dprintf(fd, "1000 100 JS:first\n");
    if (geteuid() == 0) {
        g_assert_cmpint(fchown(fd, 1234, 0), ==, 0);
        g_assert_null(await_name(fixture, module_location(module, 0x1001)));
        g_assert_cmpint(fchown(fd, 0, 0), ==, 0);
    }
    g_assert_cmpstr(await_name(fixture, module_location(module, 0x1002)), ==, "JS:first");
    g_unlink(path);
    dprintf(fd, "%0200000d\n2000 10 JS:second\n", 0);
    g_assert_cmpstr(await_name(fixture, module_location(module, 0x2000)), ==, "JS:second");

    /* Eviction keeps a location whose lookup is pending. The other locations are looked up
     * again. */
    struct location *pending = module_location(module, 0x2001);
    symbolizer_evict_locations(fixture->symbolizer);
    g_assert_cmpstr(await_name(fixture, pending), ==, "JS:second");
    dprintf(fd, "2000 10 JS:third\n");
    symbolizer_evict_locations(fixture->symbolizer);
    g_assert_null(module_location(module, 0x2000)->symbol_info);
    g_assert_cmpstr(await_name(fixture, module_location(module, 0x2000)), ==, "JS:third");
}

static void test_cold_locations(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    enum {
        COUNT = 3000,
        ROUNDS = 5
    };
    install(fixture->path, "alpha", true);
    scoped(module) module = add(fixture, map_briefly(fixture->path));
    struct location *locations[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        locations[i] = module_location(module, fixture->offset + i);
    for (size_t i = 0; i < COUNT; i++)
        await_name(fixture, locations[i]);
    uint32_t line = locations[0]->symbol_info->frames[0].line;
    struct location *unnamed = module_location(module, fixture->offset + COUNT);

    /* One third of the locations is used in every round, one third once more after the first round,
     * and one third never. */
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT; i++)
            if (i % 3 == 0 || (i % 3 == 1 && round == 1))
                g_assert_true(module_location(module, fixture->offset + i) == locations[i]);
        symbolizer_evict_locations(fixture->symbolizer);
    }
    g_assert_true(module_location(module, fixture->offset + COUNT) == unnamed);
    g_assert_cmpstr(locations[0]->symbol_info->frames[0].function->name, ==, "alpha");
    g_assert_true(g_str_has_suffix(locations[0]->symbol_info->frames[0].file, "library.c"));
    g_assert_cmpuint(locations[0]->symbol_info->frames[0].line, ==, line);
    for (size_t i = 0; i < COUNT; i++) {
        struct location *location = module_location(module, fixture->offset + i);
        g_assert_cmpuint(location->offset, ==, fixture->offset + i);
        if (i % 3 == 2)
            g_assert_null(location->symbol_info);
        else
            g_assert_true(location == locations[i] && location->symbol_info);
    }
    g_assert_cmpstr(name_in(fixture, module, 2), ==, "alpha");
}

static void add_test(const char *name, void (*test)(struct fixture *, const void *),
                     const void *data, bool needs_root)
{
    if (!needs_root || geteuid() == 0)
        g_test_add(name, struct fixture, data, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT});
    if (geteuid() == 0) {
        g_assert_cmpint(unshare(CLONE_NEWNS), ==, 0);
        g_assert_cmpint(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), ==, 0);
    }

    add_test("/file/names-and-rules", test_names_and_rules, NULL, false);
    add_test("/file/cold-locations", test_cold_locations, NULL, false);
    add_test("/file/rewritten-fresh", test_rewritten, NULL, false);
    add_test("/file/rewritten-old", test_rewritten, "old", false);
    add_test("/file/rewritten-before-found", test_rewritten_before_found, NULL, false);
    add_test("/file/listed-and-recorded", test_listed_and_recorded, NULL, false);
    add_test("/file/rewritten-while-listed", test_rewritten_while_listed, NULL, false);
    add_test("/file/deleted-once-found", test_deleted_once_found, NULL, false);
    add_test("/file/deleted-while-mapped", test_deleted_while_mapped, NULL, true);
    add_test("/file/not-elf", test_not_elf, NULL, false);
    add_test("/file/stuck-mount", test_stuck_mount, NULL, true);
    add_test("/file/overlay", test_overlay, NULL, true);
    add_test("/file/more-than-descriptors", test_more_files_than_descriptors, NULL, false);
    add_test("/worker/confined-and-replaced", test_worker_is_confined_and_replaced, NULL, false);
    add_test("/worker/stopped", test_stopped_worker_costs_nothing, NULL, false);
    add_test("/code/vdso", test_vdso, NULL, false);
    add_test("/code/kernel", test_kernel, NULL, true);
    add_test("/code/generated", test_generated_code, NULL, false);
    return g_test_run();
}
