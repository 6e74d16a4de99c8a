/* A date and time of day as typed, which may lack the year or the whole date, and its conversion to
 * Unix time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Unix time in nanoseconds overflows 64 bits in 2262. */
#define UNIX_MAX_S INT64_C(9000000000)

struct calendar_time {
    int year;    /* year, month, day and weekday are 0 if not given */
    int month;   /* from 1 */
    int day;     /* given together with the month */
    int weekday; /* 1 is Monday */
    bool has_clock;
    int64_t clock_ns; /* the time of day, up to 24:00 */
    GTimeZone *zone;  /* owned */
};

void calendar_time_clear(struct calendar_time *time);

/* Sets the date to `days` days after `now_ns`, in the time's zone. */
void calendar_time_set_day(struct calendar_time *time, int64_t now_ns, int days);

/*
 * Converts `time` to Unix time, for data that ends at `end_ns`. If the year is missing, the result
 * is the latest match up to a month after `end_ns`. If the date is missing, the result is the
 * latest match up to `end_ns`.
 *
 * Fails with ERROR_USAGE if the weekday contradicts the date, or if a daylight saving change
 * skipped the time on that date, or had repeated it by `end_ns`.
 */
bool calendar_time_resolve(const struct calendar_time *time, int64_t end_ns, int64_t *unix_ns,
                           GError **error);

/* Returns the first occurrence after `after_ns` of a time that has no date. */
int64_t calendar_time_next(const struct calendar_time *time, int64_t after_ns);

/* True if both instants have the same date in the zone of `time`. */
bool calendar_time_is_same_day(const struct calendar_time *time, int64_t one_ns, int64_t other_ns);
