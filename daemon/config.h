/* The daemon's settings. Flags override the configuration file, which overrides the defaults. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

struct config {
    char *socket;
    char *state_dir; /* NULL for a private daemon */
    uint32_t frequency_hz;
    int64_t retention_ns;
    int64_t detail_retention_ns; /* at most `retention_ns` */
    uint64_t max_bytes;          /* 0 means the store's default */
    bool stalls;
    bool no_bpf;
    bool is_private; /* started by `profctl record` with --private; reads no file */
};

/*
 * Handles --help and --version by printing and exiting. Fails with ERROR_USAGE for a wrong flag. An
 * error in the configuration file names its line. The default file need not exist.
 */
struct config *config_load(int argc, char **argv, GError **error);
void config_free(struct config *config);
DEFINE_SCOPED(config, config_free)
