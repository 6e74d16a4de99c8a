/* A recording is a copy of the records that the kernel and the BPF program wrote to the rings. */
#pragma once

#include <glib.h>

#include "daemon/capture/decoder.h"

#define RECORDING_FREQUENCY_HZ 999
/* In a checked-in recording, the path of the program's file. */
#define RECORDED_PATH "/program"

/* A recording is a GPtrArray of these, in time order. */
struct recorded {
    int64_t time_ns;
    uint32_t cpu;
    uint32_t format;                 /* enum ring_format */
    struct perf_event_header record; /* the rest of the record follows */
};

void recording_add(GPtrArray *recording, const struct recorded *prefix,
                   const struct perf_event_header *record);

/* Runs `command` and records it. Needs root, and a PID namespace of the caller's own. With a NULL
 * `environment`, the command inherits the caller's. */
GPtrArray *recording_capture(char **command, char **environment);

void recording_save(const GPtrArray *recording, const char *path);
GPtrArray *recording_load(const char *path);
