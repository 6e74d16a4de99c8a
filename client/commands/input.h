/* Where a view's samples come from: the file of -i, or else the daemon's history. */
#pragma once

#include "client/analysis/view.h"
#include "client/commands/options.h"

struct input {
    struct profile *profile;
    struct view *view;  /* of the profile, through the options' filters */
    const char *origin; /* for the header */
    GError *damage;     /* why the profile is only a part, or NULL */
};

/* Borrows `options`. Data that is cut short or damaged gives its readable part. */
struct input *input_open(const struct options *options, GError **error);
void input_free(struct input *input);
DEFINE_SCOPED(input, input_free)

/* Call it last: it warns of damage, and returns the exit status, given that of what was done. */
int input_finish(const struct input *input, int status);
