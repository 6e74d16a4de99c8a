/* Settings read the same however they are typed or saved, and wrong ones are refused clearly. */
#include <glib/gstdio.h>

#include "common/clock.h"
#include "common/duration.h"
#include "common/error.h"
#include "daemon/config.h"

#define DAY_NS (86400 * NS_PER_S)

static struct config *load(const char *text, const char *flags, GError **error)
{
    g_autofree char *path = NULL;
    scoped_fd int fd = g_file_open_tmp("profd-XXXXXX.conf", &path, NULL);
    g_assert_cmpint(write(fd, text, strlen(text)), ==, strlen(text));
    g_autofree char *command = g_strdup_printf("profd --config '%s' %s", path, flags);
    g_auto(GStrv) argv = NULL;
    int argc;
    g_assert_true(g_shell_parse_argv(command, &argc, &argv, NULL));
    struct config *config = config_load(argc, argv, error);
    g_remove(path);
    return config;
}

static void test_defaults(void)
{
    scoped(config) config = load("", "", NULL);
    g_assert_cmpstr(config->socket, ==, "/run/profd/socket");
    g_assert_cmpstr(config->state_dir, ==, "/var/lib/profd");
    g_assert_cmpuint(config->frequency_hz, ==, 99);
    g_assert_cmpint(config->retention_ns, ==, 30 * DAY_NS);
    g_assert_cmpint(config->detail_retention_ns, ==, DAY_NS);
    g_assert_cmpuint(config->max_bytes, ==, 0);
    g_assert_false(config->no_bpf || config->is_private);
}

