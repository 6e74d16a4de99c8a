/* What each fuzz target defines, and what it may use. The clocks stand still, so that an input
 * does the same on every run. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/clock.h"

#define FUZZ_BOOT_NS (1000 * NS_PER_S)
#define FUZZ_EPOCH_NS (1700000000 * NS_PER_S)
#define FUZZ_NOW_NS (FUZZ_EPOCH_NS + FUZZ_BOOT_NS)

/* What is left of an input. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

struct target {
    /* Aborts when an invariant breaks. */
    void (*run)(struct input input);
    /* Adds sound inputs, each a GByteArray, to start from. */
    void (*seed)(GPtrArray *seeds);
    /* When inputs end in framed messages: their type, and how many bytes come before them. */
    const struct ProtobufCMessageDescriptor *message_type;
    size_t prefix_bytes;
    bool has_offsets; /* so that moving bytes would spoil an input */
};

extern const struct target target;

/* Past the end of the input, these read zeros. */
void input_take(struct input *input, void *value, size_t size);
#define TAKE(input, type)                        \
    ({                                           \
        type taken;                              \
        input_take(input, &taken, sizeof taken); \
        taken;                                   \
    })
/* The rest, up to any zero byte. The caller frees it. */
char *input_text(struct input input);

/* Adds a seed that begins with these bytes, and returns it. */
GByteArray *seed_add(GPtrArray *seeds, const void *bytes, size_t size);
/* Adds a seed that is the byte `kind`, then `text`. */
void seed_add_text(GPtrArray *seeds, uint8_t kind, const char *text);

/* A file in memory, at its start. */
int memory_file(const void *bytes, size_t size);
/* A folder of this process's own. It must be empty again when an input ends. */
const char *scratch_folder(void);
