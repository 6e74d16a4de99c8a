#include "daemon/layers.h"

#include "common/error.h"
#include "daemon/os/procfs/system.h"

static void store_batch(void *store, const struct batch_update *update)
{
    store_append(store, update->dictionary, update->batch, update->until_ns);
}

static void end_segment(void *store, const struct dictionary *dictionary)
{
    store_end_segment(store, dictionary);
}

static size_t history_memory_bytes(void *store)
{
    return store_usage(store).memory_bytes;
}

static const struct subscriber history = {store_batch, end_segment, history_memory_bytes};

struct layers *layers_new(sd_event *loop, struct blocking_pool *pool, struct store *store,
                          const struct layers_options *options, GError **error)
{
    if (!procfs_is_ours())
        return error_set(error, ERROR_FAILED,
                         "/proc is not that of this PID namespace: mount it, as `unshare "
                         "--mount-proc` does");
    scoped(sampler) sampler =
        sampler_new(loop, pool, options->frequency_hz, options->no_bpf, options->stalls, error);
    struct symbolizer *symbolizer = sampler ? symbolizer_new(loop, pool, error) : NULL;
    if (!symbolizer)
        return NULL;

    if (sampler_state(sampler).has_sweeps)
        store_note_waits(store);

    bool has_bpf = !sampler_state(sampler).why_no_bpf;
    struct capture_control capture = {sampler, sampler_drain_soon, sampler_set_jit_probe};
    struct runtimes *runtimes = runtimes_new(symbolizer, capture, options->runtimes, has_bpf);
    struct process_table *processes =
        process_table_new(process_source_new(pool), runtimes_module_factory(runtimes),
                          options->frequency_hz, has_bpf);
    struct layers *layers = g_new(struct layers, 1);
    layers->below = (struct pipeline_layers){processes, symbolizer, runtimes,
                                             mark_clients_new(loop, processes)};
    layers->recorder = recorder_new(loop, g_steal_pointer(&sampler), &layers->below);
    recorder_subscribe(layers->recorder, &history, store);
    recorder_flush(layers->recorder);
    return layers;
}

void layers_free(struct layers *layers)
{
    recorder_free(layers->recorder);
    mark_clients_free(layers->below.mark_clients);
    process_table_free(layers->below.processes);
    runtimes_free(layers->below.runtimes);
    symbolizer_free(layers->below.symbolizer);
    g_free(layers);
}
