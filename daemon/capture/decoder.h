/* Turns the records of one ring into kernel events. Pure: it also reads rings that were saved. */
#pragma once

#include <linux/perf_event.h>

#include "common/scoped.h"
#include "daemon/capture/kernel-event.h"

/* Each names the fields that such a ring's event must be opened with. */
enum ring_format {
    RING_SIDEBAND = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
    RING_BPF_SAMPLES = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
    RING_PERF_SAMPLES = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
};

struct decoder *decoder_new(enum ring_format format);
void decoder_free(struct decoder *decoder);
DEFINE_SCOPED(decoder, decoder_free)

/* Without BPF the decoder weighs samples, for which it needs the clock's period. */
void decoder_set_period(struct decoder *decoder, int64_t period_ns);
/* It also needs the CPU's steal: this much in the last `span_ns`, whose samples are yet to come. */
void decoder_add_steal(struct decoder *decoder, int64_t steal_ns, int64_t span_ns);

/* A record is `record->size` bytes, aligned to 8. The time of one that is too short is 0. */
int64_t decoder_time(const struct decoder *decoder, const struct perf_event_header *record);

/* Calls `handler` at most once. Returns false for part of a sample, which must stay where it is
 * until a later call has returned true. */
bool decoder_read(struct decoder *decoder, const struct perf_event_header *record,
                  kernel_event_handler *handler, void *context);

/* Forgets parts whose sample is long overdue. True if there were any: they may now be released. */
bool decoder_abandon_parts(struct decoder *decoder, int64_t now_ns);
