#include "daemon/modules/symbolizer.h"

#include "common/clock.h"
#include "daemon/modules/files/embedded-modules.h"
#include "daemon/modules/files/file-table.h"
#include "daemon/modules/kernel/kernel-code.h"
#include "daemon/modules/workers/code-comparer.h"
#include "daemon/modules/workers/worker-client.h"
#include "daemon/os/timer.h"

struct symbolizer {
    sd_event *loop;
    struct blocking_pool *pool;
    struct memory_budget budget;
    struct copy_cache *copies;
    struct module_set *modules;
    struct file_modules *files;
    struct file_table *file_table;
    struct kernel_code *kernel;
    struct worker_program *worker_program;
    struct worker_client *workers[NEED_COUNT];
    struct code_comparer *comparer;
    struct module *vdso; /* both vDSO modules are created on first use */
    struct module *vdso_32_bit;

    sd_event_source *progress_timer;
    struct symbolizer_listener listener;
};

static void on_wanted(void *context, struct module *module, enum need need)
{
    struct symbolizer *symbolizer = context;
    if (module->description.kind == MODULE_KERNEL)
        kernel_code_add(symbolizer->kernel, module);
    else if (module->description.kind != MODULE_ANONYMOUS) /* a runtime names generated code */
        worker_client_add(symbolizer->workers[need], module);
}

static void on_closed(void *context, struct module *module)
{
    struct symbolizer *symbolizer = context;
    for (enum need need = 0; need < NEED_COUNT; need++)
        worker_client_forget(symbolizer->workers[need], module);
}

static void on_named(void *context, const struct location *location)
{
    struct symbolizer *symbolizer = context;
    if (symbolizer->listener.named)
        symbolizer->listener.named(symbolizer->listener.context, location);
}

static void on_progress(void *context)
{
    struct symbolizer *symbolizer = context;
    timer_arm(symbolizer->progress_timer, 0);
}

static int report_progress(sd_event_source *source G_GNUC_UNUSED, uint64_t now_us G_GNUC_UNUSED,
                           void *context)
{
    struct symbolizer *symbolizer = context;
    if (symbolizer->listener.progress)
        symbolizer->listener.progress(symbolizer->listener.context);
    return 0;
}

static void read_rings(void *context)
{
    struct symbolizer *symbolizer = context;
    if (symbolizer->listener.read_rings)
        symbolizer->listener.read_rings(symbolizer->listener.context);
}

struct symbolizer *symbolizer_new(sd_event *loop, struct blocking_pool *pool, GError **error)
{
    scoped(worker_program) program = worker_program_open(error);
    if (!program)
        return NULL;

    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    struct module_set *modules = module_set_new(
        (struct module_listener){on_wanted, on_closed, on_progress, symbolizer, on_named});
    symbolizer->loop = loop;
    symbolizer->pool = pool;
    symbolizer->modules = modules;
    symbolizer->copies = copy_cache_new(&symbolizer->budget);
    symbolizer->files = file_modules_new(modules, pool, symbolizer->copies);
    symbolizer->file_table = file_table_new(modules, symbolizer->files, pool);
    symbolizer->kernel = kernel_code_new(loop, modules, pool);
    for (enum need need = 0; need < NEED_COUNT; need++)
        symbolizer->workers[need] = worker_client_new(loop, program, need, &symbolizer->budget);
    symbolizer->worker_program = g_steal_pointer(&program);
    struct module_services services = symbolizer_services(symbolizer);
    symbolizer->comparer = code_comparer_new(&services, read_rings, symbolizer);
    symbolizer->progress_timer = timer_new(loop, report_progress, symbolizer);
    memory_budget_measure_daemon(&symbolizer->budget, 0);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    for (enum need need = 0; need < NEED_COUNT; need++)
        worker_client_free(symbolizer->workers[need]);
    code_comparer_free(symbolizer->comparer);
    worker_program_free(symbolizer->worker_program);
    kernel_code_free(symbolizer->kernel);
    module_set_free(symbolizer->modules);
    file_table_free(symbolizer->file_table);
    file_modules_free(symbolizer->files);
    copy_cache_free(symbolizer->copies);
    sd_event_source_disable_unref(symbolizer->progress_timer);
    g_free(symbolizer);
}

void symbolizer_listen(struct symbolizer *symbolizer, struct symbolizer_listener listener)
{
    symbolizer->listener = listener;
}

struct module_services symbolizer_services(struct symbolizer *symbolizer)
{
    return (struct module_services){symbolizer->loop,           symbolizer->pool,
                                    symbolizer->modules,        symbolizer->copies,
                                    symbolizer->worker_program, &symbolizer->budget};
}

