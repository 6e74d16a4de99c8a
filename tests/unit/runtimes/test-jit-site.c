/* Tests when a worker's reading of a site counts for a sample. */
#include <glib.h>

#include "daemon/runtimes/jit/site.h"

#define ROUNDS 2000
#define TICKS 200

static enum site_verdict judge(struct site *site, int64_t time_ns, epoch_id epoch)
{
    return site_judge(site, (struct sighting){.time_ns = time_ns, .epoch = epoch});
}

static void test_same_epoch(void)
{
    struct site site = {0};
    g_assert_cmpint(judge(&site, 10, 1), ==, SITE_UNREAD);
    site_note_reading(&site, 7, 1, 20, 21);
    g_assert_cmpint(judge(&site, 10, 1), ==, SITE_VALID);
    g_assert_cmpint(judge(&site, 1000, 1), ==, SITE_VALID);
    g_assert_cmpint(judge(&site, 1001, 2), ==, SITE_UNREAD);
}

static void test_read_too_late(void)
{
    struct site site = {0};
    site_note_reading(&site, 7, 2, 20, 21);
    g_assert_cmpint(judge(&site, 10, 1), ==, SITE_LOST);
    /* That reading may be of dead code, which has been freed since. */
    g_assert_cmpint(judge(&site, 30, 2), ==, SITE_UNREAD);
}

static void test_between_readings(void)
{
    for (uint64_t later = 7; later <= 8; later++) {
        struct site site = {0};
        site_note_reading(&site, 7, 1, 20, 21);
        site_note_reading(&site, later, 3, 40, 41);
        g_assert_cmpint(judge(&site, 30, 2), ==, later == 7 ? SITE_VALID : SITE_LOST);
    }
}

static void test_weak_epoch(void)
{
    struct site site = {0};
    site_note_reading(&site, 7, 1, 100, 101);
    g_assert_cmpint(site_judge(&site, (struct sighting){40, 1, 50, false}), ==, SITE_LOST);
    g_assert_cmpint(site_judge(&site, (struct sighting){60, 1, 50, false}), ==, SITE_VALID);
    g_assert_cmpint(site_judge(&site, (struct sighting){160, 1, 50, false}), ==, SITE_UNREAD);
}

static void test_next_epoch(void)
{
    struct site site = {0};
    site_note_reading(&site, 7, 5, 20, 21);
    g_assert_cmpint(site_judge(&site, (struct sighting){10, 3, 0, true}), ==, SITE_LOST);
    g_assert_cmpint(site_judge(&site, (struct sighting){11, 4, 0, false}), ==, SITE_LOST);
    g_assert_cmpint(site_judge(&site, (struct sighting){11, 4, 0, true}), ==, SITE_VALID);
    /* Code that ran before an epoch may be freed in it. */
    g_assert_cmpint(site_judge(&site, (struct sighting){30, 6, 0, true}), ==, SITE_UNREAD);
}

/* Code is replaced at random, but never in an epoch in which it has run. Samples are judged late
 * and out of order. */
static void test_never_another(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned valid_count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct {
            epoch_id epoch;
            uint64_t identity; /* of the code that was sampled, or 0 */
        } samples[TICKS] = {0};
        struct site site = {0};
        epoch_id epoch = 1;
        uint64_t identity = 1;
        bool has_run = false;
        for (int now = 1; now < TICKS; now++) {
            int past = g_rand_int_range(random, MAX(now - 30, 0), now);
            int event = g_rand_int_range(random, 0, 10);
            if (event == 0) {
                epoch++;
                has_run = false;
            } else if (event == 1) {
                identity += !has_run;
            } else if (event == 2) {
                site_note_reading(&site, identity, epoch, now, now);
            } else if (event < 5) {
                samples[now].epoch = event == 3 ? epoch : EPOCH_UNKNOWN;
                samples[now].identity = identity;
                has_run = true;
            } else if (samples[past].identity &&
                       judge(&site, past, samples[past].epoch) == SITE_VALID) {
                g_assert_cmpuint(site.identity, ==, samples[past].identity);
                valid_count++;
            }
        }
    }
    g_assert_cmpuint(valid_count, >, ROUNDS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/site/same-epoch", test_same_epoch);
    g_test_add_func("/site/read-too-late", test_read_too_late);
    g_test_add_func("/site/between-readings", test_between_readings);
    g_test_add_func("/site/weak-epoch", test_weak_epoch);
    g_test_add_func("/site/next-epoch", test_next_epoch);
    g_test_add_func("/site/never-another", test_never_another);
    return g_test_run();
}
