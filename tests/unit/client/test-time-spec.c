/* Tests every accepted way to type a time, and the errors for the others. */
#include "client/model/time-range.h"
#include "common/error.h"
#include "tests/unit/client/profile-fixture.h"

#define HOUR_MS INT64_C(3600000)

static int64_t resolve(const char *text, struct range data)
{
    g_autoptr(GError) error = NULL;
    scoped(time_spec) spec = time_spec_parse(text, data.until_ns, &error);
    g_assert_no_error(error);
    int64_t unix_ns;
    g_assert_true(time_spec_resolve(spec, data, &unix_ns, NULL));
    return unix_ns;
}

/* Resolves the flags against history that ends at `now`. The result, "SINCE..UNTIL" in UTC or an
 * error message, must match the glob `expected`. */
static void assert_at(const char *now, const char *since, const char *until, const char *expected)
{
    struct range range = {0, resolve(now, (struct range){0})};
    scoped(filters) filters = filters_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) result = g_string_new(NULL);
    if (filters_set(filters, "since", since, range.until_ns, &error) &&
        filters_set(filters, "until", until ?: "now", range.until_ns, &error) &&
        time_range_resolve(filters, range, NULL, &range, &error)) {
        for (int i = 0; i < (until ? 2 : 1); i++) {
            g_autoptr(GDateTime) time =
                g_date_time_new_from_unix_utc((i ? range.until_ns : range.since_ns) / NS_PER_S);
            g_autofree char *text = g_date_time_format(time, i ? "..%F %R" : "%F %R");
            g_string_append(result, text);
        }
    } else {
        g_assert_error(error, PROFD_ERROR, ERROR_USAGE);
        g_string_append(result, error->message);
    }
    if (!g_pattern_match_simple(expected, result->str))
        g_test_fail_printf("%s gave '%s', not '%s'", since, result->str, expected);
}

static void test_forms(void)
{
    /* The data covers 15:00:00 to 15:00:10, local time. */
    static const struct {
        const char *text;
        int64_t after_start_ms;
    } cases[] = {
        {"3s", 7000},
        {" 3 ", 7000},
        {"-3s", 7000},
        {"3 seconds ago", 7000},
        {"1.5m", -80000},
        {"1h30m", 10000 - 3 * HOUR_MS / 2},
        {"1d", 10000 - 24 * HOUR_MS},
        {"now", 10000},
        {"+250ms", 250},
        {"15:00:02.250", 2250},
        {"3:10", -12 * HOUR_MS + 600000},
        {"15:01", -24 * HOUR_MS + 60000},
        {"today", -15 * HOUR_MS},
        {"yesterday", -39 * HOUR_MS},
        {"2026-03-01", -15 * HOUR_MS},
        {"2026-03-01 15:01", 60000},
        {"2026-03-01T14:00:01.5Z", 1500},
        {"2026-03-01 14:00:01 UTC", 1000},
        {"2026-03-01T08:30:00-05:30", 0},
        {"20260301T140002Z", 2000},
        {"@1772373601", 1000},
        {"1772373601.25", 1250},
        {"1772373601250", 1250},
        {"@1772373601250000", 1250},
        {"1772373601250000000", 1250},
        {"300", -290000},
        {"20000000us", -10000},
        {"3600", 10000 - HOUR_MS},
        {"now-3s", 7000},
        {"1h 5min AGO", 10000 - HOUR_MS - 300000},
        {"0:00:03 ago", 7000},
        {"2026-03-01 15:00:01,250", 1250},
        {"Mar 01 15:00:01.250000", 1250},
        {"yesterday 14:00", -25 * HOUR_MS},
        {"2pm yesterday", -25 * HOUR_MS},
        {"yesterday at noon", -27 * HOUR_MS},
        {"12:00 am", -15 * HOUR_MS},
        {"yesterday 24:00", -15 * HOUR_MS},
        {"Saturday", -39 * HOUR_MS},
        {"Sun 15:01", -168 * HOUR_MS + 60000},
        {"20260301", -15 * HOUR_MS},
        {"28/02/2026", -39 * HOUR_MS},
        {"2/28/2026", -39 * HOUR_MS},
    };
    struct range data = {FIXTURE_START_NS, FIXTURE_START_NS + 10 * NS_PER_S};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(resolve(cases[i].text, data) - FIXTURE_START_NS, ==,
                        cases[i].after_start_ms * NS_PER_MS);
}

