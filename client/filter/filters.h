/* Which samples the user asked for, as typed: nothing here depends on a profile. */
#pragma once

#include "client/filter/pattern.h"
#include "client/filter/time-spec.h"
#include "common/selection.h"

struct filters {
    struct time_spec *since; /* NULL: from the start */
    struct time_spec *until; /* NULL: to the end */
    struct selection *selection;
    gboolean include_suspended;
    GPtrArray *regions; /* names or globs */
    char *slower_than;  /* as typed, or NULL */
    int64_t slower_than_ns;
    GPtrArray *patterns; /* struct pattern * */
};

struct filters *filters_new(void);
void filters_free(struct filters *filters);
DEFINE_SCOPED(filters, filters_free)

/* Does what the flag "--KEY VALUE" does. Fails with ERROR_USAGE. */
bool filters_set(struct filters *filters, const char *key, const char *value, int64_t now_ns,
                 GError **error);

/* Visits the filters other than times, as filters_set() takes them. A switch has no value. */
typedef void filter_visitor(const char *key, const char *value, void *data);
void filters_each(const struct filters *filters, filter_visitor *visit, void *data);

/* The filters but times and highlights, as flags: "--pid 7 --hide cc*". The caller frees it. */
char *filters_describe(const struct filters *filters);

/* True if the only filters are times, --pid, --process and --unit, none of which needs threads or
 * stacks. */
bool filters_choose_processes_only(const struct filters *filters);

/* Like filters_choose_processes_only(), but also allows the filters that remove no samples. */
bool filters_keep_whole_processes(const struct filters *filters);
