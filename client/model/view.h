/*
 * A view is a profile with the filters applied. Every analysis and export reads a view, so each
 * filter is implemented once and means the same everywhere. A view has these levels of detail:
 *
 *   paths    the call tree by function, with times: for tree, functions and folded stacks
 *   stacks   the total of each distinct stack, which expands to frames with locations and lines
 *   threads  those totals split by thread, in view-threads.h
 *   samples  the individual samples, in view-samples.h: only for outputs with a time axis
 *
 * From the root down, a stack consists of its process or other group, "[incomplete]" if unwinding
 * did not reach a root, user frames including inlined ones unless --no-inline, kernel frames, and
 * "[off-cpu]" if the stack is a wait. Without --show-runtime, a runtime's own frames are folded
 * first. Patterns match against all the frames that are left. --collapse then removes the frames
 * below its match, except "[off-cpu]". --skip removes the frames that it matches, but leaves the
 * outermost one in a stack that would have no code at all, so that some function has its time.
 */
#pragma once

#include "client/model/frames.h"
#include "client/model/matcher.h"
#include "client/model/stack-totals.h"
#include "client/model/summary.h"
#include "common/stream/intern-table.h"

#define VIEW_MAX_PATHS (12u << 20)
/* In `stack_of_sample`: the sample passes every filter except suspension. */
#define VIEW_STACK_SUSPENDED UINT32_MAX

/* A node of the call tree: the chain of calls from a process down to `function`. Path 0 is the
 * parent of all processes and has the times of the whole view. In `first_child` and `next_sibling`,
 * 0 means none. A parent has a lower id than its children. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; /* children are not sorted */
    uint32_t next_sibling;
    int64_t self_ns;
    int64_t total_ns;   /* self_ns plus the children's total_ns */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

/* The total of the shown samples that share a group, a stack and flags. */
struct view_stack {
    uint32_t group; /* from view_thread_group() */
    uint32_t stack; /* dictionary id, after folding */
    uint32_t flags; /* the samples', without SAMPLE_SUSPENDED */
    uint32_t path;  /* the path that counts this stack as self time */
    uint64_t samples;
    uint64_t dropped; /* by thinning, which gave their weight to `samples` */
    int64_t weight_ns;
    double squared_weights; /* the sum of each weight squared, in ns²: the variance of weight_ns */
};

struct view {
    const struct profile *profile;
    const struct filters *filters;
    struct range range; /* lies within the profile's range, and may be empty */
    struct summary summary;
    GPtrArray *patterns; /* struct pattern *: those saved in the profile, then the filters' */
    struct pattern_tally *tallies; /* one for each pattern */
    /* const struct function *: the code that competes to be a step's closest fit, or NULL without
     * patterns. A `work` that is folded, or is in a process that was not chosen, must not hide
     * `Cart.work`. */
    GPtrArray *contenders;
    struct sample_filter *sample_filter;
    int64_t *latest_sample_ns; /* see struct stack_totals */

    /* private */
    struct frame_table *frames;
    GArray *paths;                      /* struct path */
    struct intern_table branches;       /* indexes children while the paths are being built */
    GArray *stacks;                     /* struct view_stack; element 0 is zeros */
    struct thread_total *thread_totals; /* before patterns are applied */
    uint32_t *stack_of_sample;          /* 0 for a sample that is not shown */
    struct matcher *matcher;            /* NULL without patterns */
    bool removes_frames;                /* there is a --collapse or a --skip */
    GArray *path_states;                /* uint32_t: the matcher's state at each path */
};

/*
 * Borrows `profile` and `filters`, which must not change while the view exists. `range` is the
 * result of time_range_resolve(). Fails if the call tree has more than VIEW_MAX_PATHS paths. The
 * folded stacks are added to the profile's dictionary, which does not affect its other views.
 */
struct view *view_new(const struct profile *profile, const struct filters *filters,
                      struct range range, GError **error);
void view_free(struct view *view);
DEFINE_SCOPED(view, view_free)

/* Ids run from 1 to the count. The results live as long as the view. */
uint32_t view_function_count(const struct view *view);
const struct function *view_function(const struct view *view, uint32_t id);
uint32_t view_path_count(const struct view *view);
const struct path *view_path(const struct view *view, uint32_t id);
uint32_t view_stack_count(const struct view *view);
const struct view_stack *view_stack(const struct view *view, uint32_t id);

/* Returns every function of the profile that has a symbol (const struct function *), including
 * those that the view does not show. */
const GPtrArray *view_named_code(const struct view *view);

bool view_has_pattern(const struct view *view, enum pattern_effect effect);

/* True if the view folds runtimes: the profile has one, and there is no --show-runtime. */
bool view_folds_runtime(const struct view *view);
/* True if the function is left out of folded stacks: see runtime-folding.h. */
bool view_folds(const struct view *view, const struct function *function);

/* Returns a new array, indexed by function id, with the time of each function's heaviest path. That
 * is at least 1 if the view shows the function, and otherwise 0. */
int64_t *view_function_weights(const struct view *view);

/* Returns the colour of the innermost highlight on the path, which may be on its last function. A
 * skipped frame gives no colour. */
enum colour view_path_colour(const struct view *view, uint32_t id);

/* Fills `frames` (struct frame) with the frames of the stack, from its process down. There is one
 * frame for each function on the stack's path. */
void view_stack_frames(const struct view *view, const struct view_stack *stack, GArray *frames);

/* Returns the frames at a dictionary location, outermost first. They live as long as the view. */
const struct frame *view_location_frames(const struct view *view, uint32_t location, size_t *count);

/* True if the filters on processes and threads select this dictionary thread. */
bool view_selects_thread(const struct view *view, uint32_t thread);

/* Returns the dictionary string that names the thread's group under --by. Each group is a root of
 * the call tree, with the kind FUNCTION_PROCESS. */
uint32_t view_thread_group(const struct view *view, uint32_t thread);

/* Considers the samples whose stack is marked in `is_marked`, which is indexed by dictionary stack
 * id. Sets *verdict to the verdict of the one that comes closest to being shown. Returns false if
 * there is no such sample. This sums the samples again, so it is meant for explaining errors. */
bool view_best_verdict(const struct view *view, const bool *is_marked, enum verdict *verdict);

/* Visits every path except 0, depth first and without recursion. Each path is visited twice: on
 * entering and on leaving. Start with {0}. Returns false at the end. */
struct path_visit {
    uint32_t path;
    bool leaving;
};
bool view_visit_next(const struct view *view, struct path_visit *visit);
