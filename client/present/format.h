/* Values as short text for people. */
#pragma once

#include <stdint.h>

/* Returned by value, so that printf("%s", format_size(bytes).text) needs no buffer. */
struct short_text {
    char text[96];
};

/* A length of time, to about three figures: "250 µs", "12.5 ms", "3.20 s", "4m 05s", "2d 3h". */
struct short_text format_duration(int64_t duration_ns);
/* Time as the views give it, always in milliseconds: "1,204.5". */
struct short_text format_milliseconds(int64_t duration_ns);
/* "12.5%"; "0.0%" of nothing. A part is never rounded to nothing, or to the whole. */
struct short_text format_percent(int64_t part, int64_t whole);
/* "1.2 MiB" */
struct short_text format_size(uint64_t bytes);
/* "1,204" */
struct short_text format_count(uint64_t count);
/* "1 sample", "1,204 samples" */
struct short_text format_counted(uint64_t count, const char *one, const char *many);
/* Local time, as --since takes it: "2026-03-01 14:03:20". */
struct short_text format_time(int64_t unix_ns);
/* "2026-03-01 14:03:20.250 to 14:03:22.500" */
struct short_text format_range(int64_t since_ns, int64_t until_ns);
