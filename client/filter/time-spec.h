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

enum moment_kind {
    MOMENT_ABSOLUTE,    /* `value_ns` is Unix time */
    MOMENT_BEFORE_END,  /* by `value_ns` */
    MOMENT_AFTER_START, /* by `value_ns` */
    MOMENT_CALENDAR,    /* `calendar` lacks its date or its year */
    /* Events, which `name` picks. */
    MOMENT_MARK,
    MOMENT_LOAD,
    MOMENT_START,
};

struct moment {
    enum moment_kind kind;
    int64_t value_ns;
    struct calendar_time calendar;
    char *text;       /* as typed */
    const char *name; /* the part of `text` after an event's colon; else NULL */
};

/* `now_ns` gives "today" its meaning. Fails with ERROR_USAGE. */
struct moment *moment_parse(const char *text, int64_t now_ns, GError **error);
void moment_free(struct moment *moment);
DEFINE_SCOPED(moment, moment_free)

/* The Unix time, never negative, of a moment that is no event, in data that covers `data`. Fails
 * with ERROR_USAGE, as calendar_time_resolve() does. */
bool moment_resolve(const struct moment *moment, struct range data, int64_t *unix_ns,
                    GError **error);

/* Whether it comes every day or week, as "14:03" and "Monday" do. `moment` may be NULL. */
bool moment_recurs(const struct moment *moment);
