/* Cuts a stretch of history into labelled pprof profiles that the stores' default limits admit. */
#pragma once

#include "client/model/profile.h"
#include "client/push/settings.h"

struct upload {
    GTree *labels;
    GBytes *pprof;
    struct range range;
    uint64_t samples;
};

/*
 * One struct upload * for each unit and process name, or several in a row for one that is large.
 * The same history gives the same list. It uses up the profile's samples.
 */
GPtrArray *uploads_new(struct profile *profile, struct range range,
                       const struct push_settings *settings, GError **error);
