#include <glib.h>
#include <string.h>

#include "daemon/runtimes/perf-map/perf-map.h"

static void test_lines(void)
{
    static const struct {
        const char *text;
        const char *name; /* at 0x10a0 */
    } cases[] = {
        {"10a0 1 exact\n", "exact"},
        {"1000 a0 ends before\n10a1 10 starts after\n", NULL},
        {"1000 100 old\n1080 40 JS:*new file.js:1\n", "JS:*new file.js:1"},
        {"\xef\xbb\xbf 0x00000000000010A0\t0x10  java \r\n", "java"},
        {"1000 100 half writ", NULL},
        {"\nnonsense\n1000\n1000 100\n1000 100 \n-1000 100 x\n", NULL},
        {"0 ffffffffffffffff everything\n", NULL},
        {"100000000000001000 100 wraps\n", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct perf_map_match match = {.address = 0x10a0};
        const char *text = cases[i].text;
        const char *last_end = strrchr(text, '\n');
        g_assert_cmpuint(perf_map_scan(text, strlen(text), 0, &match, 1), ==,
                         last_end ? last_end + 1 - text : 0);
        g_assert_cmpstr(match.name, ==, cases[i].name);
        g_free(match.name);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-map/lines", test_lines);
    return g_test_run();
}
