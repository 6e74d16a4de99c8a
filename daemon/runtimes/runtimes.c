#include "daemon/runtimes/runtimes.h"

#include "daemon/runtimes/go/go-runtime.h"
#include "daemon/runtimes/perf-map/perf-map-runtime.h"

const struct runtime *const all_runtimes[] = {&go_runtime, &perf_map_runtime, NULL};

struct started_runtime {
    const struct runtime *type;
    void *state;
};

struct runtimes {
    struct symbolizer *symbolizer;
    size_t count;
    struct started_runtime started[];
};

struct runtimes *runtimes_new(struct symbolizer *symbolizer, const struct runtime *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    struct runtimes *runtimes = g_malloc(sizeof *runtimes + count * sizeof runtimes->started[0]);
    runtimes->symbolizer = symbolizer;
    runtimes->count = count;
    struct module_services services = symbolizer_services(symbolizer);
    for (size_t i = 0; i < count; i++)
        runtimes->started[i] =
            (struct started_runtime){list[i], list[i]->start ? list[i]->start(&services) : NULL};
    return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->count; i++)
        if (runtimes->started[i].type->stop)
            runtimes->started[i].type->stop(runtimes->started[i].state);
    g_free(runtimes);
}

static struct module *for_file(void *context, const struct identity *identity,
                               const struct kernel_event *event)
{
    const struct runtimes *runtimes = context;
    const struct captured_mapping *mapping = &event->mapping;
    struct mapped_file file = {
        .path = mapping->path,
        .device = mapping->device,
        .inode = mapping->inode,
        .inode_generation = mapping->inode_generation,
        .mapper =
            file_mapper_of(identity, event->tid, mapping->start, mapping->end, event->time_ns),
    };
    return symbolizer_map_file(runtimes->symbolizer, &file);
}

static struct module *for_vdso(void *context, bool is_32_bit)
{
    const struct runtimes *runtimes = context;
    return symbolizer_map_vdso(runtimes->symbolizer, is_32_bit);
}

static struct module *for_anonymous(void *context, const struct anonymous_memory *memory)
{
    const struct runtimes *runtimes = context;
    struct module *module = NULL;
    for (size_t i = 0; i < runtimes->count && !module; i++)
        if (runtimes->started[i].type->claim_code)
            module = runtimes->started[i].type->claim_code(runtimes->started[i].state, memory);
    return module;
}

struct module_factory runtimes_module_factory(struct runtimes *runtimes)
{
    return (struct module_factory){for_file, for_vdso, for_anonymous, runtimes};
}

static const struct started_runtime *find_runtime(const struct runtimes *runtimes, unsigned id)
{
    for (size_t i = 0; i < runtimes->count; i++)
        if (runtimes->started[i].type->id == id)
            return &runtimes->started[i];
    return NULL;
}

enum runtime_step runtimes_step(const struct runtimes *runtimes, const struct unwind_rule *rule,
                                struct unwind_cursor *cursor)
{
    /* Rules come from a worker, so the id may be anything. */
    const struct started_runtime *runtime = find_runtime(runtimes, rule->runtime);
    if (!runtime || !runtime->type->step)
        return RUNTIME_STEP_FAILED;
    return runtime->type->step(runtime->state, rule->runtime_role, cursor);
}

void runtimes_splice(const struct runtimes *runtimes, const struct user_state *user,
                     struct frame_list *frames)
{
    const struct started_runtime *runtime = find_runtime(runtimes, user->runtime.kind);
    if (runtime && runtime->type->splice)
        runtime->type->splice(runtime->state, user, frames);
}

void runtimes_symbolize(const struct runtimes *runtimes, bool is_urgent)
{
    for (size_t i = 0; i < runtimes->count; i++)
        if (runtimes->started[i].type->symbolize)
            runtimes->started[i].type->symbolize(runtimes->started[i].state, is_urgent);
}
