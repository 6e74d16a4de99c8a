/* Turns registers and stack bytes into frames: a pure function of those and of the rules. */
#pragma once

#include "daemon/capture/user-state.h"

#define UNWIND_MAX_FRAMES 16384

struct unwind_rule;
struct location; /* the caller's name for an address; opaque here */

struct code {
    struct location *location;      /* NULL when the address is in no executable mapping */
    const struct unwind_rule *rule; /* NULL while it is being fetched */
};

/* `address` is the instruction that was interrupted, or a return address less one. */
typedef struct code code_finder(void *context, uint64_t address);

enum unwind_result {
    UNWIND_WHOLE,      /* the last frame is a true root */
    UNWIND_INCOMPLETE, /* the frames are true, and there are more */
    UNWIND_WAITING,    /* the frames are true, and the last one's rule has not arrived */
};

struct unwound_frames {
    size_t count;                                  /* 0 when the leaf is in no mapping */
    struct location *locations[UNWIND_MAX_FRAMES]; /* leaf first */
};

enum unwind_result unwind(const struct user_state *state, code_finder *find, void *context,
                          struct unwound_frames *frames);
