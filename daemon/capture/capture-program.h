/* Loads bpf/capture.bpf.c, and controls it through its maps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"
#include "daemon/capture/bpf/jit-records.h"

/* How often a process is to be sampled. */
struct process_rate {
    uint32_t pid;
    uint32_t frequency_hz; /* 0: at the base rate */
    bool inherited;        /* children that it starts from now on get the rate too */
    bool wall;             /* the process's waits are timed too */
    bool wall_inherited;
};

/* On failure, the error says why BPF is unusable or unsafe on this machine. */
struct capture_program *capture_program_load(GError **error);
void capture_program_free(struct capture_program *program);
DEFINE_SCOPED(capture_program, capture_program_free)

/* Attaches the program to the CPU's clock event, and gives the program the CPU's two rings. */
bool capture_program_connect(struct capture_program *program, int cpu, int clock_fd, int sample_fd,
                             int sideband_fd, GError **error);

/* Processes without a rate of their own are downsampled to `base_hz`, which may be 0. */
void capture_program_set_clock(struct capture_program *program, uint32_t clock_hz,
                               uint32_t base_hz);
/* `rates` lists every process that the daemon knows. A newer process keeps the rate that it
 * inherited at its fork. If no listed process has a rate, all inherited rates are removed too. */
void capture_program_set_rates(struct capture_program *program, const struct process_rate *rates,
                               size_t count);
/* Frees the map entry of a process that has ended. */
void capture_program_drop_rate(struct capture_program *program, uint32_t pid);

/* Sets what BPF reads in a process that generates code, or with NULL stops that. */
bool capture_program_set_jit_probe(struct capture_program *program, uint32_t pid,
                                   const struct jit_probe *probe);
/* The map of those probes, which the programs of --wall share. */
int capture_program_jit_probes_fd(const struct capture_program *program);

/* Returns how many samples were lost to a full ring since the last call. */
uint64_t capture_program_take_lost(struct capture_program *program);

/* Tells the program when the clocks stop and restart, so that no sample's weight includes the
 * stopped time. */
void capture_program_set_stopped(struct capture_program *program, bool stopped);
