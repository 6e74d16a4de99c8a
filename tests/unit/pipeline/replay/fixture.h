/* The daemon from the rings to history, with its real workers, fed from a recording of program.s.
 * It needs no privileges. This is the only part of these tests that knows how the daemon is wired.
 */
#pragma once

#include "common/clock.h"
#include "daemon/layers.h"
#include "tests/unit/pipeline/replay/answer.h"
#include "tests/unit/pipeline/replay/fake-sampler.h"

struct fixture {
    char *directory;
    char *program_path; /* a copy of the recorded program, which a test may delete */
    GPtrArray *recording;
    int64_t origin_ns; /* the boot time at which the daemon started */
    GString *waits;    /* see answer_append_batch(); history does not have them */

    sd_event *loop;
    struct blocking_pool *pool;
    struct store *store;
    struct layers *layers;
    struct recorder *recorder;
};

typedef void fixture_test(struct fixture *fixture, const void *unused);

/* Call it first in main(). */
void fixture_init(int *argc, char ***argv);
/* Replaces the daemon's own runtimes in every test of this program. */
void fixture_use_runtimes(const struct runtime *const *list);
void fixture_add_test(const char *path, fixture_test *test);

/* Starts the recording at the present time. Its events come as the clock advances. */
void fixture_start_playing(struct fixture *fixture);
/* Advances the clock and reads the rings. The event loop does not run, so no worker is heard. */
void fixture_advance(struct fixture *fixture, int64_t duration_ns);
/* Both of the above, for one second, which is longer than the recording. */
void fixture_play(struct fixture *fixture);
/* Advances the clock a second at a time, and runs what is due in the event loop. */
void fixture_run_seconds(struct fixture *fixture, int seconds);

/* Stores what is ready. */
void fixture_flush(struct fixture *fixture);
/* Runs the event loop, with the clock stopped, until each sample is unwound and named. Then
 * flushes. */
void fixture_finish(struct fixture *fixture);

struct sample_counts fixture_counts(const struct fixture *fixture);
/* Reads all of history, and checks it against the counts: taken = stored + pending + lost. */
struct answer *fixture_answer(struct fixture *fixture);
