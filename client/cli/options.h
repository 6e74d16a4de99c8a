/* A verb's command line: its own options, and the groups that several verbs share. */
#pragma once

#include "client/analysis/tree.h"
#include "client/filter/filters.h"
#include "common/scoped.h"

enum option_group {
    OPTIONS_SOCKET = 1 << 0,  /* --socket */
    OPTIONS_INPUT = 1 << 1,   /* -i */
    OPTIONS_FILTERS = 1 << 2, /* --since, --pid, … */
    OPTIONS_JSON = 1 << 3,    /* --json */
    OPTIONS_DEPTH = 1 << 4,   /* --depth */
    OPTIONS_MIN = 1 << 5,     /* --min */
    OPTIONS_FILE = 1 << 6,    /* -o, --format */
    OPTIONS_TREE = OPTIONS_DEPTH | OPTIONS_MIN,
    /* What a verb that hands its profile to output_present() takes. */
    OPTIONS_OUTPUT = OPTIONS_FILTERS | OPTIONS_JSON | OPTIONS_TREE | OPTIONS_FILE,
    /* What a verb that reads a file or history, and shows it, takes. */
    OPTIONS_VIEW = OPTIONS_SOCKET | OPTIONS_INPUT | OPTIONS_FILTERS | OPTIONS_JSON,
};

struct usage {
    const char *arguments; /* for --help and errors: "PID"; NULL when it takes none */
    const char *summary;
    const char *examples;        /* lines for the end of --help, or NULL */
    unsigned groups;             /* enum option_group */
    const GOptionEntry *entries; /* its own, or NULL. G_OPTION_ARG_FILENAME takes any bytes. */
    unsigned argument_count;
    /* Options end at the first argument, and any number more may follow: a command to run. */
    bool takes_command;
    bool reads_arguments; /* they are profiles, as after -i */
    bool lists_regions;   /* so --slower-than needs no --region */
};

struct options {
    char **arguments; /* without the verb and "--"; ends in NULL */
    char *socket;     /* from --socket, PROFD_SOCKET or the default: never NULL */
    char *input;
    char *output;
    char *format;
    char *save_view;
    gboolean json;
    gboolean no_source;
    struct filters *filters;
    struct tree_limits limits;
};

/* Fails with ERROR_USAGE. On --help it prints the help and exits. */
struct options *options_parse(const struct usage *usage, int argc, char **argv, GError **error);
void options_free(struct options *options);
DEFINE_SCOPED(options, options_free)

/* The values of --source-path, which may be NULL. Fails with ERROR_USAGE. */
bool options_check_source_folders(char **folders, GError **error);
