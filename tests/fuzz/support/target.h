/* The interface that each fuzz target implements, and the functions that it may use. The clocks are
 * frozen, so that an input behaves the same on every run. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/clock.h"

#define FUZZ_BOOT_NS (1000 * NS_PER_S)
#define FUZZ_EPOCH_NS (1700000000 * NS_PER_S)
#define FUZZ_NOW_NS (FUZZ_EPOCH_NS + FUZZ_BOOT_NS)

/* The unread part of an input. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

struct target {
    /* Aborts when an invariant breaks. */
    void (*run)(struct input input);
    /* Adds valid inputs, each a GByteArray, for the fuzzer to start from. */
    void (*seed)(GPtrArray *seeds);
    /* If inputs end in length-prefixed messages: the messages' type, and how many bytes come before
     * them. */
    const struct ProtobufCMessageDescriptor *message_type;
    size_t prefix_bytes;
    bool has_offsets; /* inputs contain offsets, so mutations must not move bytes */
};

extern const struct target target;

/* Past the end of the input, input_take() and TAKE() read zeros. */
void input_take(struct input *input, void *value, size_t size);
#define TAKE(input, type)                        \
    ({                                           \
        type taken;                              \
        input_take(input, &taken, sizeof taken); \
        taken;                                   \
    })
/* Returns the rest of the input, up to any zero byte. The caller frees the result. */
char *input_text(struct input input);

/* Adds a seed that begins with these bytes, and returns it. */
GByteArray *seed_add(GPtrArray *seeds, const void *bytes, size_t size);
/* Adds a seed that is the byte `kind`, then `text`. */
void seed_add_text(GPtrArray *seeds, uint8_t kind, const char *text);

/* Returns a memfd that holds these bytes, positioned at its start. */
int memory_file(const void *bytes, size_t size);
/* Returns a directory that only this process uses. It must be empty again after each input. */
const char *scratch_folder(void);
