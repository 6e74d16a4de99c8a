/* The loaded BPF programs, and the maps through which the daemon steers them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

/* How often a process is to be sampled. */
struct process_rate {
    uint32_t pid;
    uint32_t frequency_hz; /* 0: at the base rate */
    bool inherited;        /* by the children that it starts from now on */
    bool wall;             /* its waits are wanted too */
    bool wall_inherited;
};

/* The error says why BPF is unusable or unsafe here. */
struct capture_program *capture_program_load(GError **error);
void capture_program_free(struct capture_program *program);
DEFINE_SCOPED(capture_program, capture_program_free)

/* Runs the program on that CPU's clock, writing to its two events. */
bool capture_program_connect(struct capture_program *program, int cpu, int clock_fd, int sample_fd,
                             int sideband_fd, GError **error);

/* Processes without a rate of their own are thinned to `base_hz`, which may be 0. */
void capture_program_set_clock(struct capture_program *program, uint32_t clock_hz,
                               uint32_t base_hz);
/* `rates` lists every process that is known. A newer one keeps what it has inherited, unless no
 * rate is left at all. */
void capture_program_set_rates(struct capture_program *program, const struct process_rate *rates,
                               size_t count);
/* Makes room: the process has ended. */
void capture_program_drop_rate(struct capture_program *program, uint32_t pid);

/* Samples that found their ring full, since the last call. */
uint64_t capture_program_take_lost(struct capture_program *program);

/* After a stop, no sample stands for any of the time that it lasted. */
void capture_program_set_stopped(struct capture_program *program, bool stopped);
