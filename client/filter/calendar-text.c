/* The text is a sequence of parts in any order: a date, a year, a weekday, a time of day and a
 * zone. Each kind of part may appear once. */
#include "client/filter/calendar-text.h"

#include <stdlib.h>
#include <string.h>

#include "client/filter/time-zone.h"
#include "common/clock.h"
#include "common/error.h"

#define TEXT_MAX_BYTES 200

#define YEAR "(?<year>[1-9]\\d{3})"
#define MONTH_NAME                                                                            \
    "(?<month_name>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|" \
    "tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])\\.?"
#define DAY "(?<day>\\d\\d?)(st|nd|rd|th)?"
#define FRACTION "([.,](?<part>\\d+))?"
#define HALF_OF_DAY " ?(?<half>[ap])\\.?m\\b\\.?"
#define BEFORE_CLOCK "(?= \\d\\d:)"
/* Matches the end of a date: a separator before a time of day, or anything but a digit. */
#define DATE_END "([T_:-](?=\\d\\d?:)|(?!\\d))"

struct scan {
    struct calendar_time *time;
    int64_t now_ns;
    bool is_day_named;
    int days_ahead;
    bool is_zone_an_offset;
};

/* Returns the text of the capture group `name`, or "" if it did not take part in the match. */
static char *group_text(const GMatchInfo *match, const char *name)
{
    return g_match_info_fetch_named(match, name) ?: g_strdup("");
}

static bool has_group(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = group_text(match, name);
    return *text;
}

static int group_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = group_text(match, name);
    return (int)strtol(text, NULL, 10);
}

/* `names` is a list of three-letter words with no separators. Returns the position, from 1, of the
 * word that the capture group `name` starts with, or 0 if there is none. */
static int group_choice(const GMatchInfo *match, const char *name, const char *names)
{
    g_autofree char *text = group_text(match, name);
    for (size_t i = 0; names[3 * i]; i++)
        if (g_ascii_strncasecmp(text, names + 3 * i, 3) == 0)
            return (int)i + 1;
    return 0;
}

int64_t calendar_text_fraction_ns(const char *digits)
{
    int64_t ns = 0;
    for (int64_t place_ns = NS_PER_S / 10; *digits; digits++, place_ns /= 10)
        ns += (*digits - '0') * place_ns;
    return ns;
}

static bool take_year(struct scan *scan, const GMatchInfo *match, GError **)
{
    if (!has_group(match, "year"))
        return true;
    bool is_first = !scan->time->year;
    scan->time->year = group_number(match, "year");
    return is_first;
}

static bool set_date(struct scan *scan, int month, int day, GError **error)
{
    if (scan->time->month)
        return false;
    scan->time->month = month;
    scan->time->day = day;
    return (month >= 1 && month <= 12 && day >= 1) ||
           error_set(error, ERROR_USAGE, "there is no such date");
}

static bool take_date(struct scan *scan, const GMatchInfo *match, GError **error)
{
    int month = group_choice(match, "month_name", "janfebmaraprmayjunjulaugsepoctnovdec")
                    ?: group_number(match, "month");
    return take_year(scan, match, error) &&
           set_date(scan, month, group_number(match, "day"), error);
}

/* 03/01/2026 can be in March or in January, depending on the writer's country. */
static bool take_date_in_either_order(struct scan *scan, const GMatchInfo *match, GError **error)
{
    int first = group_number(match, "first");
    int second = group_number(match, "second");
    int year = group_number(match, "year");
    if (first != second && MIN(first, second) >= 1 && MAX(first, second) <= 12)
        return error_set(error, ERROR_USAGE,
                         "the day and the month could be either way round; write %d-%02d-%02d or "
                         "%d-%02d-%02d",
                         year, first, second, year, second, first);
    return take_year(scan, match, error) &&
           set_date(scan, MIN(first, second), MAX(first, second), error);
}

static bool refuse_short_year(struct scan *, const GMatchInfo *, GError **error)
{
    return error_set(error, ERROR_USAGE,
                     "the day, month and year could be in any order; write it as 2026-03-01");
}

static bool take_weekday(struct scan *scan, const GMatchInfo *match, GError **)
{
    bool is_first = !scan->time->weekday;
    scan->time->weekday = group_choice(match, "name", "montuewedthufrisatsun");
    return is_first;
}

static bool take_day_name(struct scan *scan, const GMatchInfo *match, GError **)
{
    bool is_first = !scan->is_day_named;
    scan->is_day_named = true;
    scan->days_ahead = group_choice(match, "name", "yestodtom") - 2;
    return is_first;
}

static bool take_clock(struct scan *scan, const GMatchInfo *match, GError **error)
{
    if (scan->time->has_clock)
        return false;
    int hour = has_group(match, "noon") ? 12 : group_number(match, "hour");
    int minute = group_number(match, "minute");
    int second = group_number(match, "second");
    g_autofree char *half = group_text(match, "half");
    g_autofree char *part = group_text(match, "part");
    bool is_afternoon = g_ascii_tolower(*half) == 'p';
    bool contradicts_half = *half && (is_afternoon ? hour == 0 : hour > 12);
    if (*half && hour <= 12)
        hour = hour % 12 + (is_afternoon ? 12 : 0);
    scan->time->has_clock = true;
    scan->time->clock_ns =
        ((hour * 60 + minute) * 60 + second) * NS_PER_S + calendar_text_fraction_ns(part);
    /* A leap second is written as second 60. */
    return (!contradicts_half && minute < 60 && second <= (minute == 59 ? 60 : 59) &&
            scan->time->clock_ns <= 86400 * NS_PER_S) ||
           error_set(error, ERROR_USAGE, "there is no such time of day");
}

