/* In this file, days are counted from 1970-01-01, and "wall" seconds are a zone's local time
 * converted as if it were UTC. */
#include "client/filter/calendar-time.h"

#include <time.h>

#include "common/clock.h"
#include "common/error.h"

#define DAY_S INT64_C(86400)
/* How many days to search for a time such as "Sunday 02:30". If a daylight saving change skips that
 * time once, its occurrences are two weeks apart. */
#define SEARCH_DAYS 15
/* How many years to search for a date that has no year. Leap days may be eight years apart. */
#define SEARCH_YEARS 8
/* Dates in logs are in the past, so a date without a year is taken to lie at most this many days
 * after the end of the data. */
#define AHEAD_MAX_DAYS 31

/* The instants at which a zone's clock shows a given time on a given day. There is usually one. At
 * a daylight saving change there may be two, or none. */
struct instants {
    int count;
    int64_t unix_ns[2]; /* ascending */
};

void calendar_time_clear(struct calendar_time *time)
{
    g_clear_pointer(&time->zone, g_time_zone_unref);
}

static int64_t offset_at(GTimeZone *zone, int64_t unix_s)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_s));
}

static int64_t day_at(GTimeZone *zone, int64_t unix_ns)
{
    int64_t unix_s = CLAMP(unix_ns / NS_PER_S, 0, UNIX_MAX_S);
    return (unix_s + offset_at(zone, unix_s) + DAY_S) / DAY_S - 1;
}

static int64_t day_of_date(int year, int month, int day)
{
    return timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}) /
           DAY_S;
}

static struct tm date_of_day(int64_t day)
{
    struct tm date;
    gmtime_r(&(time_t){day * DAY_S}, &date);
    return date;
}

static int weekday_of(int64_t day)
{
    return date_of_day(day).tm_wday ?: 7;
}

void calendar_time_set_day(struct calendar_time *time, int64_t now_ns, int days)
{
    struct tm date = date_of_day(day_at(time->zone, now_ns) + days);
    time->year = date.tm_year + 1900;
    time->month = date.tm_mon + 1;
    time->day = date.tm_mday;
}

bool calendar_time_is_same_day(const struct calendar_time *time, int64_t one_ns, int64_t other_ns)
{
    return day_at(time->zone, one_ns) == day_at(time->zone, other_ns);
}

static struct instants find_instants(const struct calendar_time *time, int64_t day)
{
    int64_t wall_s = day * DAY_S + time->clock_ns / NS_PER_S;
    int64_t offsets_s[] = {offset_at(time->zone, wall_s - DAY_S),
                           offset_at(time->zone, wall_s + DAY_S)};
    struct instants instants = {0};
    for (int i = 0; i < (offsets_s[0] == offsets_s[1] ? 1 : 2); i++) {
        int64_t unix_s = wall_s - offsets_s[i];
        /* A date without a time of day means the start of the day. Every day has exactly one start,
         * even where the clocks change at midnight. */
        bool starts_day = !time->has_clock && i == 1 && !instants.count;
        if (starts_day && offset_at(time->zone, unix_s) != offsets_s[i])
            unix_s = wall_s - offsets_s[0];
        else if (offset_at(time->zone, unix_s) != offsets_s[i] ||
                 (!time->has_clock && instants.count))
            continue;
        instants.unix_ns[instants.count++] =
            CLAMP(unix_s, 0, UNIX_MAX_S) * NS_PER_S + time->clock_ns % NS_PER_S;
    }
    return instants;
}

/* With a `direction` of -1, returns the latest occurrence at or before `limit_ns`. With a
 * `direction` of 1, returns the first occurrence after `limit_ns`. */
static int64_t search_days(const struct calendar_time *time, int64_t limit_ns, int direction)
{
    int64_t day = day_at(time->zone, limit_ns) - direction;
    for (int i = 0; i <= SEARCH_DAYS; i++, day += direction) {
        if (time->weekday && time->weekday != weekday_of(day))
            continue;
        struct instants instants = find_instants(time, day);
        for (int j = 0; j < instants.count; j++) {
            int64_t unix_ns = instants.unix_ns[direction > 0 ? j : instants.count - 1 - j];
            if ((unix_ns > limit_ns) == (direction > 0))
                return unix_ns;
        }
    }
    return direction > 0 ? INT64_MAX : 0;
}

int64_t calendar_time_next(const struct calendar_time *time, int64_t after_ns)
{
    return search_days(time, after_ns, 1);
}

static int64_t find_latest_day(const struct calendar_time *time, int64_t end_ns)
{
    int64_t last_day = day_at(time->zone, end_ns) + AHEAD_MAX_DAYS;
    int last_year = date_of_day(last_day).tm_year + 1900;
    int year = last_year;
    while (year > last_year - SEARCH_YEARS &&
           (!g_date_valid_dmy(time->day, time->month, year) ||
            day_of_date(year, time->month, time->day) > last_day))
        year--;
    return day_of_date(year, time->month, time->day);
}

static char *format_day(int64_t day, const char *format)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(day * DAY_S);
    return g_date_time_format(date, format);
}

static char *format_offset(GTimeZone *zone, int64_t unix_ns)
{
    int minutes = (int)(offset_at(zone, unix_ns / NS_PER_S) / 60);
    return g_strdup_printf("%c%02d:%02d", minutes < 0 ? '-' : '+', ABS(minutes) / 60,
                           ABS(minutes) % 60);
}

bool calendar_time_resolve(const struct calendar_time *time, int64_t end_ns, int64_t *unix_ns,
                           GError **error)
{
    if (!time->month) {
        *unix_ns = search_days(time, end_ns, -1);
        return true;
    }
    int64_t day = time->year ? day_of_date(time->year, time->month, time->day)
                             : find_latest_day(time, end_ns);
    if (time->weekday && time->weekday != weekday_of(day)) {
        g_autofree char *truth = format_day(day, "%F is a %A");
        return error_set(error, ERROR_USAGE, "%s, so correct the weekday or the date", truth);
    }
    struct instants instants = find_instants(time, day);
    g_autofree char *date = format_day(day, "%F");
    if (!instants.count)
        return error_set(error, ERROR_USAGE,
                         "the clocks skipped that time on %s; give another, or add a zone", date);
    if (instants.count == 2 && instants.unix_ns[0] < instants.unix_ns[1] &&
        instants.unix_ns[1] <= end_ns) {
        g_autofree char *first = format_offset(time->zone, instants.unix_ns[0]);
        g_autofree char *second = format_offset(time->zone, instants.unix_ns[1]);
        return error_set(error, ERROR_USAGE,
                         "the clocks showed that time twice on %s; add %s for the first, or %s "
                         "for the second",
                         date, first, second);
    }
    *unix_ns = instants.unix_ns[0];
    return true;
}
