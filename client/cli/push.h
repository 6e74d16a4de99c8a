/* The command line of `profctl push`, which profd-push reads too. */
#pragma once

#include "client/cli/options.h"
#include "client/push/settings.h"

struct push_options {
    struct push_settings settings; /* borrows from the rest */

    /* private */
    struct options *shared;
    char *api;
    char *tenant;
    char *auth_user;
    char *token_file;
    char *ca_file;
    char *cursor_file;
    char *interval;
    char *timeout;
    char **labels;
    gboolean once;
};

/* As options_parse(). */
struct push_options *push_options_parse(int argc, char **argv, GError **error);
void push_options_free(struct push_options *options);
DEFINE_SCOPED(push_options, push_options_free)