static void test_what_tools_and_logs_print(void)
{
    static const char *const texts[] = {
        "Mar 01 15:00:00",
        "Mar  1 15:00:00",
        "Sun 2026-03-01 14:00:00 UTC",
        "Sun 2026-03-01 15:00:00 CET; 2h 5min ago",
        "Sun 2026-03-01 17:00:00 +03",
        "2026-03-01T15:00:00+0100",
        "Sun Mar  1 15:00:00 CET 2026",
        "Sun Mar  1 03:00:00 PM CET 2026",
        "Sun 01 Mar 2026 09:00:00 AM EST",
        "Sun, 01 Mar 2026 14:00:00 GMT",
        "[01/Mar/2026:09:00:00 -0500]",
        "[Sun Mar 01 15:00:00.000000 2026]",
        "01-Mar-2026 15:00:00.000",
        "2026/03/01 15:00:00",
        "2026-03-01 15:00:00 +0100 CET m=+0.001",
        "Sun Mar 01 2026 15:00:00 GMT+0100 (Central European Standard Time)",
        "March 1st, 2026 at 3:00\u202fPM",
        "1 March 2026 3 p.m.",
        "I0301 15:00:00.000000",
        "03-01 15:00:00",
        "01.03.2026 15:00",
        "20260301150000",
        "2026-03-01_15:00",
        "14:00 UTC",
        "14:00z",
        "19:30 UTC+5:30",
        "06:00 \u221208:00",
        "16:00 CEST",
        "today 23:00 Asia/Tokyo",
        "today 03:00 NZDT",
    };
    struct range data = {FIXTURE_START_NS, FIXTURE_START_NS + 10 * NS_PER_S};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (resolve(texts[i], data) != FIXTURE_START_NS)
            g_test_fail_printf("'%s' is misread", texts[i]);
}

