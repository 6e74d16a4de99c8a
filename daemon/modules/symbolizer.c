#include "daemon/modules/symbolizer.h"

#include "common/clock.h"
#include "daemon/modules/files/file-table.h"
#include "daemon/modules/kernel/kernel-code.h"
#include "daemon/modules/workers/worker-client.h"
#include "daemon/os/timer.h"
#include "daemon/runtimes/perf-map/generated-code.h"

struct symbolizer {
    struct background *background;
    struct memory_budget budget;
    struct copy_cache *copies;
    struct binary_set *binaries;
    struct binary_files *files;
    struct file_table *mapped;
    struct kernel_code *kernel;
    struct generated_code *generated;
    struct fetcher *fetchers[NEED_COUNT];
    struct binary *vdso; /* this and the next are made on first use */
    struct binary *vdso_32_bit;

    sd_event_source *progress_timer;
    struct symbolizer_listener listener;
};

static void on_wanted(void *context, struct binary *binary, enum need need)
{
    struct symbolizer *symbolizer = context;
    if (binary->description.kind == MODULE_KERNEL)
        kernel_code_add(symbolizer->kernel, binary);
    else if (binary->description.kind != MODULE_ANONYMOUS) /* those are found by the next sweep */
        fetcher_add(symbolizer->fetchers[need], binary);
}

static void on_closed(void *context, struct binary *binary)
{
    struct symbolizer *symbolizer = context;
    for (enum need need = 0; need < NEED_COUNT; need++)
        fetcher_forget(symbolizer->fetchers[need], binary);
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
    symbolizer->listener.progress(symbolizer->listener.context);
    return 0;
}

struct symbolizer *symbolizer_new(sd_event *loop, struct symbolizer_listener listener,
                                  GError **error)
{
    struct background *background = background_new(loop, error);
    if (!background)
        return NULL;

    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    struct binary_set *binaries =
        binary_set_new((struct binary_listener){on_wanted, on_closed, on_progress, symbolizer});
    symbolizer->background = background;
    symbolizer->binaries = binaries;
    symbolizer->copies = copy_cache_new(&symbolizer->budget);
    symbolizer->files = binary_files_new(binaries, background, symbolizer->copies);
    symbolizer->mapped = file_table_new(binaries, symbolizer->files, background);
    symbolizer->kernel = kernel_code_new(loop, binaries, background);
    symbolizer->generated = generated_code_new(loop, binaries, background, symbolizer->copies);
    for (enum need need = 0; need < NEED_COUNT; need++)
        symbolizer->fetchers[need] = fetcher_new(loop, need, &symbolizer->budget);
    symbolizer->progress_timer = timer_new(loop, report_progress, symbolizer);
    symbolizer->listener = listener;
    memory_budget_measure_daemon(&symbolizer->budget, 0);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    for (enum need need = 0; need < NEED_COUNT; need++)
        fetcher_free(symbolizer->fetchers[need]);
    kernel_code_free(symbolizer->kernel);
    binary_set_free(symbolizer->binaries);
    generated_code_free(symbolizer->generated);
    file_table_free(symbolizer->mapped);
    binary_files_free(symbolizer->files);
    copy_cache_free(symbolizer->copies);
    background_free(symbolizer->background);
    sd_event_source_disable_unref(symbolizer->progress_timer);
    g_free(symbolizer);
}

struct background *symbolizer_background(const struct symbolizer *symbolizer)
{
    return symbolizer->background;
}

struct binary *symbolizer_map_file(struct symbolizer *symbolizer, const struct mapped_file *file)
{
    unsigned read_within_ms;
    struct binary *binary = file_table_map(symbolizer->mapped, file, &read_within_ms);
    if (read_within_ms && symbolizer->listener.read_soon)
        symbolizer->listener.read_soon(symbolizer->listener.context, read_within_ms);
    return binary;
}

struct identification symbolizer_identify(struct binary *binary, const struct file_user *user)
{
    struct identification found = binary->is_placeholder ? file_table_identify(binary, user)
                                                         : (struct identification){binary, true};
    if (found.binary && found.binary->description.kind == MODULE_FILE && found.binary->source)
        binary_file_note_user(found.binary, user);
    return found;
}

/* The daemon has only its own vDSO to copy, and 32-bit code is not unwound anyway. */
static struct binary *add_vdso_32_bit(struct symbolizer *symbolizer)
{
    struct binary *binary =
        binary_set_add_unreadable(symbolizer->binaries, MODULE_VDSO, "[vdso]", 0);
    binary->description.file_id = 32;
    binary->description.owner_uid = 0;
    return binary;
}

struct binary *symbolizer_map_vdso(struct symbolizer *symbolizer, bool is_32_bit)
{
    struct binary **vdso = is_32_bit ? &symbolizer->vdso_32_bit : &symbolizer->vdso;
    if (!*vdso)
        *vdso = is_32_bit ? add_vdso_32_bit(symbolizer) : binary_files_add_vdso(symbolizer->files);
    return binary_ref(*vdso);
}

struct binary *symbolizer_map_anonymous(struct symbolizer *symbolizer, uint32_t pid)
{
    return generated_code_map(symbolizer->generated, pid, NULL, NULL, 0);
}

struct binary *symbolizer_fork_anonymous(struct symbolizer *symbolizer, uint32_t pid,
                                         const struct binary *parents, const struct binary *older,
                                         int64_t forked_ns)
{
    return generated_code_map(symbolizer->generated, pid, parents, older, forked_ns);
}

struct site *symbolizer_kernel_site(struct symbolizer *symbolizer, uint64_t address)
{
    return kernel_code_site(symbolizer->kernel, address);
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
    fetcher_hurry(symbolizer->fetchers[NEED_RULE]);
    fetcher_hurry(symbolizer->fetchers[NEED_NAME]);
    kernel_code_hurry(symbolizer->kernel);
    generated_code_hurry(symbolizer->generated);
}

void symbolizer_hurry(struct symbolizer *symbolizer)
{
    symbolizer_hurry_symbols(symbolizer);
    fetcher_hurry(symbolizer->fetchers[NEED_LINES]);
}

void symbolizer_sweep(struct symbolizer *symbolizer, size_t memfd_bytes)
{
    int64_t now_ns = clock_boot_ns();
    binary_set_sweep(symbolizer->binaries, now_ns);
    copy_cache_sweep(symbolizer->copies, now_ns);
    binary_files_sweep(symbolizer->files, now_ns);
    memory_budget_measure_daemon(&symbolizer->budget, memfd_bytes);
    kernel_code_sweep(symbolizer->kernel);
    generated_code_sweep(symbolizer->generated, now_ns);
    for (enum need need = 0; need < NEED_COUNT; need++)
        fetcher_sweep(symbolizer->fetchers[need], now_ns);
}

void symbolizer_forget_generated(struct symbolizer *symbolizer)
{
    binary_set_forget_generated(symbolizer->binaries);
}

void symbolizer_forget_cold(struct symbolizer *symbolizer, uint32_t oldest_generation)
{
    binary_set_forget_cold(symbolizer->binaries, oldest_generation);
}

bool symbolizer_is_crowded(const struct symbolizer *symbolizer)
{
    return binary_set_is_crowded(symbolizer->binaries);
}

struct symbolizer_usage symbolizer_usage(const struct symbolizer *symbolizer)
{
    struct symbolizer_usage usage = {.workers_memory_bytes = copy_cache_bytes(symbolizer->copies)};
    for (enum need need = 0; need < NEED_COUNT; need++)
        fetcher_add_usage(symbolizer->fetchers[need], &usage);
    return usage;
}
