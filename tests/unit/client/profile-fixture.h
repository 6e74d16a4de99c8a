/* Builds small profiles for tests, from stacks that are written as text. */
#pragma once

#include "client/model/view.h"
#include "common/clock.h"

/* 2026-03-01 14:00:00 UTC. A fixture covers the 10 seconds that start at this time. */
#define FIXTURE_START_NS (INT64_C(1772373600) * NS_PER_S)

struct fixture {
    struct profile *profile;
    struct filters *filters;
    struct view *view;
};

struct fixture *fixture_new(void);
void fixture_free(struct fixture *fixture);
DEFINE_SCOPED(fixture, fixture_free)

uint32_t fixture_process(struct fixture *fixture, const char *name, uint32_t parent);

/*
 * Adds a sample. `stack` is "process;root;…;leaf". A frame is "name" for a function in the module
 * "app", or "name@module", where the module "[kernel]" is the kernel. "outer+inlined" is one
 * location with two frames, and "@module" has no name. The result is valid until the next sample is
 * added.
 *
 * A script's frame is "name@script:PATH,FIRST_LINE,LINE_COUNT,LINE,FILE_ID,UID", where the numbers
 * at the end may be left out. "|" joins it to a frame that is inlined there. A frame of the runtime
 * is "name@runtime:PATH" or "name@runtime:PATH,UNREAD_REASON", and generated code has "generated:"
 * in that place. The language follows from the path, and is Python by default.
 */
struct sample *fixture_add(struct fixture *fixture, const char *stack, int64_t weight_ms);
/* The result is valid until the next event is added. */
struct event *fixture_add_event(struct fixture *fixture, enum event_kind kind, const char *name,
                                int64_t at_ms);

/* Makes a view with the fixture's filters, and frees the previous view. */
const struct view *fixture_view(struct fixture *fixture);
/* Returns the folded stacks, with the lines sorted and no final newline. */
char *fixture_folded(const struct view *view);
