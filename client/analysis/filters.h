/* Which samples the user asked for, as typed: nothing here depends on a profile. */
#pragma once

#include "client/analysis/moment.h"
#include "common/selection.h"

struct filters {
    struct moment *since; /* NULL: from the start */
    struct moment *until; /* NULL: to the end */
    struct selection *selection;
    gboolean include_suspended;
};

struct filters *filters_new(void);
void filters_free(struct filters *filters);
DEFINE_SCOPED(filters, filters_free)

/* The filters other than times, as flags: "--pid 7 --process cc*". The caller frees it. */
char *filters_describe(const struct filters *filters);
