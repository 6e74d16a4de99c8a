/* The flags that one verb takes, and the ways in which people write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct flag {
    GOptionEntry entry;
    const char *heading; /* of its group in --help; NULL for one of the verb's own */
};

/* `flags` is an array of struct flag. Returns NULL if none has this long name. */
const struct flag *flags_find(const GArray *flags, const char *name);

struct command_line {
    char **flags; /* the verb, and then each flag as --NAME or --NAME=VALUE */
    char **arguments;
};

/*
 * Separates flags from arguments, and writes short flags out: `-F99` becomes `--frequency=99`.
 * If `takes_command`, everything from the first argument on is an argument. The words after --help
 * or --help-all are ignored. Fails with ERROR_USAGE, and then suggests what may have been meant.
 */
bool command_line_split(struct command_line *line, const GArray *flags, char **argv,
                        bool takes_command, GError **error);
void command_line_clear(struct command_line *line);

typedef struct command_line CommandLine;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)
