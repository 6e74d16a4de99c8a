/* Where a view's samples come from: the file of -i, or else the daemon's history. */
#pragma once

#include "client/cli/options.h"
#include "client/model/view.h"

struct input {
    struct profile *profile;
    struct view *view;  /* of the profile, through the options' filters */
    const char *origin; /* for the header */
    bool is_totals;     /* the profile has history's totals in place of samples */
    GError *damage;     /* why the profile is only a part, or NULL */
};

/* Borrows `options`. Data that is cut short or damaged gives its readable part. */
struct input *input_open(const struct options *options, GError **error);

/* What is asked of history. A file is always read whole. */
enum input_need {
    INPUT_SAMPLES,
    INPUT_ALL_PROCESSES, /* also the lives of processes that are not selected */
    INPUT_OVERVIEW,      /* totals if the range is long, else samples */
    INPUT_TOTALS,
};
struct input *input_open_for(const struct options *options, enum input_need need, GError **error);

/* The same, for a file that is one of the options' arguments. */
struct input *input_open_file(const struct options *options, char *argument, GError **error);
void input_free(struct input *input);
DEFINE_SCOPED(input, input_free)

/* Call it last: it warns of damage, and returns the exit status, given that of what was done. */
int input_finish(const struct input *input, int status);
