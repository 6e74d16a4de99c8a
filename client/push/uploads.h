/* Splits a range of history into labelled pprof profiles that fit the stores' default limits. */
#pragma once

#include "client/model/profile.h"
#include "client/push/settings.h"

struct upload {
    GTree *labels;
    GBytes *pprof;
    struct range range;
    uint64_t samples;
    size_t plain_bytes; /* of `pprof`, uncompressed */
};

/*
 * Returns an array of pointers to struct upload. Each series gets one upload or, if that would be
 * too large, several for consecutive times. The same history always gives the same list. It
 * rewrites the profile's samples, so do not use the profile afterwards.
 */
GPtrArray *uploads_new(struct profile *profile, struct range range,
                       const struct push_settings *settings, GError **error);
