/* Prints a verb's --help and --help-all. The shells' completions read the lines of --help-all. */
#pragma once

#include "client/cli/flags.h"
#include "client/cli/options.h"

/* Explains the verb's own flags and the common ones. It lists the others by group, and explains
 * them only if `explains_all`. */
void help_print(const struct usage *usage, const GArray *flags, bool explains_all);
