/* Builds the answer to one question about a process's code. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/jit.pb-c.h"
#include "worker/rule-writer/rule-builder.h"

/* Longer names are cut. */
#define JIT_NAME_MAX_BYTES 1024
#define JIT_PATH_MAX_BYTES 4096
#define JIT_INLINE_MAX_DEPTH 64

/* It must never be copied, like its rule. */
struct answer {
    Profd__JitAnswer message;
    struct rule_builder rule;
    bool has_rule;
    Profd__JitFrame *frames[JIT_INLINE_MAX_DEPTH];
};

struct answer *answer_new(void);
void answer_free(void *answer);

/* Adds a frame as the caller of those so far, and returns it. The answer takes ownership of the
 * strings that are put in it. Returns NULL if there are too many frames. */
Profd__JitFrame *answer_add_caller(struct answer *answer);
/* Adds a frame of the virtual machine's own code. */
void answer_add_stub(struct answer *answer, const char *name);

/* Completes the message. A failed one keeps nothing else. */
void answer_finish(struct answer *answer, bool has_failed);

/* Mixes a number into an identity. The result is never 0. */
static inline uint64_t identity_mix(uint64_t identity, uint64_t number)
{
    identity = (identity ^ number) * UINT64_C(0xff51afd7ed558ccd);
    return (identity ^ identity >> 32) | 1;
}
