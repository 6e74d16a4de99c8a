/* A store in a temporary folder that is fed synthetic samples a second at a time, and a summary of
 * what a query returns. */
#pragma once

#include "common/clock.h"
#include "daemon/history/store.h"
#include "daemon/query/cursor.h"

#define HOUR_NS (3600 * NS_PER_S)
#define SAMPLES_PER_SECOND 100
#define WEIGHT_NS (NS_PER_S / SAMPLES_PER_SECOND)

struct fixture {
    char *directory;
    struct store_options options;
    sd_event *loop;
    struct blocking_pool *pool;
    struct store *store;
    struct dictionary *dictionary;
    struct batch *batch;      /* extra samples and events for the next second */
    int64_t start_ns;         /* from boot; on a whole hour of Unix time, some hours ago */
    int64_t second;           /* the next second to be recorded */
    struct question question; /* for all but the range; no contents means all */
    bool names_are_late;
    bool skips_waiting; /* do not wait for the write after each append */
};

struct answer {
    uint64_t samples;
    uint64_t named;      /* samples in a function whose name starts with "work" */
    uint64_t file_bytes; /* of the segments that were opened */
    int64_t sample_ns;
    int64_t total_ns;
    int64_t total_stolen_us;
    uint64_t events[EVENT_KIND_COUNT]; /* by kind */
    int64_t gap_ns[GAP_CAUSE_COUNT];   /* by cause */
};

/* The test starts with no store open. */
void fixture_add_test(const char *path, void (*test)(struct fixture *fixture));

void fixture_open(struct fixture *fixture);
void fixture_close(struct fixture *fixture);
/* Appends that many seconds of one busy thread, which belongs to the process with id 1. */
void fixture_record(struct fixture *fixture, int seconds);
void fixture_idle(struct fixture *fixture, int seconds);
void fixture_name_locations(struct fixture *fixture);
void fixture_end_segment(struct fixture *fixture);
/* Opens the store, records that many segments of a minute, and closes it. */
void fixture_record_minutes(struct fixture *fixture, int minutes);

int64_t fixture_unix_ns(const struct fixture *fixture, int64_t second);
/* Waits for the store's jobs first. Times are Unix time. */
struct history_cursor *fixture_cursor(struct fixture *fixture, int64_t since_ns, int64_t until_ns,
                                      bool outline);
struct answer fixture_drain(struct history_cursor *cursor);
struct answer fixture_ask(struct fixture *fixture, int64_t since_s, int64_t until_s, bool outline);

/* Returns the paths of the store's files with that suffix, oldest first. */
GPtrArray *fixture_files(const struct fixture *fixture, const char *suffix);
int64_t fixture_file_bytes(const char *path);
