#include "daemon/server/descriptor-limit.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/error.h"
#include "common/spawn.h"

/* Each CPU takes descriptors for a clock event and two perf rings. */
#define FDS_PER_CPU 3
#define OWN_FDS 64 /* BPF programs and maps, event loops, workers and history */
/* Clients may take a quarter of these, and profiled files a quarter of the whole limit. */
#define SPARE_MIN 100
#define ADVICE "raise RLIMIT_NOFILE (`ulimit -Hn`, or LimitNOFILE= in its unit)"

static int64_t count_fixed(void)
{
    return SPAWN_RESERVED_DESCRIPTORS + OWN_FDS + FDS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t descriptor_limit_spare(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int64_t)MIN(limit.rlim_cur, INT32_MAX) - count_fixed();
}

bool descriptor_limit_check(GError **error)
{
    return descriptor_limit_spare() >= SPARE_MIN ||
           error_set(error, ERROR_FAILED, "profd needs at least %" PRId64 " descriptors: " ADVICE,
                     SPARE_MIN + count_fixed());
}

bool descriptor_limit_admits(int64_t spare, uint32_t open, bool privileged, GError **error)
{
    return open < spare / (privileged ? 4 : 6) ||
           error_set(
               error, ERROR_FAILED,
               "profd has no descriptors for more than %u connections: try again later, or " ADVICE,
               open);
}
