/* Loads the samples for a verb: from the file after -i, or else from the daemon's history. */
#pragma once

#include "client/cli/input-request.h"
#include "client/cli/options.h"
#include "client/model/view.h"
#include "common/clock.h"

/* The length of a range of history whose start is not given. */
#define INPUT_LOOK_BACK_NS (60 * NS_PER_S)

struct input {
    struct profile *profile;
    struct view *view;  /* the profile with the options' filters applied */
    const char *origin; /* names the data in the header of the output */
    /* History's totals, if they stand in for the samples of CPU time, or else NULL. With --wall,
     * `profile` has the waits. Without it, the two are the same. */
    struct profile *totals;
    GError *damage; /* why the profile is incomplete, or NULL */
};

/* Borrows `options`. If the data is truncated or damaged, returns the readable part, with `damage`
 * set. */
struct input *input_open(const struct options *options, GError **error);

/* Like input_open(), for a verb that needs more than INPUT_STACKS. */
struct input *input_open_for(const struct options *options, enum input_need need, GError **error);

/* Like input_open(), but reads the file `argument` instead of the file after -i. */
struct input *input_open_file(const struct options *options, char *argument, GError **error);

/* Reads ranges of history that end by `now_ns`, all at once, whatever --since and --until say. It
 * fills `inputs` even after a failure, which input_view_range() reports. */
void input_fetch_ranges(const struct options *options, const struct range *ranges, size_t count,
                        int64_t now_ns, struct input **inputs);
/* Gives such an input its view. Borrows `origin`. */
bool input_view_range(struct input *input, const struct options *options, const char *origin,
                      struct range range, GError **error);

void input_free(struct input *input);
DEFINE_SCOPED(input, input_free)

/* Call this last. It warns if the input was damaged, and returns the exit status: `status`, or
 * EXIT_FAILURE if `status` is 0 and the input was damaged. */
int input_finish(const struct input *input, int status);
