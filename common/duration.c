#include "common/duration.h"

#include <string.h>

#include "common/clock.h"
#include "common/error.h"

#define NS_PER_DAY (86400 * NS_PER_S)
#define DURATION_MAX_NS (36525 * NS_PER_DAY)

static const struct {
    int64_t ns;
    const char *names[6];
} units[] = {
    {1, {"ns", "nsec"}},
    {NS_PER_US, {"us", "µs", "μs", "usec"}},
    {NS_PER_MS, {"ms", "msec", "millisecond", "milliseconds"}},
    {NS_PER_S, {"s", "sec", "secs", "second", "seconds"}},
    {60 * NS_PER_S, {"m", "min", "mins", "minute", "minutes"}},
    {3600 * NS_PER_S, {"h", "hr", "hrs", "hour", "hours"}},
    {NS_PER_DAY, {"d", "day", "days"}},
    {7 * NS_PER_DAY, {"w", "week", "weeks"}},
};

/* 0 when there is no such unit. A lone "M" is none, because journalctl reads it as months. */
static int64_t find_unit_ns(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units) && strcmp(name, "M") != 0; i++)
        for (const char *const *known = units[i].names; *known; known++)
            if (g_ascii_strcasecmp(name, *known) == 0)
                return units[i].ns;
    return 0;
}

/* Takes `size` bytes, and skips the blanks after them. */
static char *take_run(const char **text, size_t size)
{
    char *run = g_strndup(*text, size);
    *text += size;
    *text += strspn(*text, " \t");
    return run;
}

/* Adds one number with its unit to *sum_ns. */
static bool take_term(const char **text, bool is_first, double *sum_ns)
{
    g_autofree char *digits = take_run(text, strspn(*text, "0123456789."));
    g_autofree char *unit = take_run(text, strcspn(*text, "0123456789. \t"));
    int64_t unit_ns = is_first && !*unit && !**text ? NS_PER_S : find_unit_ns(unit);
    char *end;
    *sum_ns += g_ascii_strtod(digits, &end) * (double)unit_ns;
    return unit_ns && *digits && !*end;
}

bool duration_parse(const char *text, int64_t *duration_ns, GError **error)
{
    const char *start = text + strspn(text, " \t");
    const char *rest = start;
    double sum_ns = 0;
    do {
        if (!take_term(&rest, rest == start, &sum_ns))
            return error_set(error, ERROR_USAGE,
                             "'%s' is not a duration; write one like 250ms, 10s, 1.5m, 1h30m or 2d",
                             text);
    } while (*rest);
    if (sum_ns > (double)DURATION_MAX_NS)
        return error_set(error, ERROR_USAGE, "'%s' is too long; the limit is 100 years", text);
    *duration_ns = (int64_t)(sum_ns + 0.5); /* NOLINT(bugprone-incorrect-roundings): not negative */
    return true;
}