static void test_retention_limits_detail(void)
{
    static const struct {
        const char *text;
        const char *flags;
        int days;
        int detail_days;
    } cases[] = {
        {"retention=1d", "", 1, 1},
        {"retention=7d", "", 7, 7},
        {"detail-retention=2d", "", 30, 2},
        {"Detail_Retention = 60 days", "", 30, 30},
        {"detail-retention=2d", "--retention 1d", 1, 1},
        {"retention=90d", "--detail-retention 24h", 90, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scoped(config) config = load(cases[i].text, cases[i].flags, NULL);
        g_assert_cmpint(config->retention_ns, ==, cases[i].days * DAY_NS);
        g_assert_cmpint(config->detail_retention_ns, ==, cases[i].detail_days * DAY_NS);
    }
}

static void test_spellings(void)
{
    static const char *const texts[] = {
        "[profd]\nstate-dir=/a b\nfrequency=49\nretention=90m\nmax-size=1G\nno-bpf=true\n",
        "\xef\xbb\xbfstate-dir=/a b\r\nfrequency=49\r\nretention=1.5h\r\nmax-size=1g\r\nno-bpf=1",
        "# caf\xe9\n\n [profd] \n\tstate_dir = \"/a b\" # here\n Frequency\t= 49 Hz \n"
        "; old\nretention = 1h 30min ; short\nmax-size = 1 GiB  \nno-bpf = Yes\n",
        "frequency=7\rstate-dir='/a "
        "b'\rfrequency=49\rretention=5400s\rmax-size=1024MB\rno-bpf=on\r",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        scoped(config) config = load(texts[i], "", &error);
        g_assert_no_error(error);
        g_assert_cmpstr(config->state_dir, ==, "/a b");
        g_assert_cmpuint(config->frequency_hz, ==, 49);
        g_assert_cmpint(config->retention_ns, ==, 5400 * NS_PER_S);
        g_assert_cmpuint(config->max_bytes, ==, 1u << 30);
        g_assert_true(config->no_bpf);
    }
}

static void test_flags_beat_the_file(void)
{
    scoped(config) config = load("frequency=49\nsocket=/s\n", "--frequency 199 --no-bpf", NULL);
    g_assert_cmpuint(config->frequency_hz, ==, 199);
    g_assert_cmpstr(config->socket, ==, "/s");
    g_assert_true(config->no_bpf);
}

static void test_private_reads_no_file(void)
{
    scoped(config) config = load("nonsense", "--private --socket /s", NULL);
    g_assert_true(config->is_private);
    g_assert_null(config->state_dir);
    g_assert_cmpstr(config->socket, ==, "/s");
}

static void test_refusals(void)
{
    static const struct {
        const char *text;
        const char *flags;
        int code;
        const char *message;
    } cases[] = {
        {"#\r\n\r\nfrequency=0", "", ERROR_FAILED, "*.conf:3: frequency*'0'*from 1 to 10000"},
        {"frequency=99.5", "", ERROR_FAILED, "*:1: frequency*"},
        {"frequency=4294967395", "", ERROR_FAILED, "*:1: frequency*"},
        {"\nretention=24", "", ERROR_FAILED, "*:2: retention*with its unit*"},
        {"retention=1M", "", ERROR_FAILED, "*:1: retention*"},
        {"max-size=500", "", ERROR_FAILED, "*:1: max-size*from 64K*"},
        {"max-size=nan", "", ERROR_FAILED, "*:1: max-size*"},
        {"max-size=1,5G", "", ERROR_FAILED, "*:1: max-size*"},
        {"no-bpf=maybe", "", ERROR_FAILED, "*:1: no-bpf*true or false"},
        {"socket=", "", ERROR_FAILED, "*:1: socket*"},
        {"rate\033=9", "", ERROR_FAILED, "*:1: there is no setting 'rate\\033'*frequency*"},
        {"frequency 99", "", ERROR_FAILED, "*:1: *'name = value'*"},
        {"", "--config /no/such.conf", ENOENT, "*/no/such.conf*"},
        {"", "--config /", EISDIR, "*Is a directory"},
        {"", "--config /dev/zero", ERROR_FAILED, "*1 MiB*"},
        {"", "--frequency 10001", ERROR_USAGE, "--frequency cannot be '10001'*"},
        {"", "--retention", ERROR_USAGE, "*--retention*profd --help*"},
        {"", "--rate 9", ERROR_USAGE, "*--rate*profd --help*"},
        {"", "dump", ERROR_USAGE, "*'dump'*profctl*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load(cases[i].text, cases[i].flags, &error));
        g_assert_error(error, PROFD_ERROR, cases[i].code);
        if (!g_pattern_match_simple(cases[i].message, error->message))
            g_test_fail_printf("'%s' is not like '%s'", error->message, cases[i].message);
    }
}

static void test_durations(void)
{
    static const struct {
        const char *text;
        int64_t ms;
    } good[] = {{"250ms", 250},
                {" 2 ", 2000},
                {"1.5m", 90000},
                {"1h30m", 5400000},
                {"2 Hours", 7200000},
                {".1s", 100},
                {"1d", 86400000},
                {"1,5s", 1500},
                {"0,250 s", 250},
                {"1:30:00", 5400000},
                {"PT1H30M", 5400000},
                {"P1DT0.5S", 86400500},
                {"P1M", 2629800000},
                {"1 month 2 days", 2802600000},
                {"1 hour, 2 minutes and 3 seconds", 3723000},
                {"an hour", 3600000},
                {"5\u00a0min\r", 300000},
                {"1y", 31557600000}};
    static const char *const bad[] = {"",     "s",        "-1s",  "1h30", "1.2.3s",  ".s",
                                      "1x",   "9999999d", "1:30", "0310", "1,500ms", "5M",
                                      "1h5M", "P",        "PT",   "1 and"};
    int64_t duration_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_assert_true(duration_parse(good[i].text, &duration_ns, NULL));
        g_assert_cmpint(duration_ns, ==, good[i].ms * NS_PER_MS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(duration_parse(bad[i], &duration_ns, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/config/defaults", test_defaults);
    g_test_add_func("/config/spellings", test_spellings);
    g_test_add_func("/config/flags-beat-the-file", test_flags_beat_the_file);
    g_test_add_func("/config/private-reads-no-file", test_private_reads_no_file);
    g_test_add_func("/config/refusals", test_refusals);
    g_test_add_func("/config/durations", test_durations);
    g_test_add_func("/config/retention-limits-detail", test_retention_limits_detail);
    return g_test_run();
}
