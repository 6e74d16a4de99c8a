#include "client/analysis/moment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/error.h"

#define NS_PER_DAY (86400 * NS_PER_S)
/* Nanoseconds since 1970 run out in 2262. */
#define UNIX_MAX_S INT64_C(9000000000)

#define CLOCK_PATTERN "(?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d)([.,](?<part>\\d+))?)?"
#define DATE_PATTERN "(?<year>\\d{4})-(?<month>\\d\\d?)-(?<day>\\d\\d?)"
#define ZONE_PATTERN " ?(?<zone>Z|UTC|(?<sign>[+-])(?<east>[01]\\d)(:?(?<east_minute>[0-5]\\d))?)"
#define COMPACT_PATTERN                                                                         \
    "(?<year>\\d{4})(?<month>\\d\\d)(?<day>\\d\\d)T(?<hour>\\d\\d)(?<minute>\\d\\d)((?<second>" \
    "\\d\\d)([.,](?<part>\\d+))?)?"

static GMatchInfo *match_whole(const char *pattern, const char *text)
{
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

/* The first character of a group; 0 when it took no part in the match. */
static char group_initial(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? text[0] : '\0';
}

static int64_t group_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static int64_t fraction_ns(const GMatchInfo *match)
{
    g_autofree char *digits = g_match_info_fetch_named(match, "part");
    int64_t ns = 0;
    int64_t place_ns = NS_PER_S;
    for (const char *digit = digits; digit && *digit; digit++) {
        place_ns /= 10;
        ns += (*digit - '0') * place_ns;
    }
    return ns;
}

static bool read_clock(const GMatchInfo *match, struct tm *time)
{
    time->tm_hour = (int)group_number(match, "hour");
    time->tm_min = (int)group_number(match, "minute");
    time->tm_sec = (int)group_number(match, "second");
    return time->tm_hour < 24 && time->tm_min < 60 && time->tm_sec < 60;
}

static bool parse_time_of_day(const char *text, int64_t *value_ns)
{
    g_autoptr(GMatchInfo) match = match_whole(CLOCK_PATTERN, text);
    struct tm time;
    if (!match || !read_clock(match, &time))
        return false;
    *value_ns =
        ((time.tm_hour * 60 + time.tm_min) * 60 + time.tm_sec) * NS_PER_S + fraction_ns(match);
    return true;
}

static bool parse_date(const char *text, int64_t *unix_ns)
{
    g_autoptr(GMatchInfo) match =
        match_whole(DATE_PATTERN "([T ]" CLOCK_PATTERN ")?(" ZONE_PATTERN ")?", text);
    if (!match)
        match = match_whole(COMPACT_PATTERN "(" ZONE_PATTERN ")?", text);
    struct tm time = {.tm_isdst = -1};
    if (!match || !read_clock(match, &time))
        return false;
    time.tm_year = (int)group_number(match, "year") - 1900;
    time.tm_mon = (int)group_number(match, "month") - 1;
    time.tm_mday = (int)group_number(match, "day");
    if (!g_date_valid_dmy(time.tm_mday, time.tm_mon + 1, time.tm_year + 1900))
        return false;

    int64_t east_s = (group_number(match, "east") * 60 + group_number(match, "east_minute")) * 60;
    if (group_initial(match, "sign") == '-')
        east_s = -east_s;
    int64_t seconds = group_initial(match, "zone") ? timegm(&time) - east_s : mktime(&time);
    *unix_ns = CLAMP(seconds, 0, UNIX_MAX_S) * NS_PER_S + fraction_ns(match);
    return true;
}

static bool parse_unix_time(const char *text, int64_t *unix_ns)
{
    g_autoptr(GMatchInfo) match = match_whole("@(?<second>\\d{1,10})(\\.(?<part>\\d+))?", text);
    if (!match)
        return false;
    *unix_ns = MIN(group_number(match, "second"), UNIX_MAX_S) * NS_PER_S + fraction_ns(match);
    return true;
}

static struct tm local_time(int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_S;
    struct tm time;
    tzset();
    localtime_r(&seconds, &time);
    return time;
}

static bool parse_day_name(const char *text, int64_t now_ns, int64_t *unix_ns)
{
    static const char *const names[] = {"yesterday", "today", "tomorrow"};
    for (int i = 0; i < (int)G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(text, names[i]) != 0)
            continue;
        struct tm now = local_time(now_ns);
        struct tm midnight = {
            .tm_year = now.tm_year,
            .tm_mon = now.tm_mon,
            .tm_mday = now.tm_mday + i - 1,
            .tm_isdst = -1,
        };
        *unix_ns = mktime(&midnight) * NS_PER_S;
        return true;
    }
    return false;
}

