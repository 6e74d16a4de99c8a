/* Every way to type a time. */
#include "client/analysis/period.h"
#include "common/error.h"
#include "tests/unit/client/profile-fixture.h"

#define HOUR_MS INT64_C(3600000)

static int64_t resolve(const char *text, struct range data)
{
    scoped(moment) moment = moment_parse(text, data.until_ns, NULL);
    g_assert_nonnull(moment);
    return moment_resolve(moment, data);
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
    };
    struct range data = {FIXTURE_START_NS, FIXTURE_START_NS + 10 * NS_PER_S};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(resolve(cases[i].text, data) - FIXTURE_START_NS, ==,
                        cases[i].after_start_ms * NS_PER_MS);
}

static void test_daylight_saving(void)
{
    struct range data = {0};
    data.until_ns = resolve("2026-10-25T01:45Z", data);
    g_assert_cmpint(resolve("02:30", data), ==, resolve("2026-10-25T01:30Z", data));
    g_assert_cmpint(resolve("02:50", data), ==, resolve("2026-10-25T00:50Z", data));
    data.until_ns = resolve("2026-03-29T10:00Z", data);
    g_assert_cmpint(resolve("02:30", data), ==, resolve("2026-03-28T01:30Z", data));
}

static void test_nonsense(void)
{
    static const char *const texts[] = {
        "",  "soon",  "10x",        "1h30",  "25:00", "1.2.3s",     "nan",
        "+", "mark:", "2026-02-30", "1e9 s", "\xff",  "01/02/2026", "99999999999999999999d",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(moment_parse(texts[i], 0, &error));
        g_assert_error(error, PROFD_ERROR, ERROR_USAGE);
    }
}

/* "SINCE..UNTIL" in milliseconds from the start, or the error. */
static void assert_period(const struct fixture *fixture, const char *since, const char *until,
                          const char *expected)
{
    scoped(filters) filters = filters_new();
    filters->since = moment_parse(since, 0, NULL);
    filters->until = until ? moment_parse(until, 0, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    struct range range = {fixture->profile->since_ns, fixture->profile->until_ns};
    g_autofree char *result =
        period_resolve(filters, range, fixture->profile, &range, &error)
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

    assert_period(fixture, "mark:frame", NULL, "300..10000");
    assert_period(fixture, "mark:frame", "mark:frame", "200..300");
    assert_period(fixture, "start:server", "load:libplug*", "50..1000");
    assert_period(fixture, "load:libz*", NULL,
                  "nothing matches load:libz*: choose from libplugin.so");
    assert_period(fixture, "1s", "2s",
                  "--since 1s is later than --until 2s: swap them, or give whole dates");
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/moment/forms", test_forms);
    g_test_add_func("/moment/daylight-saving", test_daylight_saving);
    g_test_add_func("/moment/nonsense", test_nonsense);
    g_test_add_func("/moment/events", test_events);
    return g_test_run();
}
