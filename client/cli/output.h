/* Where the samples of record, attach, dump and export go: the call tree, or a format. */
#pragma once

#include "client/cli/options.h"
#include "client/model/view.h"

#define DEFAULT_PROFILE "profile.profd"

enum output_keeping {
    OUTPUT_ONLY,
    /* The samples exist nowhere else: without -o or --format, also save DEFAULT_PROFILE. */
    OUTPUT_KEEP_PROFILE,
};

/* Call it before gathering samples: it fails on an unknown format or an unwritable file. It borrows
 * `options`, and leaves nothing on the disk. */
struct output *output_new(const struct options *options, enum output_keeping keeping,
                          GError **error);
void output_free(struct output *output);
DEFINE_SCOPED(output, output_free)

/* Whether standard output will carry a format or JSON, which nothing else may be mixed into. */
bool output_owns_stdout(const struct output *output);

/*
 * Applies the filters, then prints or saves. `origin` names the samples in the header: "history",
 * a file, a command line, "nginx (pid 812)". Prints its own warnings and errors, and returns the
 * exit status. Why a profile has not `ended` is for the caller to say.
 */
int output_present(struct output *output, const struct profile *profile, const char *origin);

/* The same, for samples that have been filtered already. It never keeps DEFAULT_PROFILE. */
int output_present_view(struct output *output, const struct view *view, const char *origin);
