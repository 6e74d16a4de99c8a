/* Handles the result of record, attach, dump and export: prints the call tree, or writes a file. */
#pragma once

#include "client/cli/input-request.h"
#include "client/cli/options.h"
#include "client/model/view.h"

#define DEFAULT_PROFILE "profile.profd"

enum output_keeping {
    OUTPUT_ONLY,
    /* Also save DEFAULT_PROFILE, unless -o or --format is given. `record` and `attach` use this, so
     * that their samples are not lost when they exit. */
    OUTPUT_KEEP_PROFILE,
};

/* Fails on an unknown format or an unwritable file, so call it before collecting samples. It
 * borrows `options`, and creates no file. */
struct output *output_new(const struct options *options, enum output_keeping keeping,
                          GError **error);
void output_free(struct output *output);
DEFINE_SCOPED(output, output_free)

/* Returns what the output needs of history. */
enum input_need output_need(const struct output *output);

/* True if standard output will carry an export format or JSON, so that nothing else may print
 * there. */
bool output_owns_stdout(const struct output *output);

/*
 * Applies the filters, and then prints or saves the result. `origin` names the samples in the
 * header: "history", a file name, a command line, or "nginx (pid 812)". Prints its own warnings and
 * errors, and returns the exit status. If the profile is cut short, the caller must explain why.
 */
int output_present(struct output *output, struct profile *profile, const char *origin);

/* Like output_present(), for samples that are already filtered. It never saves DEFAULT_PROFILE. */
int output_present_view(struct output *output, const struct view *view, const char *origin);
