/* A time spec is the argument of --since or --until. It is parsed at once, and converted to Unix
 * time later, when the extent of the data is known. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/filter/calendar-time.h"
#include "common/duration.h"
#include "common/scoped.h"

/* From `since_ns` up to, but not including, `until_ns`. */
struct range {
    int64_t since_ns;
    int64_t until_ns;
};

enum time_spec_kind {
    TIME_SPEC_ABSOLUTE,    /* `value_ns` is Unix time */
    TIME_SPEC_BEFORE_END,  /* `value_ns` before the end of the data */
    TIME_SPEC_AFTER_START, /* `value_ns` after the start of the data */
    TIME_SPEC_CALENDAR,    /* `calendar` lacks its date or its year */
    /* The time of an event that matches `name`. */
    TIME_SPEC_MARK,
    TIME_SPEC_LOAD,
    TIME_SPEC_START,
};

struct time_spec {
    enum time_spec_kind kind;
    int64_t value_ns;
    struct calendar_time calendar;
    char *text;       /* as typed */
    const char *name; /* for an event, the part of `text` after the colon; otherwise NULL */
};

/* `now_ns` decides which day is "today". Fails with ERROR_USAGE. */
struct time_spec *time_spec_parse(const char *text, int64_t now_ns, GError **error);
void time_spec_free(struct time_spec *spec);
DEFINE_SCOPED(time_spec, time_spec_free)

/* Converts a spec that is not an event to Unix time, for data that covers `data`. The result is
 * never negative. Fails with ERROR_USAGE, as calendar_time_resolve() does. */
bool time_spec_resolve(const struct time_spec *spec, struct range data, int64_t *unix_ns,
                       GError **error);

/* True if the time repeats daily or weekly, as "14:03" and "Monday" do. `spec` may be NULL. */
bool time_spec_recurs(const struct time_spec *spec);
