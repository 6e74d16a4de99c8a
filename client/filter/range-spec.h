/* A range spec is a range of history as `diff` takes it: two time specs with ".." between them. */
#pragma once

#include "client/filter/time-spec.h"

struct range_spec {
    struct time_spec *since; /* NULL if that end is empty */
    struct time_spec *until;
};

#define RANGE_SPEC_MAX_BYTES 1024

/* A mark's name may hold ".." too, so the text is split at the first ".." that has a time, or
 * nothing, on each side. Fails with ERROR_USAGE. */
struct range_spec *range_spec_parse(const char *text, int64_t now_ns, GError **error);
void range_spec_free(struct range_spec *spec);
DEFINE_SCOPED(range_spec, range_spec_free)
