/* Profiles written by hand, and what the renderers make of them. */
#pragma once

#include "client/model/view.h"
#include "common/clock.h"

/* 2026-03-01 14:00:00 UTC. A fixture covers the 10 seconds from then on. */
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
 * `stack` is "process;root;…;leaf". A frame is "name", in the module "app", or "name@module", where
 * "[kernel]" is the kernel; "outer+inlined" is one location. The result is valid until the next.
 */
struct sample *fixture_add(struct fixture *fixture, const char *stack, int64_t weight_ms);
/* Valid until the next. */
struct event *fixture_add_event(struct fixture *fixture, enum event_kind kind, const char *name,
                                int64_t at_ms);

/* Through the fixture's filters. It replaces the view before it. */
const struct view *fixture_view(struct fixture *fixture);
/* With its lines sorted, and no newline at the end. */
char *fixture_folded(const struct view *view);
