/*
 * History: append-only segments, each a stream with its own dictionary. Times that go in count
 * from boot; times that are asked for and that come out are Unix time.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct store_options {
    const char *directory; /* NULL keeps history in memory only */
    int64_t retention_ns;
    uint64_t max_bytes; /* 0: 256 MiB for each CPU, within a tenth of the file system */
    uint32_t cpu_count;
    uint32_t frequency_hz;
};

struct store_usage {
    int64_t since_ns; /* the start of the oldest segment, in Unix time */
    uint64_t bytes;
    uint64_t memory_bytes; /* of those, the ones that are not on disk */
    uint64_t max_bytes;
    bool cut_short;    /* size, not age, is what ends history */
    const char *error; /* why history is not reaching the disk, or NULL */
};

/* Fails when the directory cannot be used, or another daemon holds it. */
struct store *store_open(const struct store_options *options, GError **error);
/* Ends the current segment. Every cursor has been freed. */
void store_free(struct store *store);
DEFINE_SCOPED(store, store_free)

/*
 * Adds to the current segment, which the first call after store_end_segment() begins; one
 * dictionary serves a whole segment. Called once a second, also with an empty batch, and more often
 * under load or before a query. When it returns, cursors see the batch, kill -9 cannot take it, and
 * history is complete up to `until_ns`. It never fails: what the disk refuses is kept in memory.
 */
void store_append(struct store *store, const struct dictionary *dictionary,
                  const struct batch *batch, int64_t until_ns);

/* Notices what others have done to the directory, as store_append() does. If the directory or a
 * file that is being written has gone, history stays in memory until a later store_append() has
 * made the directory again. */
void store_check_directory(struct store *store);
/* True once the directory has gone and an attempt to make it again has failed. */
bool store_is_locked_out(const struct store *store);

/* How many locations in the current segment still lack their names. */
uint32_t store_unnamed(const struct store *store);

/* `dictionary` is the segment's, and is not needed afterwards. */
void store_end_segment(struct store *store, const struct dictionary *dictionary);

struct store_usage store_usage(const struct store *store);
