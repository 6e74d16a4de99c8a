#include "common/duration.h"

#include <string.h>

#include "common/clock.h"
#include "common/error.h"

#define NS_PER_DAY (86400 * NS_PER_S)
/* As in systemd, a year is 365.25 days and a month is a twelfth of that. */
#define NS_PER_YEAR (31557600 * NS_PER_S)
#define DURATION_MAX_NS (100 * NS_PER_YEAR)
#define DIGITS "0123456789"

static const struct {
    int64_t ns;
    const char *names[7];
} units[] = {
    {1, {"ns", "nsec", "nanosecond", "nanoseconds"}},
    {NS_PER_US, {"us", "µs", "μs", "usec", "microsecond", "microseconds"}},
    {NS_PER_MS, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
    {NS_PER_S, {"s", "sec", "secs", "second", "seconds"}},
    {60 * NS_PER_S, {"m", "min", "mins", "minute", "minutes"}},
    {3600 * NS_PER_S, {"h", "hr", "hrs", "hour", "hours"}},
    {NS_PER_DAY, {"d", "day", "days"}},
    {7 * NS_PER_DAY, {"w", "wk", "week", "weeks"}},
    {NS_PER_YEAR / 12, {"mo", "month", "months"}},
    {NS_PER_YEAR, {"y", "yr", "year", "years"}},
};

/* Returns 0 if there is no such unit. */
static int64_t find_unit_ns(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        for (const char *const *known = units[i].names; *known; known++)
            if (g_ascii_strcasecmp(name, *known) == 0)
                return units[i].ns;
    return 0;
}

char *duration_plain_text(const char *text)
{
    /* The no-break space, the thin space and the narrow no-break space. */
    static const char *const spaces[] = {"\u00a0", "\u2009", "\u202f"};
    g_autoptr(GString) replaced = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++)
        g_string_replace(replaced, spaces[i], " ", 0);
    g_string_replace(replaced, "\u2212", "-", 0);
    GString *plain = g_string_new(NULL);
    for (const char *at = g_strstrip(replaced->str); *at; at++)
        if (!g_ascii_isspace(*at) || !g_ascii_isspace(at[1]))
            g_string_append_c(plain, g_ascii_isspace(*at) ? ' ' : *at);
    return g_string_free(plain, FALSE);
}

bool duration_has_unit(const char *text)
{
    g_autofree char *plain = duration_plain_text(text);
    return plain[strspn(plain, DIGITS "., ")];
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Rewrites notations such as "1:30:00" and "PT90S" as a series of terms, each a number with a
 * unit. */
static char *spell_as_terms(const char *plain)
{
    static const char *const spellings[][2] = {
        {"^(\\d+):([0-5]\\d):([0-5]\\d([.,]\\d+)?)$", "\\1h\\2m\\3s"},
        /* ISO 8601, in which an M before the T is months. */
        {"^(P[\\d.,Y]*\\d)M", "\\1mo"},
        {"^(P.*T[\\d.,H]*\\d)M", "\\1min"},
        {"^P([\\d.,YMOWD]*)T?(?=\\d|$)", "\\1"},
        {"^an? ", "1 "},
        {"(?<=[a-z])(,? and |, ?)(?=\\d)", " "},
        {"(?<=\\d),(?=\\d)", "."},
    };
    char *text = g_strdup(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(GRegex) regex =
            g_regex_new(spellings[i][0], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
        g_autofree char *before = text;
        text = g_regex_replace(regex, before, -1, 0, spellings[i][1], 0, NULL) ?: g_strdup(before);
    }
    return text;
}

/* Returns a copy of the next `size` bytes, and moves *text past them and past one blank. */
static char *take_run(const char **text, size_t size)
{
    char *run = g_strndup(*text, size);
    *text += size;
    *text += **text == ' ';
    return run;
}

/* Adds one number with its unit to *sum_ns. */
static bool take_term(const char **text, bool is_first, double *sum_ns)
{
    g_autofree char *digits = take_run(text, strspn(*text, DIGITS "."));
    g_autofree char *unit = take_run(text, strcspn(*text, DIGITS ". "));
    int64_t unit_ns = is_first && !*unit && !**text ? NS_PER_S : find_unit_ns(unit);
    char *end;
    *sum_ns += g_ascii_strtod(digits, &end) * (double)unit_ns;
    return unit_ns && *digits && !*end;
}

/* If the text is ambiguous, returns its possible meanings and some advice. Otherwise returns
 * NULL. */
static const char *find_ambiguity(const char *plain)
{
    if (matches("^\\d+:\\d\\d$", plain))
        return "hours and minutes, or minutes and seconds; write it like 1h30m or 1m30s";
    if (matches("^0\\d+$", plain))
        return "a time of day, or seconds; write it with a unit, like 10s";
    if (matches("(^|[^\\d.])[1-9]\\d{0,2},\\d{3}(?!\\d)", plain) && !strchr(plain, ':'))
        return "thousands, or a fraction; write it with a point or without the comma";
    if (!matches("^P", plain) && matches("\\d ?(?-i:M)(?![a-z])", plain))
        return "minutes or months; write min or month";
    return NULL;
}

bool duration_parse(const char *text, int64_t *duration_ns, GError **error)
{
    g_autofree char *plain = duration_plain_text(text);
    const char *ambiguity = find_ambiguity(plain);
    if (ambiguity)
        return error_set(error, ERROR_USAGE, "'%s' could mean %s", text, ambiguity);

    g_autofree char *terms = spell_as_terms(plain);
    const char *rest = terms;
    double sum_ns = 0;
    do {
        if (!take_term(&rest, rest == terms, &sum_ns))
            return error_set(error, ERROR_USAGE,
                             "'%s' is not a duration; write one like 250ms, 10s, 1.5m, 1h30m or 2d",
                             text);
    } while (*rest);
    if (sum_ns > (double)DURATION_MAX_NS)
        return error_set(error, ERROR_USAGE, "'%s' is too long; the limit is 100 years", text);
    *duration_ns = (int64_t)(sum_ns + 0.5); /* NOLINT(bugprone-incorrect-roundings): not negative */
    return true;
}
