#include "client/present/format.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"

G_GNUC_PRINTF(1, 2) static struct short_text format_printf(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct short_text three_figures(double value, const char *unit)
{
    return format_printf("%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, unit);
}

struct short_text format_duration(int64_t duration_ns)
{
    double ns = (double)duration_ns;
    if (duration_ns <= 0)
        return format_printf("0 ms");
    if (duration_ns < NS_PER_US)
        return format_printf("%" PRId64 " ns", duration_ns);
    if (ns < 999.5 * NS_PER_US)
        return three_figures(ns / NS_PER_US, "µs");
    if (ns < 999.5 * NS_PER_MS)
        return three_figures(ns / NS_PER_MS, "ms");
    if (ns < 59.95 * NS_PER_S)
        return three_figures(ns / NS_PER_S, "s");

    int64_t seconds = (duration_ns / NS_PER_MS + 500) / 1000;
    if (seconds < 3600)
        return format_printf("%" PRId64 "m %02" PRId64 "s", seconds / 60, seconds % 60);
    if (seconds < 86400)
        return format_printf("%" PRId64 "h %02" PRId64 "m", seconds / 3600, seconds / 60 % 60);
    return format_printf("%" PRId64 "d %" PRId64 "h", seconds / 86400, seconds / 3600 % 24);
}

struct short_text format_period(int64_t period_ns)
{
    const int64_t day_ns = 86400 * NS_PER_S;
    if (period_ns > day_ns && period_ns % day_ns == 0)
        return format_printf("%" PRId64 " days", period_ns / day_ns);
    static const struct {
        int64_t length_ns;
        const char *name;
    } units[] = {{3600 * NS_PER_S, "h"}, {60 * NS_PER_S, "min"}, {NS_PER_S, "s"}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        int64_t count = period_ns / units[i].length_ns;
        if (count && count < 60 && period_ns % units[i].length_ns == 0)
            return format_printf("%" PRId64 " %s", count, units[i].name);
    }
    return format_duration(period_ns);
}

struct short_text format_milliseconds(int64_t duration_ns)
{
    uint64_t size_ns = duration_ns < 0 ? -(uint64_t)duration_ns : (uint64_t)duration_ns;
    uint64_t tenths = (size_ns + NS_PER_MS / 20) / (NS_PER_MS / 10);
    if (duration_ns > 0 && !tenths)
        return format_printf("<0.1");
    return format_printf("%s%s.%u", duration_ns < 0 ? "-" : "", format_count(tenths / 10).text,
                         (unsigned)(tenths % 10));
}

struct short_text format_percent(int64_t part, int64_t whole)
{
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 0.05)
        return format_printf("<0.1%%");
    return format_printf("%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}

struct short_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return format_counted(bytes, "byte", "bytes");
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 1023.95; unit++)
        size /= 1024;
    return format_printf("%.1f %s", size, units[unit]);
}

struct short_text format_count(uint64_t count)
{
    struct short_text digits = format_printf("%" PRIu64, count);
    struct short_text grouped = {0};
    char *next = grouped.text;
    size_t length = strlen(digits.text);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits.text[i];
    }
    return grouped;
}

struct short_text format_counted(uint64_t count, const char *one, const char *many)
{
    return format_printf("%s %s", format_count(count).text, count == 1 ? one : many);
}

struct short_text format_time(int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_S;
    struct tm time;
    struct short_text result;
    localtime_r(&seconds, &time);
    strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", &time);
    return result;
}

struct short_text format_range(int64_t since_ns, int64_t until_ns)
{
    struct short_text since = format_time(since_ns);
    struct short_text until = format_time(until_ns);
    size_t date = strlen("2026-03-01 ");
    size_t shared = strncmp(since.text, until.text, date) == 0 ? date : 0;
    return format_printf("%s.%03d to %s.%03d", since.text, (int)(since_ns / NS_PER_MS % 1000),
                         until.text + shared, (int)(until_ns / NS_PER_MS % 1000));
}
