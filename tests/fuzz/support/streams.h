/* Sound streams to start from, and what must hold of any batch that was read. */
#pragma once

#include "tests/fuzz/support/target.h"
#include "tests/unit/common/stream-fixture.h"

/* The story takes place in these seconds since boot. */
#define STORY_SINCE_NS (FUZZ_BOOT_NS - 30 * NS_PER_S)
#define STORY_UNTIL_NS (FUZZ_BOOT_NS - 10 * NS_PER_S)
/* Its shell is root's, and the shell's child is this user's, in this PID namespace. */
#define STORY_UID 1000
#define STORY_PID_NAMESPACE 77

/* Adds to what `fixture` sends: two processes, each kind of sample and each kind of event. */
void story_add(struct fixture *fixture);

/* Adds seeds that are `prefix_bytes` zeros and a stream's Records. The first few tell the story;
 * the rest are random. */
#define STORY_SEED_COUNT 3
void streams_seed(GPtrArray *seeds, size_t prefix_bytes);

/* The bytes of a file that holds `records`, each in a frame of its own. */
GByteArray *streams_pack(struct input records);

/* Asserts what chunk_reader_read() promises. */
void streams_check_batch(const struct dictionary *dictionary, const struct batch *batch);
