/* What every answer says first: how much it rests on, and what is missing from it. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/stream/batch.h"

struct summary {
    /* Of what the filters let through. */
    uint64_t samples;
    uint64_t incomplete;
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    int64_t stolen_ns; /* by the hypervisor while they ran; no part of cpu_ns */

    /* Left out only because the program had suspended profiling. */
    uint64_t suspended_samples;
    int64_t suspended_ns;
    /* Left out only by --hide, and by --focus. With waiting. */
    uint64_t hidden_samples;
    int64_t hidden_ns;
    uint64_t unfocused_samples;
    int64_t unfocused_ns;
    /* In the range, but left out by another filter. */
    uint64_t unselected_samples;
    /* Samples of the selected processes and threads, whatever the other filters say. */
    uint64_t selected_in_range;
    uint64_t selected_in_profile;

    /* In the range, whoever's they were. `lost` adds up the causes that count samples. */
    uint64_t lost;
    uint64_t losses[LOSS_CAUSE_COUNT];
    int64_t gaps_ns[GAP_CAUSE_COUNT];
    int64_t data_ns; /* the part of the range that is in no gap: what a rate is divided by */
};

/* Whether any of the time that an event is about lies in the range. */
bool event_touches(const struct event *event, struct range range);

/* Adds the losses and gaps among `events` that touch the range, and sets `data_ns`. */
void summary_add_events(struct summary *summary, const GArray *events, struct range range);
