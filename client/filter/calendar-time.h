/* A time by the calendar and the clock, which may leave out its date or its year, and the moments
 * that it can mean. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Nanoseconds since 1970 run out in 2262. */
#define UNIX_MAX_S INT64_C(9000000000)

struct calendar_time {
    int year;    /* 0 when it is left out, as are the next three */
    int month;   /* from 1 */
    int day;     /* given together with the month */
    int weekday; /* 1 is Monday */
    bool has_clock;
    int64_t clock_ns; /* what the clock reads, up to 24:00 */
    GTimeZone *zone;  /* owned */
};

void calendar_time_clear(struct calendar_time *time);

/* Sets its date to that of `days` after `now_ns`, in its zone. */
void calendar_time_set_day(struct calendar_time *time, int64_t now_ns, int days);

/*
 * The Unix time that it means in data that ends at `end_ns`. Without a year it is the latest up to
 * a month after the end; without a date it is the latest up to the end.
 *
 * Fails with ERROR_USAGE when the weekday contradicts the date, or the clocks skipped or repeated
 * that time on that date.
 */
bool calendar_time_resolve(const struct calendar_time *time, int64_t end_ns, int64_t *unix_ns,
                           GError **error);

/* For one without a date: the first time after `after_ns` that it comes. */
int64_t calendar_time_next(const struct calendar_time *time, int64_t after_ns);

/* Whether two moments have one date in its zone. */
bool calendar_time_is_same_day(const struct calendar_time *time, int64_t one_ns, int64_t other_ns);
