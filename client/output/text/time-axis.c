#include "client/output/text/time-axis.h"

#include <inttypes.h>
#include <time.h>

#include "common/clock.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

static struct tm local_time(int64_t time_ns)
{
    time_t seconds = time_ns / NS_PER_S;
    struct tm time;
    localtime_r(&seconds, &time);
    return time;
}

static void append_fraction(struct short_text *result, int64_t time_ns, int decimals)
{
    char digits[16];
    g_snprintf(digits, sizeof digits, ".%09" PRId64, time_ns % NS_PER_S);
    digits[decimals ? decimals + 1 : 0] = '\0';
    g_strlcat(result->text, digits, sizeof result->text);
}

static struct short_text format_clock(const char *format, int64_t time_ns, int decimals)
{
    struct short_text result = {0};
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(time_ns / NS_PER_S);
    g_autofree char *text = g_date_time_format(time, format);
    g_strlcpy(result.text, text, sizeof result.text);
    append_fraction(&result, time_ns, decimals);
    return result;
}

static struct short_text format_offset(int64_t offset_ns, int decimals)
{
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%c%" PRId64, offset_ns < 0 ? '-' : '+',
               ABS(offset_ns) / NS_PER_S);
    append_fraction(&result, ABS(offset_ns), decimals);
    g_strlcat(result.text, "s", sizeof result.text);
    return result;
}

static bool is_same_day(int64_t one_ns, int64_t other_ns)
{
    struct tm one = local_time(one_ns);
    struct tm other = local_time(other_ns);
    return one.tm_year == other.tm_year && one.tm_yday == other.tm_yday;
}

static bool has_several_days(const struct time_axis *axis)
{
    return axis->range.until_ns - axis->range.since_ns >= 2 * NS_PER_DAY;
}

struct short_text time_axis_label(const struct time_axis *axis, int64_t time_ns)
{
    if (axis->is_relative && time_ns > axis->zero_ns - NS_PER_MINUTE)
        return format_offset(time_ns - axis->zero_ns, 3);
    if (has_several_days(axis) || !is_same_day(time_ns, axis->range.until_ns))
        return format_clock("%m-%d %H:%M:%S", time_ns, 0);
    return format_clock("%H:%M:%S", time_ns, 3);
}

struct short_text time_axis_dated_label(const struct time_axis *axis, int64_t time_ns,
                                        int64_t known_ns)
{
    if (axis->is_relative || is_same_day(time_ns, known_ns))
        return time_axis_label(axis, time_ns);
    bool is_short = axis->range.until_ns - axis->range.since_ns < NS_PER_HOUR;
    return format_clock("%m-%d %H:%M:%S", time_ns, is_short ? 3 : 0);
}

static struct short_text flag_value(const struct time_axis *axis, int64_t time_ns, int64_t unit_ns,
                                    bool round_up)
{
    int decimals = unit_ns == NS_PER_S ? 0 : 3;
    time_ns -= axis->is_relative ? axis->zero_ns : 0;
    if (round_up && time_ns % unit_ns && time_ns < INT64_MAX - unit_ns)
        time_ns += unit_ns;
    if (axis->is_relative)
        return format_offset(time_ns, decimals);

    struct short_text result = format_clock("%Y-%m-%dT%H:%M:%S", time_ns, decimals);
    /* Near a daylight-saving change, add the UTC offset, because one hour can occur twice. */
    if (local_time(time_ns - NS_PER_HOUR).tm_gmtoff != local_time(time_ns + NS_PER_HOUR).tm_gmtoff)
        g_strlcat(result.text, format_clock("%:z", time_ns, 0).text, sizeof result.text);
    return result;
}

struct short_text time_axis_flags(const struct time_axis *axis, struct range range)
{
    int64_t unit_ns = range.until_ns - range.since_ns >= 10 * NS_PER_S ? NS_PER_S : NS_PER_MS;
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "--since %s --until %s",
               flag_value(axis, range.since_ns, unit_ns, false).text,
               flag_value(axis, range.until_ns, unit_ns, true).text);
    return result;
}

struct short_text time_axis_brief_flags(const struct time_axis *axis, struct range range,
                                        int64_t now_ns)
{
    if (axis->is_relative || range.since_ns < now_ns - 12 * NS_PER_HOUR ||
        range.until_ns + NS_PER_MS > now_ns ||
        local_time(range.since_ns - NS_PER_HOUR).tm_gmtoff !=
            local_time(now_ns + NS_PER_HOUR).tm_gmtoff)
        return time_axis_flags(axis, range);
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "--since %s --until %s",
               format_clock("%H:%M:%S", range.since_ns, 3).text,
               format_clock("%H:%M:%S", range.until_ns + NS_PER_MS - 1, 3).text);
    return result;
}

static int64_t next_step_ns(int64_t step_ns)
{
    static const int64_t seconds[] = {10,   15,   30,   60,    120,   300,   600,  900,
                                      1800, 3600, 7200, 10800, 21600, 43200, 86400};
    for (int64_t power_ns = NS_PER_US; power_ns <= NS_PER_S; power_ns *= 10)
        if (step_ns < 5 * power_ns)
            return step_ns < power_ns       ? power_ns
                   : step_ns < 2 * power_ns ? 2 * power_ns
                                            : 5 * power_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        if (step_ns < seconds[i] * NS_PER_S)
            return seconds[i] * NS_PER_S;
    return 2 * step_ns;
}

static struct short_text tick_label(const struct time_axis *axis, int64_t time_ns, int64_t step_ns)
{
    int decimals = 0;
    for (int64_t unit_ns = NS_PER_S; step_ns < unit_ns; unit_ns /= 10)
        decimals++;
    if (axis->is_relative)
        return format_offset(time_ns - axis->zero_ns, decimals);
    if (step_ns < NS_PER_MINUTE)
        return format_clock("%H:%M:%S", time_ns, decimals);
    struct tm time = local_time(time_ns);
    bool is_a_day = step_ns >= NS_PER_DAY || (!time.tm_hour && !time.tm_min);
    return format_clock(is_a_day ? "%b %d" : "%H:%M", time_ns, 0);
}

void time_axis_draw(const struct time_axis *axis, int64_t cell_ns, bool unicode,
                    struct chart_row *rule, struct chart_row *labels)
{
    struct range range = axis->range;
    int64_t step_ns = NS_PER_US;
    while (step_ns < INT64_MAX / 4 &&
           step_ns / cell_ns < (int64_t)strlen(tick_label(axis, range.until_ns, step_ns).text) + 3)
        step_ns = next_step_ns(step_ns);

    int64_t zero_ns =
        axis->is_relative ? axis->zero_ns : -local_time(range.until_ns).tm_gmtoff * NS_PER_S;
    int64_t offset_ns = (step_ns - (range.since_ns - zero_ns) % step_ns) % step_ns;
    for (int64_t length_ns = range.until_ns - range.since_ns; offset_ns < length_ns;
         offset_ns += MIN(step_ns, length_ns - offset_ns)) {
        int column = (int)(offset_ns / cell_ns);
        if (chart_row_put(labels, column, STYLE_PLAIN,
                          tick_label(axis, range.since_ns + offset_ns, step_ns).text))
            chart_row_put(rule, column, STYLE_FAINT, unicode ? "┬" : "+");
    }
    for (int column = 0; column <= (range.until_ns - range.since_ns - 1) / cell_ns; column++)
        chart_row_put(rule, column, STYLE_FAINT, unicode ? "─" : "-");
}