static void test_what_is_ambiguous_is_named(void)
{
    static const char *const cases[][2] = {
        {"0310", "*write 03:10 for the time of day, or 310s *"},
        {"140320", "*write 14:03:20 *"},
        {"14.03", "*write 14:03 * or 14.03s *"},
        {"177237360", "*Unix time has 10, 13, 16 or 19 digits*"},
        {"01/02/2026", "*write 2026-01-02 or 2026-02-01"},
        {"01/02/26 14:00", "*in any order*"},
        {"Mon 2026-03-01 14:00", "*2026-03-01 is a Sunday*"},
        {"Mon Mar 1 14:00", "*2026-03-01 is a Sunday*"},
        {"14:00 IST", "*+05:30 for India*"},
        {"14:00 Mars/Olympus", "*not a known time zone*"},
        {"09:00-10:00", "*for a range, give --since and --until*"},
        {"14:00 +15:00", "*no zone is 15 hours from UTC"},
        {"01-Mar-12", "*in any order*"},
        {"Feb 30", "*no such date"},
        {"13:00 am", "*no such time of day"},
        {"5M", "*minutes or months*"},
        {"1:30 ago", "*hours and minutes, or minutes and seconds*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_at("2026-03-01 15:00", cases[i][0], NULL, cases[i][1]);
}

static void test_ends_without_dates(void)
{
    const char *now = "2026-03-01 21:04";
    assert_at(now, "20:59", "21:09", "2026-03-01 19:59..2026-03-01 20:09");
    assert_at(now, "5m", "21:09", "2026-03-01 19:59..2026-03-01 20:09");
    assert_at(now, "21:05", "21:09", "2026-02-28 20:05..2026-02-28 20:09");
    assert_at(now, "23:50", "00:10", "2026-02-28 22:50..2026-02-28 23:10");
    assert_at(now, "20:59", "00:10", "2026-03-01 19:59..2026-03-01 23:10");
    assert_at(now, "14:00", "yesterday 15:00", "2026-02-28 13:00..2026-02-28 14:00");
    assert_at(now, "20:59", "20:50", "*swap them*");
    assert_at(now, "20:59", "today 20:50", "*swap them*");
    assert_at("2026-03-01 08:00", "07:00", "23:00", "2026-03-01 06:00..2026-03-01 22:00");

    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;work", 1);
    fixture->filters->until = time_spec_parse("15:01", 0, NULL);
    g_assert_cmpuint(fixture_view(fixture)->summary.samples, ==, 1);
}

static void test_dates_without_years(void)
{
    assert_at("2027-01-01 00:30", "Dec 31 23:50", "Jan 1 00:10",
              "2026-12-31 22:50..2026-12-31 23:10");
    assert_at("2026-12-31 23:55", "Dec 31 23:50", "Jan 1 01:10",
              "2026-12-31 22:50..2027-01-01 00:10");
    assert_at("2027-01-01 00:30", "yesterday 23:00 UTC", NULL, "2026-12-30 23:00");
    assert_at("2025-01-01", "Feb 29 13:00", NULL, "2024-02-29 12:00");
    assert_at("2027-06-01", "Feb 29 13:00", NULL, "2024-02-29 12:00");
    assert_at("2026-12-31 12:00", "Mar 01 14:00:00", NULL, "2026-03-01 13:00");
    assert_at("2026-12-31 12:00", "Sun Mar 01 14:00:00", NULL, "2026-03-01 13:00");
}

static void test_daylight_saving(void)
{
    struct range data = {0};
    data.until_ns = resolve("2026-10-25T01:45Z", data);
    g_assert_cmpint(resolve("02:30", data), ==, resolve("2026-10-25T01:30Z", data));
    g_assert_cmpint(resolve("02:50", data), ==, resolve("2026-10-25T00:50Z", data));
    data.until_ns = resolve("2026-03-29T10:00Z", data);
    g_assert_cmpint(resolve("02:30", data), ==, resolve("2026-03-28T01:30Z", data));

    const char *later = "2026-10-26";
    assert_at(later, "2026-10-25 02:30", NULL, "*twice*+02:00 for the first, or +01:00 for*");
    assert_at(later, "Oct 25 02:30", NULL, "*twice*");
    assert_at(later, "2026-10-25 02:30 CEST", "Oct 25 02:30 CET",
              "2026-10-25 00:30..2026-10-25 01:30");
    assert_at("2026-10-25T00:45Z", "today 02:30", NULL, "2026-10-25 00:30");
    assert_at("2026-10-25T00:55Z", "02:50", "02:10", "2026-10-25 00:50..2026-10-25 01:10");
    assert_at(later, "2026-03-29 02:30", NULL, "*the clocks skipped that time on 2026-03-29*");
    assert_at(later, "yesterday", "today", "2026-10-24 22:00..2026-10-25 23:00");
    /* In this zone the clocks change at midnight. */
    assert_at("2026-01-01", "2024-03-10 America/Havana", "2024-11-03 America/Havana",
              "2024-03-10 05:00..2024-11-03 04:00");
}

static void test_nonsense(void)
{
    static const char *const texts[] = {
        "",  "soon",  "10x",        "1h30",  "25:00", "1.2.3s",     "nan",
        "+", "mark:", "2026-02-30", "1e9 s", "\xff",  "01/02/2026", "99999999999999999999d",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(time_spec_parse(texts[i], 0, &error));
        g_assert_error(error, PROFD_ERROR, ERROR_USAGE);
    }
}

/* The result is "SINCE..UNTIL" in milliseconds from the start, or the error message. */
static void assert_time_range(const struct fixture *fixture, const char *since, const char *until,
                              const char *expected)
{
    scoped(filters) filters = filters_new();
    filters->since = time_spec_parse(since, 0, NULL);
    filters->until = until ? time_spec_parse(until, 0, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    struct range range = {fixture->profile->since_ns, fixture->profile->until_ns};
    g_autofree char *result =
        time_range_resolve(filters, range, fixture->profile, &range, &error)
            ? g_strdup_printf("%d..%d", (int)((range.since_ns - FIXTURE_START_NS) / NS_PER_MS),
                              (int)((range.until_ns - FIXTURE_START_NS) / NS_PER_MS))
            : g_strdup(error->message);
    g_assert_cmpstr(result, ==, expected);
}

static void test_events(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int at_ms = 100; at_ms <= 300; at_ms += 100)
        fixture_add_event(fixture, EVENT_MARK, "frame", at_ms);
    fixture_add_event(fixture, EVENT_LOAD, "/lib/libplugin.so", 1000);
    uint32_t server = fixture_process(fixture, "server", 0);
    fixture_add_event(fixture, EVENT_EXEC, NULL, 50)->process = server;
    fixture_add_event(fixture, EVENT_START, NULL, 70)->process =
        fixture_process(fixture, "server", server);

    assert_time_range(fixture, "mark:frame", NULL, "300..10000");
    assert_time_range(fixture, "mark:frame", "mark:frame", "200..300");
    assert_time_range(fixture, "start:server", "load:libplug*", "50..1000");
    assert_time_range(fixture, "load:libz*", NULL,
                      "nothing matches load:libz*: choose from libplugin.so");
    assert_time_range(fixture, "1s", "2s",
                      "--since 1s is later than --until 2s: swap them, or give whole dates");
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/time-spec/forms", test_forms);
    g_test_add_func("/time-spec/tools-and-logs", test_what_tools_and_logs_print);
    g_test_add_func("/time-spec/ambiguous", test_what_is_ambiguous_is_named);
    g_test_add_func("/time-spec/ends-without-dates", test_ends_without_dates);
    g_test_add_func("/time-spec/dates-without-years", test_dates_without_years);
    g_test_add_func("/time-spec/daylight-saving", test_daylight_saving);
    g_test_add_func("/time-spec/nonsense", test_nonsense);
    g_test_add_func("/time-spec/events", test_events);
    return g_test_run();
}
