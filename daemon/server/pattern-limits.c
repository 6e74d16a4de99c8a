#include "daemon/server/pattern-limits.h"

#include "common/error.h"

/* These limits keep each step of a query short, because one step tries every pattern on every
 * thread of a chunk. */
#define PATTERNS_MAX 256
#define PATTERNS_MAX_BYTES 8192
/* Each process is compared with each of a request's users. */
#define UIDS_MAX 256

static size_t sum_bytes(const ProtobufCBinaryData *patterns, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += patterns[i].len;
    return bytes;
}

bool pattern_limits_check(const Profd__Selection *selection, GError **error)
{
    if (!selection)
        return true;
    if (selection->n_uids > UIDS_MAX)
        return error_set(error, ERROR_FAILED, "give at most %d users with --uid", UIDS_MAX);
    /* profctl adds the empty pattern to those of --container. */
    size_t count = selection->n_processes + selection->n_threads + selection->n_units +
                   MAX(selection->n_containers, 1) - 1 + selection->n_cgroups;
    size_t bytes = sum_bytes(selection->processes, selection->n_processes) +
                   sum_bytes(selection->threads, selection->n_threads) +
                   sum_bytes(selection->units, selection->n_units) +
                   sum_bytes(selection->containers, selection->n_containers) +
                   sum_bytes(selection->cgroups, selection->n_cgroups);
    return (count <= PATTERNS_MAX && bytes <= PATTERNS_MAX_BYTES) ||
           error_set(error, ERROR_FAILED,
                     "give at most %d of --process, --thread, --unit, --container and --cgroup, in "
                     "%d bytes together",
                     PATTERNS_MAX, PATTERNS_MAX_BYTES);
}
