#include "daemon/modules/kernel/kernel-code.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/clock.h"
#include "daemon/modules/kernel/bpf-programs.h"
#include "daemon/modules/kernel/kernel-build-id.h"
#include "daemon/modules/kernel/kernel-symbols.h"
#include "daemon/os/log.h"
#include "daemon/os/timer.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define NOTES_PATH "/sys/kernel/notes"
#define MODULES_PATH "/proc/modules"
#define NAME_DELAY_MS 600
#define LOAD_LIMIT_S 60
#define PROGRAMS_MAX 65536

/* Code that was added to the kernel at run time, such as a BPF program. It is known from a
 * PERF_RECORD_KSYMBOL or from bpf_programs_list(). */
struct program {
    uint64_t start;
    uint32_t size;
    char *name;
    struct module *module; /* made on its first sample; its source is a copy of this struct */
};

struct kernel_code {
    struct module_set *set;
    struct blocking_pool *pool;
    sd_event_source *timer;
    uint64_t base; /* the address of offset 0 */
    uint64_t file_id;
    struct module *core;
    struct module *loadable;
    bool has_run_loadable; /* a loadable module was sampled since the last sweep */
    GTree *programs;       /* a set of struct program */

    struct kernel_symbols *symbols; /* NULL until they are loaded, or if loading failed */
    uint64_t modules_hash;
    bool is_loading;
    bool has_tried;
    GQueue waiting;   /* modules that have pending names */
    GQueue reloading; /* modules to name when the current load of kallsyms ends */
};

struct load {
    bool is_first;
    uint64_t modules_hash;
    struct kernel_symbols *symbols; /* NULL if nothing has changed */
};

/* Hashes the names and addresses in /proc/modules. The other columns change as modules are used. */
static uint64_t hash_modules(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(MODULES_PATH, &text, NULL, NULL))
        return 0;
    uint64_t hash = 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 7);
        if (g_strv_length(fields) >= 6)
            hash = file_id_mix(file_id_mix(hash, g_str_hash(fields[0])), g_str_hash(fields[5]));
    }
    return hash;
}

static void run_load(void *data)
{
    struct load *load = data;
    uint64_t hash = hash_modules();
    if (!load->is_first && hash == load->modules_hash)
        return;
    load->modules_hash = hash;
    g_autoptr(GError) error = NULL;
    load->symbols = kernel_symbols_load(KALLSYMS_PATH, MODULES_PATH, &error);
    if (error)
        log_line(LOG_WARNING, "kernel code will have no names: %s", error->message);
}

static void free_load(void *data)
{
    struct load *load = data;
    g_clear_pointer(&load->symbols, kernel_symbols_free);
    g_free(load);
}

static struct module *add_module(struct kernel_code *code, uint64_t file_id)
{
    struct module *module = module_set_add(code->set, MODULE_KERNEL, "[kernel]", 0);
    module->description.file_id = file_id;
    return module;
}

static uint64_t unique_file_id(const struct kernel_code *code)
{
    return file_id_mix(code->file_id, clock_unix_ns());
}

static const struct symbol_info *name_program(const struct kernel_code *code, struct module *module)
{
    const struct program *program = module->source;
    return symbol_pool_add_symbol(module_symbol_pool(module), program->name,
                                  program->start - code->base, program->size);
}

static void symbolize_pending(struct kernel_code *code, struct module *module)
{
    GPtrArray *locations = module->pending[NEED_NAME].locations;
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        struct kernel_symbol symbol;
        if (module->source)
            location->symbol_info = name_program(code, module);
        else if (code->symbols &&
                 kernel_symbols_find(code->symbols, location->offset + code->base, &symbol))
            location->symbol_info = symbol_pool_add_symbol(module_symbol_pool(module), symbol.name,
                                                           symbol.start - code->base, symbol.size);
    }
    module_finish_lookups(module, NEED_NAME, locations->len);
    module_unschedule(module, NEED_NAME);
}

static void finish_load(void *context, void *data)
{
    struct kernel_code *code = context;
    struct load *load = data;
    if (load && load->symbols) {
        if (code->symbols) {
            kernel_symbols_free(code->symbols);
            module_unref(code->loadable);
            code->loadable = add_module(code, unique_file_id(code));
        }
        code->symbols = g_steal_pointer(&load->symbols);
        code->modules_hash = load->modules_hash;
    }
    code->is_loading = false;
    code->has_tried = true;
    while (code->reloading.length > 0)
        symbolize_pending(code, g_queue_pop_head(&code->reloading));
    kernel_code_hurry(code);
}

static const struct job_type load_job = {
    .run = run_load, .finish = finish_load, .free = free_load, .limit_s = LOAD_LIMIT_S};

static void start_load(struct kernel_code *code)
{
    if (code->is_loading)
        return;
    code->is_loading = true;
    struct load *load = g_new(struct load, 1);
    *load = (struct load){.is_first = !code->has_tried, .modules_hash = code->modules_hash};
    blocking_pool_start(code->pool, 0, &load_job, load, code);
}

