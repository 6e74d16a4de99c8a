/* Parses dates and times of day as people, journalctl, systemctl, date and logs write them. */
#pragma once

#include "client/filter/calendar-time.h"

/* `now_ns` decides which day is "today". Returns false without an error if the text is not a date
 * or time at all. If the text is ambiguous or impossible, fails with ERROR_USAGE and says why. */
bool calendar_text_parse(const char *text, int64_t now_ns, struct calendar_time *time,
                         GError **error);

/* Converts the digits after a decimal point to nanoseconds. */
int64_t calendar_text_fraction_ns(const char *digits);
