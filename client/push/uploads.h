/* Splits a range of history into labelled pprof profiles that fit the stores' default limits. */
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
 * Returns one struct upload * for each unit and process name, or several consecutive ones if that
 * series is large. The same history always gives the same list. It rewrites the profile's samples,
 * so do not use the profile afterwards.
 */
GPtrArray *uploads_new(struct profile *profile, struct range range,
                       const struct push_settings *settings, GError **error);
