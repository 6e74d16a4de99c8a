/* The settings of one run of profd-push. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "client/filter/filters.h"

/* All pointers are borrowed. A string that the user did not give is NULL. */
struct push_settings {
    const char *url;
    const char *api;
    const char *tenant;
    const char *auth_user;
    const char *token_file;
    const char *ca_file;
    int64_t timeout_ns;

    const char *socket;
    const struct filters *filters; /* its times are resolved into since_ns and until_ns */
    char *const *labels;           /* "NAME=VALUE"; ends in NULL */
    struct namer *namer;
    const char *cursor_file;
    int64_t interval_ns;
    int64_t since_ns; /* where to start when there is no cursor file */
    int64_t until_ns; /* where to stop; INT64_MAX for never */

    /* Each of these escapes and logs one line. */
    void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
    void (*note)(const char *format, ...) G_GNUC_PRINTF(1, 2);
};
