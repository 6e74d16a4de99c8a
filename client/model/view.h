/*
 * A profile as the filters leave it. Every analysis and export reads a view, so that a filter is
 * written once and means the same everywhere. It offers three levels of detail:
 *
 *   paths    the call tree by function, with its times: for tree, functions and folded stacks
 *   stacks   each distinct stack, which expands to frames with locations and lines
 *   samples  view_judge() gives each of the profile's samples its stack: for time and threads
 *
 * A stack reads: its process, "[incomplete]" when it has no root, user frames with those that were
 * inlined, kernel frames, and "[off-cpu]" when it is a wait. --focus and --hide judge it whole;
 * --collapse then cuts it short, but leaves it its "[off-cpu]".
 */
#pragma once

#include "client/filter/filters.h"
#include "client/model/frames.h"
#include "client/model/matcher.h"
#include "client/model/profile.h"
#include "client/model/region-filter.h"
#include "client/model/summary.h"
#include "common/stream/intern-table.h"

#define VIEW_MAX_PATHS (12u << 20)

/* A run of calls, from a process down to `function`. Path 0 is above the processes and has the
 * whole view's times; as a link, 0 is none. A parent's id is below its children's. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; /* in no order */
    uint32_t next_sibling;
    int64_t self_ns;
    int64_t total_ns;   /* self_ns and the children's total_ns */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

/* The samples that share a process name, a stack and flags. */
struct view_stack {
    uint32_t process_name; /* the dictionary's string */
    uint32_t stack;        /* the dictionary's */
    uint32_t flags;        /* SAMPLE_INCOMPLETE and SAMPLE_OFF_CPU */
    uint32_t path;         /* where its time is self time */
    uint64_t samples;
    int64_t weight_ns;
    double squared_weights; /* their sum, in ns²: how far chance moves weight_ns */
};

struct view {
    const struct profile *profile;
    const struct filters *filters;
    struct range range; /* within the profile's; it may be empty */
    struct summary summary;
    GPtrArray *patterns;           /* struct pattern *: the profile's own and the filters' */
    struct pattern_tally *tallies; /* one for each of them */
    struct region_filter *regions; /* NULL unless the filters choose regions */

    /* private */
    struct frame_table *frames;
    GArray *paths;                /* struct path */
    struct intern_table branches; /* finds a path's later children while the view is made */
    struct intern_table stacks;
    uint32_t *stack_of_sample; /* 0 for one that is not shown */
    struct thread_choice *threads;
    struct matcher *matcher; /* NULL without patterns */
    GArray *path_states;     /* uint32_t: the matcher's */
};

/*
 * Borrows `profile` and `filters`, which must not change meanwhile. `range` stands for the filters'
 * times (time-range.h). Fails past VIEW_MAX_PATHS.
 */
struct view *view_new(const struct profile *profile, const struct filters *filters,
                      struct range range, GError **error);
void view_free(struct view *view);
DEFINE_SCOPED(view, view_free)

/* Each count is the highest id, and ids count from 1. Results live as long as the view. */
uint32_t view_function_count(const struct view *view);
const struct function *view_function(const struct view *view, uint32_t id);
uint32_t view_path_count(const struct view *view);
const struct path *view_path(const struct view *view, uint32_t id);
uint32_t view_stack_count(const struct view *view);
const struct view_stack *view_stack(const struct view *view, uint32_t id);

/* const struct function *: all the profile's code that has a name, whether it is shown or not. */
const GPtrArray *view_named_code(const struct view *view);

/* That of the innermost highlight on the path, its own function included. */
enum colour view_path_colour(const struct view *view, uint32_t id);

/* Fills `frames` (struct frame) with the stack's, from its process down: one for each step of its
 * path. */
void view_stack_frames(const struct view *view, const struct view_stack *stack, GArray *frames);

/* Whether the filters on processes and threads choose one of the dictionary's threads. */
bool view_selects_thread(const struct view *view, uint32_t thread);

/* How many samples of such threads there are in `range`, whatever the other filters say. */
uint64_t view_count_selected(const struct view *view, struct range range);

enum verdict {
    VERDICT_OUT_OF_RANGE,
    VERDICT_UNSELECTED,
    VERDICT_UNFOCUSED,
    VERDICT_HIDDEN,
    VERDICT_SUSPENDED, /* it passes every other filter */
    VERDICT_SHOWN,
};

/* What becomes of a copy of one of the profile's samples. It clips a wait to the range. For a
 * sample that is shown it sets *stack, unless that is NULL, to the id of its view_stack. */
enum verdict view_judge(const struct view *view, struct sample *sample, uint32_t *stack);

/* The same for the profile's sample at `index`, and much faster: it returns the id of its
 * view_stack and copies it to *sample, or returns 0 when it is not shown. */
uint32_t view_shown_sample(const struct view *view, guint index, struct sample *sample);

/* Visits every path but 0, depth first and without recursion: once on entering it, and once on
 * leaving it. Start with {0}; it returns false at the end. */
struct path_visit {
    uint32_t path;
    bool leaving;
};
bool view_visit_next(const struct view *view, struct path_visit *visit);
