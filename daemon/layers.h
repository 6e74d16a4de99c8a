/* Creates the layers from the sampler up to the recorder, and connects them to history. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/pipeline/recorder.h"

struct layers_options {
    uint32_t frequency_hz; /* with 0, only processes that a live stream follows are recorded */
    bool no_bpf;
    const struct runtime *const *runtimes; /* normally all_runtimes */
    bool stalls;                           /* history keeps waits */
};

struct layers {
    struct pipeline_layers below; /* those that the pipeline uses */
    struct recorder *recorder;
};

/* Starts sampling. Borrows its arguments. */
struct layers *layers_new(sd_event *loop, struct blocking_pool *pool, struct store *store,
                          const struct layers_options *options, GError **error);
void layers_free(struct layers *layers);
DEFINE_SCOPED(layers, layers_free)
