/* The figures at the top of every output: how much data the view has, and what is missing. */
#pragma once

#include "client/filter/time-spec.h"
#include "client/model/thinning.h"
#include "client/model/unread-runtimes.h"
#include "common/stream/batch.h"

/* The samples that have a frame in some kind of module. */
struct module_samples {
    uint64_t samples;
    uint64_t dropped;    /* by thinning, which gave their weight to `samples` */
    uint32_t module;     /* dictionary id of the module with the most of them */
    bool reasons_differ; /* another of the modules has a different `unread_reason` */
};

struct summary {
    /* These count the samples that pass every filter. */
    uint64_t samples;
    uint64_t incomplete;
    uint64_t incomplete_dropped; /* as in struct module_samples */
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    int64_t idle_ns;   /* the part of off_cpu_ns in which threads only waited for work */
    int64_t summed_ns; /* the part of off_cpu_ns whose stacks are statistical */
    int64_t stolen_ns; /* taken by the hypervisor; not included in cpu_ns */
    /* with a marker in place of interpreted frames, such as "[python: frames missing]" */
    struct module_samples interpreted_incomplete[LANGUAGE_COUNT];
    /* in a runtime whose interpreted frames the daemon cannot read */
    struct module_samples interpreted_unread[LANGUAGE_COUNT];
    /* in an interpreter that profd does not know, or in unnamed generated code; by runtime id */
    uint64_t unread_runtimes[UNREAD_RUNTIME_COUNT];
    uint64_t unread_runtimes_dropped[UNREAD_RUNTIME_COUNT];

    /* These count samples that are left out only because the program had suspended profiling. */
    uint64_t suspended_samples;
    int64_t suspended_ns;
    int64_t idle_left_out_ns; /* by --no-idle alone */
    /* Samples that pass every other filter, but are dropped by --hide (hidden) or --focus
     * (unfocused). If both options drop a sample, it is unfocused. The times include waiting. */
    uint64_t hidden_samples;
    int64_t hidden_ns;
    uint64_t unfocused_samples;
    int64_t unfocused_ns;
    int64_t skipped_ns; /* the self time that --skip has moved to callers */
    /* Samples in the range that the filters on processes, threads, regions or reasons leave out. */
    uint64_t unselected_samples;
    /* Samples of the selected processes and threads, whatever the other filters say. */
    uint64_t selected_in_range;
    uint64_t selected_in_profile;

    /* Losses and gaps in the range, for all processes. `lost` is the number of lost samples: the
     * sum of `losses` over the causes for which loss_cause_counts_samples() is true. */
    uint64_t lost;
    uint64_t losses[LOSS_CAUSE_COUNT];
    int64_t gaps_ns[GAP_CAUSE_COUNT];
    int64_t data_ns; /* the time in the range outside gaps; rates are divided by it */

    struct thinning thinning;
};

/* Returns the sum over all languages. Its module is that of the language with the most samples. */
struct module_samples summary_all_languages(const struct module_samples *by_language);

/* True if the event's time or span overlaps the range. */
bool event_touches(const struct event *event, struct range range);

/* Adds the losses and gaps in `events` that overlap the range, and sets `data_ns`. */
void summary_add_events(struct summary *summary, const GArray *events, struct range range);
