/* The filters that the user gave, in parsed form. Nothing here depends on a profile. */
#pragma once

#include "client/filter/grouping.h"
#include "client/filter/pattern.h"
#include "client/filter/time-spec.h"
#include "common/selection.h"

/* What a row of `profctl functions` is. */
enum function_rows {
    ROWS_OF_FUNCTIONS,
    ROWS_OF_MODULES,
    ROWS_OF_FILES,
};

struct filters {
    struct time_spec *since; /* NULL: from the start */
    struct time_spec *until; /* NULL: to the end */
    struct selection *selection;
    enum grouping by;
    /* For each grouping, the name of the only group to show, or NULL. `top` sets these, because a
     * flag cannot name every group exactly. */
    char *only_groups[GROUPING_COUNT];
    enum function_rows rows; /* also from --by */
    bool sorts_by_total;
    gboolean wall;    /* waits count too; the next two imply it */
    gboolean no_idle; /* leaves out the threads' waits for work */
    unsigned reasons; /* a bit for each enum wait_reason; if any is set, only those waits count */
    gboolean exact;   /* full detail, or an error */
    gboolean include_suspended;
    gboolean show_runtime;
    gboolean no_inline;
    GPtrArray *regions; /* names or globs */
    char *slower_than;  /* as typed, or NULL */
    int64_t slower_than_ns;
    GPtrArray *patterns;   /* struct pattern * */
    GPtrArray *debug_dirs; /* absolute paths; not a filter, but a view file keeps them */
};

struct filters *filters_new(void);
void filters_free(struct filters *filters);
DEFINE_SCOPED(filters, filters_free)

/* Applies the flag "--KEY VALUE". Fails with ERROR_USAGE. */
bool filters_set(struct filters *filters, const char *key, const char *value, int64_t now_ns,
                 GError **error);

/* Calls `visit` for each filter except --since, --until and --debug-dir, with a key and value that
 * filters_set() accepts. The value is NULL for an on/off flag. */
typedef void filter_visitor(const char *key, const char *value, void *data);
void filters_each(const struct filters *filters, filter_visitor *visit, void *data);

/* Formats the filters as flags, such as "--pid 7 --hide cc*", leaving out times and highlights. The
 * caller frees the result. */
char *filters_describe(const struct filters *filters);

/* True if no filter needs threads or stacks: they choose times or whole processes, or shape what is
 * shown. */
bool filters_choose_processes_only(const struct filters *filters);

/* Like filters_choose_processes_only(), but also allows the filters that remove no samples. */
bool filters_keep_whole_processes(const struct filters *filters);