struct module *symbolizer_map_file(struct symbolizer *symbolizer, const struct mapped_file *file)
{
    unsigned read_within_ms;
    struct module *module = file_table_map(symbolizer->file_table, file, &read_within_ms);
    if (read_within_ms && symbolizer->listener.read_soon)
        symbolizer->listener.read_soon(symbolizer->listener.context, read_within_ms);
    return module;
}

static bool is_readable_file(const struct module *module)
{
    return module->description.kind == MODULE_FILE && module->source;
}

struct identification symbolizer_identify(struct module *module, const struct file_mapper *mapper)
{
    struct identification found = module->is_placeholder ? file_table_identify(module, mapper)
                                                         : (struct identification){module, true};
    if (found.module && is_readable_file(found.module))
        found.module = file_module_identify(found.module, mapper);
    found.is_final &= found.module != NULL;
    return found;
}

struct module *symbolizer_identify_image(struct module *module, const struct file_mapper *mapper,
                                         uint64_t *offset)
{
    return is_readable_file(module) ? file_module_identify_image(module, mapper, offset) : module;
}

bool symbolizer_compare_moved(struct symbolizer *symbolizer, struct moved_code *moved,
                              struct module *file, const struct identity *identity,
                              uint64_t address)
{
    return is_readable_file(file) &&
           code_comparer_ask(symbolizer->comparer, moved, file, identity, address);
}

void symbolizer_recheck_debug_files(struct symbolizer *symbolizer)
{
    file_modules_recheck_debug_files(symbolizer->files);
}

/* The 32-bit vDSO gets no rules or names. The daemon can copy only its own 64-bit vDSO, and does
 * not unwind 32-bit code anyway. */
static struct module *add_vdso_32_bit(struct symbolizer *symbolizer)
{
    struct module *module =
        module_set_add_unreadable(symbolizer->modules, MODULE_VDSO, "[vdso]", 0);
    module->description.file_id = 32;
    module->description.owner_uid = 0;
    return module;
}

struct module *symbolizer_map_vdso(struct symbolizer *symbolizer, bool is_32_bit)
{
    struct module **vdso = is_32_bit ? &symbolizer->vdso_32_bit : &symbolizer->vdso;
    if (!*vdso)
        *vdso = is_32_bit ? add_vdso_32_bit(symbolizer) : file_modules_add_vdso(symbolizer->files);
    return module_ref(*vdso);
}

struct location *symbolizer_kernel_location(struct symbolizer *symbolizer, uint64_t address)
{
    return kernel_code_location(symbolizer->kernel, address);
}

void symbolizer_kernel_changed(struct symbolizer *symbolizer, uint64_t address, uint32_t size,
                               const char *name)
{
    kernel_code_changed(symbolizer->kernel, address, size, name);
}

void symbolizer_kernel_rescan(struct symbolizer *symbolizer)
{
    kernel_code_list_programs(symbolizer->kernel);
}

bool symbolizer_is_softirq(const struct symbolizer *symbolizer, const uint64_t *kernel_frames,
                           size_t count)
{
    return kernel_code_is_softirq(symbolizer->kernel, kernel_frames, count);
}

void symbolizer_hurry_symbols(struct symbolizer *symbolizer)
{
    worker_client_hurry(symbolizer->workers[NEED_RULE]);
    worker_client_hurry(symbolizer->workers[NEED_NAME]);
    kernel_code_hurry(symbolizer->kernel);
}

void symbolizer_hurry(struct symbolizer *symbolizer)
{
    symbolizer_hurry_symbols(symbolizer);
    worker_client_hurry(symbolizer->workers[NEED_LINES]);
}

void symbolizer_sweep(struct symbolizer *symbolizer, size_t extra_bytes)
{
    int64_t now_ns = clock_boot_ns();
    module_set_sweep(symbolizer->modules, now_ns);
    copy_cache_sweep(symbolizer->copies, now_ns);
    file_modules_sweep(symbolizer->files, now_ns);
    memory_budget_measure_daemon(&symbolizer->budget, extra_bytes);
    kernel_code_sweep(symbolizer->kernel);
    for (enum need need = 0; need < NEED_COUNT; need++)
        worker_client_sweep(symbolizer->workers[need], now_ns);
}

void symbolizer_evict_locations(struct symbolizer *symbolizer)
{
    module_set_evict_locations(symbolizer->modules);
}

struct symbolizer_usage symbolizer_usage(const struct symbolizer *symbolizer)
{
    struct symbolizer_usage usage = {.workers_cpu_ns = code_comparer_cpu_ns(symbolizer->comparer),
                                     .workers_memory_bytes = copy_cache_bytes(symbolizer->copies)};
    for (enum need need = 0; need < NEED_COUNT; need++)
        worker_client_add_usage(symbolizer->workers[need], &usage);
    return usage;
}
