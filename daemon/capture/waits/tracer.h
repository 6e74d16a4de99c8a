/* Times every wait of chosen processes, for `attach --wall` and `record --wall`. It hooks the
 * scheduler, so it exists only while a client asks for that. */
#pragma once

#include "daemon/capture/waits/trace-program.h"
#include "daemon/capture/waits/wait-sink.h"

/* Borrows its arguments. The error is worded for the user. */
struct tracer *tracer_new(struct blocking_pool *pool, int jit_probes_fd, struct wait_sink *sink,
                          GError **error);
/* Forgets the waits that have not ended, so call tracer_cut() first. */
void tracer_free(struct tracer *tracer);

struct trace_program *tracer_program(const struct tracer *tracer);

/* Takes in the records that have been written so far, and reports the losses. */
void tracer_refresh(struct tracer *tracer);
/* Reports what those records say, up to `until_ns`. */
void tracer_read(struct tracer *tracer, int64_t until_ns);
/* Reports the part up to `until_ns` of each wait that has not ended. */
void tracer_cut(struct tracer *tracer, int64_t until_ns);
