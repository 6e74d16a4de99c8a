#include "daemon/rights.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/error.h"
#include "daemon/os/log.h"

#define GRANT "grant it to this service or container"

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Returns a missing capability that workers need, or NULL. Workers switch to another user only if
 * profd runs as root. */
static const char *find_missing_for_workers(void)
{
    if (geteuid() != 0)
        return NULL;
    if (!has_capability(CAP_SETUID))
        return "CAP_SETUID";
    if (!has_capability(CAP_SETGID))
        return "CAP_SETGID";
    return has_capability(CAP_KILL) ? NULL : "CAP_KILL";
}

bool rights_check(GError **error)
{
    if (!has_capability(CAP_SYS_ADMIN))
        return error_set(error, ERROR_FAILED, "sampling needs CAP_SYS_ADMIN: %s",
                         geteuid() ? "run it with sudo" : GRANT);
    const char *missing = find_missing_for_workers();
    if (missing)
        return error_set(error, ERROR_FAILED, "running workers without privilege needs %s: " GRANT,
                         missing);

    if (!has_capability(CAP_SYS_PTRACE))
        log_line(LOG_WARNING, "without CAP_SYS_PTRACE, other users' programs that are already "
                              "running or in containers may have no stacks: " GRANT);
    if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
        log_line(LOG_WARNING, "without CAP_DAC_READ_SEARCH, other users' private programs have no "
                              "stacks: " GRANT);
    return true;
}
