/* Reads dates and times of day as people, journalctl, systemctl, date and logs write them. */
#pragma once

#include "client/filter/calendar-time.h"

/* `now_ns` gives "today" its meaning. False with no error: the text is no date or time at all.
 * Otherwise it fails with ERROR_USAGE, and says what is ambiguous or wrong. */
bool calendar_text_parse(const char *text, int64_t now_ns, struct calendar_time *time,
                         GError **error);

/* The part of a second that the digits after a decimal point give. */
int64_t calendar_text_fraction_ns(const char *digits);
