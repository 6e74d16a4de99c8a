#include "client/filter/time-spec.h"

#include <stdlib.h>
#include <string.h>

#include "client/filter/calendar-text.h"
#include "common/clock.h"
#include "common/error.h"

#define DIGITS "0123456789"
#define UNIX_SECONDS_DIGITS 10

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Unix time in seconds has ten digits from 2001 to 2286, so the number of digits shows whether the
 * unit is seconds, milliseconds, microseconds or nanoseconds. After an "@", a shorter number is
 * also seconds. */
static bool parse_unix_time(const char *text, int64_t *unix_ns)
{
    if (!matches("^(@\\d{1,10}|@?[1-9]\\d{9}(\\d{3}){0,3})([.,]\\d+)?$", text))
        return false;
    text += *text == '@';
    g_autofree char *seconds = g_strndup(text, MIN(strspn(text, DIGITS), UNIX_SECONDS_DIGITS));
    g_autoptr(GString) fraction = g_string_new(text + strlen(seconds));
    g_string_replace(fraction, ".", "", 1);
    g_string_replace(fraction, ",", "", 1);
    *unix_ns = MIN(g_ascii_strtoll(seconds, NULL, 10), UNIX_MAX_S) * NS_PER_S +
               calendar_text_fraction_ns(fraction->str);
    return true;
}

/* A bare number means seconds ago. Fails if the number could also be a time of day or a mistyped
 * Unix time. */
static bool check_bare_number(const char *text, GError **error)
{
    if (matches("^([01]\\d|2[0-3])([0-5]\\d){1,2}$", text))
        return error_set(error, ERROR_USAGE,
                         "write %.2s:%.2s%s%s for the time of day, or %ss for "
                         "that long ago",
                         text, text + 2, text[4] ? ":" : "", text + 4,
                         text + MIN(strspn(text, "0"), strlen(text) - 1));
    if (matches("^(0?[1-9]|00|1\\d|2[0-3])\\.[0-5]\\d$", text))
        return error_set(error, ERROR_USAGE,
                         "write %.*s:%s for the time of day, or %ss for that long ago",
                         (int)strcspn(text, "."), text, strchr(text, '.') + 1, text);
    if (matches("^\\d{8,}([.,]\\d+)?$", text))
        return error_set(
            error, ERROR_USAGE,
            "it is not a date, and Unix time has 10, 13, 16 or 19 digits; for that many "
            "seconds ago, add an s");
    return true;
}

static bool parse_event(struct time_spec *spec)
{
    static const char *const prefixes[] = {"mark:", "load:", "start:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(spec->text, prefixes[i]) || !spec->text[strlen(prefixes[i])])
            continue;
        spec->kind = TIME_SPEC_MARK + i;
        spec->name = spec->text + strlen(prefixes[i]);
        return true;
    }
    return false;
}

/* Parses "10s", "-10s", "10s ago", "now-10s", "now" and "+10s". */
static bool parse_relative(const char *text, struct time_spec *spec, GError **error)
{
    spec->kind = text[0] == '+' ? TIME_SPEC_AFTER_START : TIME_SPEC_BEFORE_END;
    if (g_ascii_strcasecmp(text, "now") == 0)
        return true;
    if (matches("^(\\+|(now ?)?-)", text))
        return duration_parse(strpbrk(text, "+-") + 1, &spec->value_ns, error);
    if (matches(" ago$", text)) {
        g_autofree char *length = g_strndup(text, strlen(text) - strlen(" ago"));
        return duration_parse(length, &spec->value_ns, error);
    }
    bool is_like_a_duration = matches("^[\\d.,]+ ?[a-z]+$", text);
    return check_bare_number(text, error) &&
           duration_parse(text, &spec->value_ns, is_like_a_duration ? error : NULL);
}

/* Returns false without an error if the text resembles no known form of time. */
static bool parse_time(const char *text, int64_t now_ns, struct time_spec *spec, GError **error)
{
    spec->kind = TIME_SPEC_ABSOLUTE;
    if (parse_unix_time(text, &spec->value_ns))
        return true;
    if (matches("^\\d\\d?:\\d\\d(-| - )\\d\\d?:\\d\\d$", text))
        return error_set(error, ERROR_USAGE,
                         "for a range, give --since and --until; for a zone, put UTC before the -");
    bool is_relative = matches("^[+-]|^now|^[^;]* ago$", text) ||
                       (matches("^[^:]*[a-z]$", text) && duration_parse(text, &(int64_t){0}, NULL));
    if (is_relative || !calendar_text_parse(text, now_ns, &spec->calendar, error))
        return !*error && parse_relative(text, spec, error);
    if (spec->calendar.year)
        return calendar_time_resolve(&spec->calendar, now_ns, &spec->value_ns, error);
    spec->kind = TIME_SPEC_CALENDAR;
    return true;
}

static void *explain(const struct time_spec *spec, const GError *cause, GError **error)
{
    return error_set(error, ERROR_USAGE, "cannot read the time '%s': %s", spec->text,
                     cause ? cause->message
                           : "write it as 10s, +2s, 14:03:20, '2026-03-01 14:03', 'yesterday "
                             "14:00', mark:NAME, load:LIBRARY or start:PROCESS");
}

struct time_spec *time_spec_parse(const char *text, int64_t now_ns, GError **error)
{
    scoped(time_spec) spec = g_new0(struct time_spec, 1);
    spec->text = g_strdup(text);
    g_autofree char *plain = duration_plain_text(text);
    g_autoptr(GError) cause = NULL;
    if (!parse_event(spec) && !parse_time(plain, now_ns, spec, &cause))
        return explain(spec, cause, error);
    return g_steal_pointer(&spec);
}

void time_spec_free(struct time_spec *spec)
{
    if (!spec)
        return;
    calendar_time_clear(&spec->calendar);
    g_free(spec->text);
    g_free(spec);
}

bool time_spec_resolve(const struct time_spec *spec, struct range data, int64_t *unix_ns,
                       GError **error)
{
    g_autoptr(GError) cause = NULL;
    switch (spec->kind) {
    case TIME_SPEC_BEFORE_END:
        *unix_ns = MAX(data.until_ns - spec->value_ns, 0);
        return true;
    case TIME_SPEC_AFTER_START:
        *unix_ns = data.since_ns + MIN(spec->value_ns, INT64_MAX - data.since_ns);
        return true;
    case TIME_SPEC_CALENDAR:
        return calendar_time_resolve(&spec->calendar, data.until_ns, unix_ns, &cause) ||
               explain(spec, cause, error);
    default:
        *unix_ns = spec->value_ns;
        return true;
    }
}

bool time_spec_recurs(const struct time_spec *spec)
{
    return spec && spec->kind == TIME_SPEC_CALENDAR && !spec->calendar.month;
}
