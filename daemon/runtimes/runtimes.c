#include "daemon/runtimes/runtimes.h"

#include "daemon/modules/module-set.h"
#include "daemon/runtimes/go/go-runtime.h"
#include "daemon/runtimes/jit/jit-runtime.h"
#include "daemon/runtimes/perf-map/perf-map-runtime.h"
#include "daemon/runtimes/python/python-runtime.h"

const struct runtime *const all_runtimes[] = {&go_runtime, &python_runtime, &jit_runtime,
                                              &perf_map_runtime, NULL};

struct started_runtime {
    const struct runtime *type;
    void *state;
};

struct runtimes {
    struct symbolizer *symbolizer;
    size_t count;
    struct started_runtime started[];
};

/* Visits the runtimes that have `function`. */
#define FOR_EACH_WITH(function, each, runtimes)                      \
    for (const struct started_runtime *(each) = (runtimes)->started; \
         (each) < (runtimes)->started + (runtimes)->count; (each)++) \
        if ((each)->type->function)

static void describe_file(void *context, struct module *module)
{
    const struct runtimes *runtimes = context;
    FOR_EACH_WITH (describe_file, each, runtimes)
        each->type->describe_file(each->state, module);
}

struct runtimes *runtimes_new(struct symbolizer *symbolizer, struct capture_control capture,
                              const struct runtime *const *list, bool has_bpf)
{
    size_t count = 0;
    while (list[count])
        count++;
    struct runtimes *runtimes = g_malloc(sizeof *runtimes + count * sizeof runtimes->started[0]);
    runtimes->symbolizer = symbolizer;
    runtimes->count = count;
    struct runtime_services services = {symbolizer_services(symbolizer), has_bpf, capture};
    module_set_on_runtime_file(services.modules.modules, describe_file, runtimes);
    for (size_t i = 0; i < count; i++)
        runtimes->started[i] =
            (struct started_runtime){list[i], list[i]->start ? list[i]->start(&services) : NULL};
    return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
    FOR_EACH_WITH (stop, each, runtimes)
        each->type->stop(each->state);
    g_free(runtimes);
}

struct symbolizer *runtimes_symbolizer(const struct runtimes *runtimes)
{
    return runtimes->symbolizer;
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
    FOR_EACH_WITH (claim_code, each, runtimes) {
        struct module *module = each->type->claim_code(each->state, memory);
        if (module)
            return module;
    }
    return NULL;
}

struct module_factory runtimes_module_factory(struct runtimes *runtimes)
{
    return (struct module_factory){for_file, for_vdso, for_anonymous, runtimes};
}

struct runtime_sample *runtime_sample_ref(struct runtime_sample *sample)
{
    if (sample)
        sample->references++;
    return sample;
}

void runtime_sample_unref(struct runtime_sample *sample)
{
    if (sample && !--sample->references)
        sample->free(sample);
}

void runtimes_receive(const struct runtimes *runtimes, const struct kernel_event *event)
{
    FOR_EACH_WITH (receive, each, runtimes)
        if (each->type->id == event->runtime_data.content.kind)
            each->type->receive(each->state, event);
}

struct runtime_sample *runtimes_read_section(const struct runtimes *runtimes,
                                             const struct kernel_event *event)
{
    FOR_EACH_WITH (read_section, each, runtimes)
        if (event->sample.user && each->type->id == event->sample.user->runtime.kind)
            return each->type->read_section(each->state, event);
    return NULL;
}

enum runtime_step runtimes_step(const struct runtimes *runtimes, const struct unwind_rule *rule,
                                const struct unwinding_sample *sample, struct unwind_cursor *cursor)
{
    FOR_EACH_WITH (step, each, runtimes)
        if (each->type->id == rule->runtime)
            return each->type->step(each->state, rule, sample, cursor);
    /* Rules come from a worker, so the id may be anything. */
    return RUNTIME_STEP_FAILED;
}

enum runtime_step runtimes_step_generated(const struct runtimes *runtimes,
                                          const struct unwinding_sample *sample,
                                          struct unwind_cursor *cursor)
{
    FOR_EACH_WITH (step_generated, each, runtimes) {
        enum runtime_step step = each->type->step_generated(each->state, sample, cursor);
        if (step != RUNTIME_STEP_BY_RULE)
            return step;
    }
    return RUNTIME_STEP_BY_RULE;
}

void runtimes_splice(const struct runtimes *runtimes, const struct user_state *user,
                     const struct unwinding_sample *sample, bool is_whole,
                     struct frame_list *frames)
{
    FOR_EACH_WITH (splice, each, runtimes)
        each->type->splice(each->state, user, sample, is_whole, frames);
}

void runtimes_symbolize(const struct runtimes *runtimes, bool is_urgent)
{
    FOR_EACH_WITH (symbolize, each, runtimes)
        each->type->symbolize(each->state, is_urgent);
}

void runtimes_forget_process(const struct runtimes *runtimes, uint32_t pid)
{
    FOR_EACH_WITH (forget_process, each, runtimes)
        each->type->forget_process(each->state, pid);
}

void runtimes_sweep(const struct runtimes *runtimes, int64_t now_ns)
{
    FOR_EACH_WITH (sweep, each, runtimes)
        each->type->sweep(each->state, now_ns);
}

void runtimes_evict(const struct runtimes *runtimes)
{
    FOR_EACH_WITH (evict, each, runtimes)
        each->type->evict(each->state);
}

void runtimes_forget_sampler(const struct runtimes *runtimes)
{
    FOR_EACH_WITH (forget_sampler, each, runtimes)
        each->type->forget_sampler(each->state);
}

void runtimes_add_usage(const struct runtimes *runtimes, struct symbolizer_usage *usage)
{
    FOR_EACH_WITH (add_usage, each, runtimes)
        each->type->add_usage(each->state, usage);
}
