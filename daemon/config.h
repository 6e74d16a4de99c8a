/* The daemon's settings: its flags over its configuration file over the defaults. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

struct config {
    char *socket;
    char *state_dir; /* NULL when private */
    uint32_t frequency_hz;
    int64_t retention_ns;
    uint64_t max_bytes; /* 0: the store's default */
    bool no_bpf;
    bool is_private; /* started by `profctl record` with the hidden flag --private: reads no file */
};

/*
 * Answers --help and --version itself, and exits. Fails with ERROR_USAGE for a wrong flag; an error
 * in the file names its line. The default file need not exist.
 */
struct config *config_load(int argc, char **argv, GError **error);
void config_free(struct config *config);
DEFINE_SCOPED(config, config_free)