static bool parse_event(struct moment *moment)
{
    static const char *const prefixes[] = {"mark:", "load:", "start:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(moment->text, prefixes[i]) || !moment->text[strlen(prefixes[i])])
            continue;
        moment->kind = MOMENT_MARK + i;
        moment->name = moment->text + strlen(prefixes[i]);
        return true;
    }
    return false;
}

static bool parse_relative(const char *text, struct moment *moment)
{
    moment->kind = text[0] == '+' ? MOMENT_AFTER_START : MOMENT_BEFORE_END;
    if (g_ascii_strcasecmp(text, "now") == 0)
        return true;
    if (text[0] == '+' || text[0] == '-')
        return duration_parse(text + 1, &moment->value_ns, NULL);
    size_t suffix = g_str_has_suffix(text, " ago") ? strlen(" ago") : 0;
    g_autofree char *length = g_strndup(text, strlen(text) - suffix);
    return duration_parse(length, &moment->value_ns, NULL);
}

struct moment *moment_parse(const char *text, int64_t now_ns, GError **error)
{
    scoped(moment) moment = g_new0(struct moment, 1);
    moment->text = g_strdup(text);
    g_autofree char *trimmed = g_strstrip(g_strdup(text));

    if (parse_date(trimmed, &moment->value_ns) || parse_unix_time(trimmed, &moment->value_ns) ||
        parse_day_name(trimmed, now_ns, &moment->value_ns))
        moment->kind = MOMENT_ABSOLUTE;
    else if (parse_time_of_day(trimmed, &moment->value_ns))
        moment->kind = MOMENT_TIME_OF_DAY;
    else if (!parse_event(moment) && !parse_relative(trimmed, moment))
        return error_set(error, ERROR_USAGE,
                         "cannot read the time '%s': write it as 10s, +2s, 14:03:20, "
                         "'2026-03-01 14:03', yesterday, mark:NAME, load:LIBRARY or start:PROCESS",
                         text);
    return g_steal_pointer(&moment);
}

void moment_free(struct moment *moment)
{
    if (!moment)
        return;
    g_free(moment->text);
    g_free(moment);
}

/* When daylight saving changes, a day has some times twice or not at all: try each reading, and
 * keep those that the clock really showed. */
static int64_t latest_time_of_day(int64_t value_ns, int64_t end_ns)
{
    end_ns = MIN(end_ns, UNIX_MAX_S * NS_PER_S);
    struct tm end = local_time(end_ns);
    int seconds = (int)(value_ns / NS_PER_S);
    int64_t latest_ns = 0;
    for (int days_back = 0; days_back <= 2; days_back++) {
        for (int daylight = 0; daylight <= 1; daylight++) {
            struct tm time = {
                .tm_year = end.tm_year,
                .tm_mon = end.tm_mon,
                .tm_mday = end.tm_mday - days_back,
                .tm_hour = seconds / 3600,
                .tm_min = seconds / 60 % 60,
                .tm_sec = seconds % 60,
                .tm_isdst = daylight,
            };
            int64_t unix_ns = mktime(&time) * NS_PER_S + value_ns % NS_PER_S;
            if (time.tm_hour * 60 + time.tm_min == seconds / 60 && unix_ns <= end_ns)
                latest_ns = MAX(latest_ns, unix_ns);
        }
    }
    return latest_ns;
}

int64_t moment_resolve(const struct moment *moment, struct range data)
{
    switch (moment->kind) {
    case MOMENT_BEFORE_END:
        return MAX(data.until_ns - moment->value_ns, 0);
    case MOMENT_AFTER_START:
        return data.since_ns + MIN(moment->value_ns, INT64_MAX - data.since_ns);
    case MOMENT_TIME_OF_DAY:
        return latest_time_of_day(moment->value_ns, data.until_ns);
    default:
        return moment->value_ns;
    }
}
