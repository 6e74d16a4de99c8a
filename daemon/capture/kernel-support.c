#include "daemon/capture/kernel-support.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define RELEASE(major, minor, patch) ((uint64_t)(major) << 32 | (minor) << 16 | (patch))

static uint64_t parse_release(const char *text)
{
    char *end = NULL;
    uint64_t major = g_ascii_strtoull(text, &end, 10);
    uint64_t minor = *end == '.' ? g_ascii_strtoull(end + 1, &end, 10) : 0;
    uint64_t patch = *end == '.' ? g_ascii_strtoull(end + 1, &end, 10) : 0;
    return RELEASE(major, minor, patch);
}

bool kernel_can_freeze(const char *release, const char *version)
{
    /* On Debian, `release` is always x.y.0, and the true release number is in `version`. */
    const char *debian = strstr(version, "Debian ");
    uint64_t running = debian ? parse_release(debian + strlen("Debian ")) : 0;
    if (running >> 16 != parse_release(release) >> 16)
        running = parse_release(release);
    return (running >= RELEASE(5, 19, 0) && running < RELEASE(6, 1, 36)) ||
           (running >= RELEASE(6, 2, 0) && running < RELEASE(6, 3, 10));
}
