/* Parses the command line of `profctl push`. profd-push parses it again with the same code. */
#pragma once

#include "client/cli/options.h"
#include "client/push/settings.h"

struct push_options {
    struct push_settings settings; /* borrows its strings from the fields below */

    /* private */
    struct options *shared;
    char *api;
    char *tenant;
    char *auth_user;
    char *token_file;
    char *ca_file;
    char *debuginfod_urls;
    struct namer *namer;
    char *cursor_file;
    char *interval;
    char *timeout;
    char **labels;
    gboolean once;
};

/* Fails and handles --help as options_parse() does. */
struct push_options *push_options_parse(int argc, char **argv, GError **error);
void push_options_free(struct push_options *options);
DEFINE_SCOPED(push_options, push_options_free)
