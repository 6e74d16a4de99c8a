/* Parses a verb's command line: the verb's own options, and the groups that verbs share. */
#pragma once

#include "client/analysis/tree.h"
#include "client/filter/filters.h"
#include "client/names/namer.h"

enum option_group {
    OPTIONS_SOCKET = 1 << 0,  /* --socket, --help */
    OPTIONS_INPUT = 1 << 1,   /* -i */
    OPTIONS_FILTERS = 1 << 2, /* --since, --pid, … */
    OPTIONS_JSON = 1 << 3,    /* --json */
    OPTIONS_DEPTH = 1 << 4,   /* --depth */
    OPTIONS_MIN = 1 << 5,     /* --min */
    OPTIONS_FILE = 1 << 6,    /* -o, --format */
    OPTIONS_TREE = OPTIONS_DEPTH | OPTIONS_MIN,
    /* The options of a verb that passes its profile to output_present(). */
    OPTIONS_OUTPUT = OPTIONS_FILTERS | OPTIONS_JSON | OPTIONS_TREE | OPTIONS_FILE,
    /* The options of a verb that shows a view of a file or of history. */
    OPTIONS_VIEW = OPTIONS_SOCKET | OPTIONS_INPUT | OPTIONS_FILTERS | OPTIONS_JSON,
};

struct usage {
    const char *arguments; /* for --help and errors, such as "PID"; NULL if there are none */
    const char *summary;
    const char *examples; /* lines for the end of --help, or NULL */
    unsigned groups;      /* enum option_group */
    /* The verb's own options, or NULL. G_OPTION_ARG_FILENAME accepts any bytes. */
    const GOptionEntry *entries;
    /* The shared options that --help explains, with spaces between their names. NULL gives those
     * that suit a view. */
    const char *common_flags;
    unsigned argument_count;
    bool takes_more; /* `argument_count` is only the least number */
    /* True if the arguments are a command to run. Any number of them is then allowed, and option
     * parsing stops at the first argument. */
    bool takes_command;
    bool takes_input;     /* one argument is allowed, and means the same as -i */
    bool records;         /* it takes new samples, and reads no history */
    bool compares;        /* the arguments name two profiles, which must not be overwritten */
    bool ranks_functions; /* --sort, --by module and --by file apply */
    bool implies_wall;
    bool lists_regions;      /* --slower-than is allowed without --region */
    bool lists_no_functions; /* only its patterns need names */
};

struct options {
    char **arguments; /* without the verb and "--"; ends in NULL */
    char *socket;     /* from --socket, PROFD_SOCKET or the default: never NULL */
    char *input;
    char *output;
    char *format;
    char *save_view;
    gboolean help;
    gboolean help_all;
    gboolean json;
    gboolean no_source;
    struct filters *filters;
    struct tree_limits limits;
    struct namer *namer; /* with --debug-dir and DEBUGINFOD_URLS */
    bool needs_names;
    bool warns_of_names; /* show_warnings() says how to get missing names */
    bool records;
    struct progress *progress; /* the namer's */
};

/* Fails with ERROR_USAGE. On --help it prints the help and exits. */
struct options *options_parse(const struct usage *usage, int argc, char **argv, GError **error);
void options_free(struct options *options);
DEFINE_SCOPED(options, options_free)

/* Checks that each value of --source-path is a folder. `folders` may be NULL. Fails with
 * ERROR_USAGE. */
bool options_check_source_folders(char **folders, GError **error);

/* Returns the flags with which another command reads the same data, or NULL if it needs none. */
char *options_source_flags(const struct options *options);
