/* Formats durations, sizes, counts and times for people to read. */
#pragma once

#include <stdint.h>

/* The functions below return this struct by value, so that the caller needs no buffer, as in
 * printf("%s", format_size(bytes).text). */
struct short_text {
    char text[96];
};

/* Gives about three significant figures: "250 µs", "12.5 ms", "3.20 s", "4m 05s", "2d 3h". */
struct short_text format_duration(int64_t duration_ns);
/* Like format_duration(), but gives round lengths as "10 s", "2 min", "24 h" or "30 days". */
struct short_text format_period(int64_t period_ns);
/* Gives milliseconds with one decimal and no unit, as the views' columns show them: "1,204.5". */
struct short_text format_milliseconds(int64_t duration_ns);
/* Gives "12.5%", or "0.0%" if `whole` is 0. It never rounds up to 100%, or down to 0%. */
struct short_text format_percent(int64_t part, int64_t whole);
/* "1.2 MiB" */
struct short_text format_size(uint64_t bytes);
/* "1,204" */
struct short_text format_count(uint64_t count);
/* "1 sample", "1,204 samples" */
struct short_text format_counted(uint64_t count, const char *one, const char *many);
/* Gives local time, in a form that --since accepts: "2026-03-01 14:03:20". */
struct short_text format_time(int64_t unix_ns);
/* "2026-03-01 14:03:20.250 to 14:03:22.500" */
struct short_text format_range(int64_t since_ns, int64_t until_ns);
