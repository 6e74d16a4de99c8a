/* Turns the records of one perf ring into kernel events. It makes no system calls, so it can also
 * read a recording. */
#pragma once

#include <linux/perf_event.h>

#include "common/scoped.h"
#include "daemon/capture/kernel-event.h"

/* Each value is the `sample_type` that the ring's perf event must be opened with. */
enum ring_format {
    RING_SIDEBAND = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
    RING_BPF_SAMPLES = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
    RING_PERF_SAMPLES = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
};

struct decoder *decoder_new(enum ring_format format);
void decoder_free(struct decoder *decoder);
DEFINE_SCOPED(decoder, decoder_free)

/* Without BPF the decoder computes each sample's weight, for which it needs the clock's period. */
void decoder_set_period(struct decoder *decoder, int64_t period_ns);
/* Without BPF: reports `steal_ns` of steal time on the CPU during the last `span_ns`. Call it
 * before decoding the samples of that span. */
void decoder_add_steal(struct decoder *decoder, int64_t steal_ns, int64_t span_ns);

/* A record has `record->size` bytes and is aligned to 8 bytes. Returns 0 for a record that is too
 * short. */
int64_t decoder_time(const struct decoder *decoder, const struct perf_event_header *record);

/* Calls `handler` at most once. Returns false if the record is a CAPTURE_PART, which holds stack
 * bytes of a sample still to come. The decoder then points into the record, which must stay valid
 * until a later call returns true. */
bool decoder_read(struct decoder *decoder, const struct perf_event_header *record,
                  kernel_event_handler *handler, void *context);

/* Forgets the CAPTURE_PART records whose sample is long overdue. Returns true if there were any,
 * and the caller may then release them. */
bool decoder_abandon_parts(struct decoder *decoder, int64_t now_ns);