static bool take_date_and_clock(struct scan *scan, const GMatchInfo *match, GError **error)
{
    return take_date(scan, match, error) && take_clock(scan, match, error);
}

static bool take_offset(struct scan *scan, const GMatchInfo *match, GError **error)
{
    int hours = group_number(match, "hours");
    if (scan->time->zone || !(scan->time->has_clock || scan->time->month))
        return false;
    if (hours > 14)
        return error_set(error, ERROR_USAGE, "no zone is %d hours from UTC", hours);
    int east_s = (hours * 60 + group_number(match, "minutes")) * 60;
    scan->time->zone = g_time_zone_new_offset(has_group(match, "west") ? -east_s : east_s);
    scan->is_zone_an_offset = true;
    return true;
}

static bool take_zone_name(struct scan *scan, const GMatchInfo *match, GError **error)
{
    /* Go prints both an offset and a name, as in "+0100 CET". */
    if (scan->time->zone)
        return scan->is_zone_an_offset;
    g_autofree char *name = group_text(match, "name");
    scan->time->zone = time_zone_find(name, scan->now_ns, scan->time->has_clock ? error : NULL);
    return scan->time->zone != NULL;
}

/* The first pattern that matches wins. */
static const struct {
    const char *pattern;
    /* NULL for a part to ignore */
    bool (*take)(struct scan *scan, const GMatchInfo *match, GError **error);
} parts[] = {
    {"[ ,[\\]\"]+|(at|on)\\b", NULL},
    /* systemctl, Go and JavaScript append these to a time. */
    {"; [\\w. ]+ (ago|left)$|m=[+-][\\d.]+$|\\([a-z ]+\\)$", NULL},
    {YEAR "[-/.](?<month>\\d\\d?)[-/.](?<day>\\d\\d?)" DATE_END, take_date},
    {YEAR "[-/]" MONTH_NAME "[-/]" DAY DATE_END, take_date},
    {YEAR "(?<month>\\d\\d)(?<day>\\d\\d)[T_-]?(?<hour>\\d\\d)(?<minute>\\d\\d)((?<second>"
          "\\d\\d)" FRACTION ")?(?!\\d)",
     take_date_and_clock},
    {YEAR "(?<month>\\d\\d)(?<day>\\d\\d)" DATE_END, take_date},
    {"(?<day>\\d\\d?)\\.(?<month>\\d\\d?)\\." YEAR DATE_END, take_date},
    {"(?<first>\\d\\d?)[-/](?<second>\\d\\d?)[-/]" YEAR DATE_END, take_date_in_either_order},
    {"\\d\\d?([-/.])\\d\\d?\\1\\d\\d(?!\\d)", refuse_short_year},
    {"\\d\\d?[-/]" MONTH_NAME "[-/]\\d\\d(?!\\d)", refuse_short_year},
    {DAY "\\.?[-/ ]?" MONTH_NAME "([-/]" YEAR DATE_END ")?", take_date},
    {MONTH_NAME " *" DAY "(?![\\d:])", take_date},
    /* profctl and logcat print a date as "03-01", and glog as "I0301". */
    {"(?<month>\\d\\d)-(?<day>\\d\\d)" BEFORE_CLOCK, take_date},
    {"[IWEF]?(?<month>[01]\\d)(?<day>[0-3]\\d)" BEFORE_CLOCK "(?<!19\\d\\d)", take_date},
    {"(?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d)" FRACTION ")?(?!\\d)(" HALF_OF_DAY ")?",
     take_clock},
    {"(?<hour>\\d\\d?)(\\.(?<minute>\\d\\d))?" HALF_OF_DAY "|(?<noon>noon)\\b|midnight\\b",
     take_clock},
    {YEAR "(?!\\d)", take_year},
    {"(?<name>(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?)\\b\\.?", take_weekday},
    {"(?<name>yesterday|today|tomorrow)\\b", take_day_name},
    {"(UTC|GMT)(\\+|(?<west>-))(?<hours>\\d\\d?)(:?(?<minutes>[0-5]\\d))?(?![\\d:])", take_offset},
    {"(\\+|(?<west>-))(?<hours>\\d\\d)(:?(?<minutes>[0-5]\\d))?(?![\\d:])", take_offset},
    {"(?<name>[a-z]+(/[a-z][\\w+-]*)*)", take_zone_name},
};

static bool take_part(struct scan *scan, const char **text, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(GRegex) regex = g_regex_new(
            parts[i].pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        int end;
        if (!g_regex_match(regex, *text, 0, &match) ||
            !g_match_info_fetch_pos(match, 0, NULL, &end))
            continue;
        *text += end;
        return !parts[i].take || parts[i].take(scan, match, error);
    }
    return false;
}

static bool take_parts(struct scan *scan, const char *text, GError **error)
{
    struct calendar_time *time = scan->time;
    while (*text)
        if (!take_part(scan, &text, error))
            return false;
    if (scan->is_day_named ? time->month || time->year : time->year && !time->month)
        return false;
    time->zone = time->zone ?: g_time_zone_new_local();
    if (scan->is_day_named)
        calendar_time_set_day(time, scan->now_ns, scan->days_ahead);
    /* Without a year, February 29 is valid. 2000 was a leap year. */
    if (time->month && !g_date_valid_dmy(time->day, time->month, time->year ?: 2000))
        return error_set(error, ERROR_USAGE, "there is no such date");
    return time->month || time->weekday || time->has_clock;
}

bool calendar_text_parse(const char *text, int64_t now_ns, struct calendar_time *time,
                         GError **error)
{
    *time = (struct calendar_time){0};
    struct scan scan = {.time = time, .now_ns = now_ns};
    if (strlen(text) <= TEXT_MAX_BYTES && take_parts(&scan, text, error))
        return true;
    calendar_time_clear(time);
    return false;
}
