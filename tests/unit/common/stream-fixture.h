/* Builds profiles for the stream's tests, and turns them into text so that they can be compared. */
#pragma once

#include "common/stream/chunk-reader.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/framing.h"

/* The writing end and the reading end of a stream. */
struct fixture {
    struct dictionary *sent_dictionary;
    struct batch *sent;
    struct chunk_writer *writer;
    GByteArray *bytes;
    struct dictionary *dictionary;
    struct batch *received;
    struct chunk_reader *reader;
    bool is_compact;
};

struct fixture *fixture_new(void);
void fixture_free(struct fixture *fixture);
DEFINE_SCOPED(fixture, fixture_free)

/* These functions add to `sent` and its dictionary. A stack is written "main;work;leaf". */
uint32_t fixture_add_thread(struct fixture *fixture, const char *name, uint32_t parent_process);
uint32_t fixture_add_stack(struct fixture *fixture, const char *module, const char *functions);
void fixture_add_sample(struct fixture *fixture, uint32_t thread, uint32_t stack);
void fixture_add_random(struct fixture *fixture, GRand *random, int count);
/* Adds the lifecycle events of `count` processes, not quite in order. */
void fixture_add_random_lives(struct fixture *fixture, GRand *random, int count);

/* Replaces the writer with a compact one. A round trip may then round times and reorder events as
 * that writer does. */
void fixture_make_compact(struct fixture *fixture);

/* Replaces `bytes` with the chunks of `sent`. */
void fixture_write(struct fixture *fixture);
/* Replaces `received` with what `bytes` hold. */
bool fixture_read(struct fixture *fixture, GError **error);
/* Writes and reads, asserts that every field of every entry arrived, and empties `sent`. */
void fixture_round_trip(struct fixture *fixture);

/* Returns text for everything that the batch holds or refers to, without ids. Aborts on an invalid
 * id. */
char *describe_batch(const struct dictionary *dictionary, const struct batch *batch);
/* Asserts that quick_unpack() agrees with protobuf-c on each framed Record that it accepts. Returns
 * how many it declined. */
size_t check_quick_unpack(const uint8_t *records, size_t size);
/* Asserts that a received sample reads "process/thread;root;...;leaf". */
void fixture_assert_sample(const struct fixture *fixture, guint index, const char *expected);
