/* Times as people type them. A moment is parsed once, and resolved against the data later. */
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
    TIME_SPEC_BEFORE_END,  /* by `value_ns` */
    TIME_SPEC_AFTER_START, /* by `value_ns` */
    TIME_SPEC_CALENDAR,    /* `calendar` lacks its date or its year */
    /* Events, which `name` picks. */
    TIME_SPEC_MARK,
    TIME_SPEC_LOAD,
    TIME_SPEC_START,
};

struct time_spec {
    enum time_spec_kind kind;
    int64_t value_ns;
    struct calendar_time calendar;
    char *text;       /* as typed */
    const char *name; /* the part of `text` after an event's colon; else NULL */
};

/* `now_ns` gives "today" its meaning. Fails with ERROR_USAGE. */
struct time_spec *time_spec_parse(const char *text, int64_t now_ns, GError **error);
void time_spec_free(struct time_spec *spec);
DEFINE_SCOPED(time_spec, time_spec_free)

/* The Unix time, never negative, of a moment that is no event, in data that covers `data`. Fails
 * with ERROR_USAGE, as calendar_time_resolve() does. */
bool time_spec_resolve(const struct time_spec *spec, struct range data, int64_t *unix_ns,
                       GError **error);

/* Whether it comes every day or week, as "14:03" and "Monday" do. `moment` may be NULL. */
bool time_spec_recurs(const struct time_spec *spec);