static int on_timer(sd_event_source *source G_GNUC_UNUSED, uint64_t now_us G_GNUC_UNUSED,
                    void *context)
{
    struct kernel_code *code = context;
    for (guint left = code->has_tried ? code->waiting.length : 0; left > 0; left--) {
        struct module *module = g_queue_pop_head(&code->waiting);
        if (module != code->loadable)
            symbolize_pending(code, module);
        else
            g_queue_push_tail(code->is_loading ? &code->waiting : &code->reloading, module);
    }
    if (code->reloading.length > 0)
        start_load(code);
    return 0;
}

/* Programs that overlap compare as equal. */
static int compare_programs(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    const struct program *a = left;
    const struct program *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

static void program_free(void *pointer)
{
    struct program *program = pointer;
    if (program->module)
        module_unref(program->module);
    g_free(program->name);
    g_free(program);
}

struct kernel_code *kernel_code_new(sd_event *loop, struct module_set *set,
                                    struct blocking_pool *pool)
{
    struct utsname kernel = {0};
    uname(&kernel);
    struct kernel_code *code = g_new0(struct kernel_code, 1);
    code->set = set;
    code->pool = pool;
    code->timer = timer_new(loop, on_timer, code);
    code->base = kernel_symbols_text_start(KALLSYMS_PATH);
    code->file_id = file_id_mix(g_str_hash(kernel.release), g_str_hash(kernel.version));
    code->core = add_module(code, code->file_id);
    code->core->description.build_id = kernel_build_id_read(NOTES_PATH);
    code->loadable = add_module(code, code->file_id);
    code->programs = g_tree_new_full(compare_programs, NULL, NULL, program_free);
    kernel_code_list_programs(code);
    start_load(code);
    return code;
}

void kernel_code_free(struct kernel_code *code)
{
    sd_event_source_disable_unref(code->timer);
    g_tree_unref(code->programs);
    g_queue_clear(&code->waiting);
    g_queue_clear(&code->reloading);
    g_clear_pointer(&code->symbols, kernel_symbols_free);
    g_free(code);
}

static struct program *program_new(uint64_t start, uint32_t size, const char *name)
{
    struct program *program = g_new(struct program, 1);
    *program = (struct program){.start = start, .size = size, .name = g_strdup(name)};
    return program;
}

static struct module *program_module(struct kernel_code *code, struct program *program)
{
    if (!program->module) {
        program->module = add_module(code, unique_file_id(code));
        program->module->source = program_new(program->start, program->size, program->name);
        program->module->free_source = program_free;
    }
    return program->module;
}

struct location *kernel_code_location(struct kernel_code *code, uint64_t address)
{
    uint64_t offset = address - code->base;
    if (code->symbols && kernel_symbols_is_core(code->symbols, address))
        return module_location(code->core, offset);

    struct program *program =
        g_tree_lookup(code->programs, &(struct program){.start = address, .size = 1});
    if (program)
        return module_location(program_module(code, program), offset);
    code->has_run_loadable = code->symbols != NULL;
    return module_location(code->symbols ? code->loadable : code->core, offset);
}

void kernel_code_changed(struct kernel_code *code, uint64_t address, uint32_t size,
                         const char *name)
{
    struct program program = {.start = address, .size = MAX(size, 1)};
    while (g_tree_remove(code->programs, &program))
        continue;
    if (!name || g_tree_nnodes(code->programs) >= PROGRAMS_MAX)
        return;
    struct program *kept = program_new(program.start, program.size, name);
    g_tree_insert(code->programs, kept, kept);
}

void kernel_code_list_programs(struct kernel_code *code)
{
    g_autoptr(GArray) functions = bpf_programs_list();
    for (size_t i = 0; i < functions->len; i++) {
        const struct bpf_function *function = &g_array_index(functions, struct bpf_function, i);
        const struct program *known =
            g_tree_lookup(code->programs, &(struct program){.start = function->start, .size = 1});
        if (known && known->start == function->start &&
            g_str_has_prefix(known->name, function->tagged_name))
            continue;
        g_autofree char *name = bpf_function_name(function);
        kernel_code_changed(code, function->start, function->size, name);
    }
}

bool kernel_code_is_softirq(const struct kernel_code *code, const uint64_t *frames, size_t count)
{
    struct kernel_symbol symbol;
    for (size_t i = 0; code->symbols && i < count; i++)
        if (kernel_symbols_find(code->symbols, frames[i], &symbol) &&
            (g_str_equal(symbol.name, "handle_softirqs") ||
             g_str_equal(symbol.name, "__do_softirq")))
            return true;
    return false;
}

void kernel_code_add(struct kernel_code *code, struct module *module)
{
    g_queue_push_tail(&code->waiting, module);
    timer_arm(code->timer, NAME_DELAY_MS);
}

void kernel_code_hurry(struct kernel_code *code)
{
    if (code->waiting.length > 0)
        timer_arm(code->timer, 0);
}

void kernel_code_sweep(struct kernel_code *code)
{
    if (code->has_run_loadable)
        start_load(code);
    code->has_run_loadable = false;
}
