/* Valid streams for use in seeds, and the invariants of any batch that was read. The "story" is a
 * small fixed profile that several targets start from. */
#pragma once

#include "tests/fuzz/support/target.h"
#include "tests/unit/common/stream-fixture.h"

/* The story's time range, counted from boot. */
#define STORY_SINCE_NS (FUZZ_BOOT_NS - 30 * NS_PER_S)
#define STORY_UNTIL_NS (FUZZ_BOOT_NS - 10 * NS_PER_S)
/* The story's shell belongs to root. The shell's child belongs to this user, in this PID
 * namespace. */
#define STORY_UID 1000
#define STORY_PID_NAMESPACE 77

/* Adds the story to the batch that `fixture` sends: two processes, each kind of sample and each
 * kind of event. */
void story_add(struct fixture *fixture);

/* Adds seeds that consist of `prefix_bytes` zeros and a stream's Records. The first
 * STORY_SEED_COUNT seeds contain the story; the rest are random or compact. */
#define STORY_SEED_COUNT 3
void streams_seed(GPtrArray *seeds, size_t prefix_bytes);

/* Returns the bytes of a stream file that holds `records`, each in its own zstd frame. */
GByteArray *streams_pack(struct input records);

/* Asserts what chunk_reader_read() promises. */
void streams_check_batch(const struct dictionary *dictionary, const struct batch *batch);
