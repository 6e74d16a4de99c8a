/*
 * One function's time, split among those that call it and those that it calls. Under recursion a
 * stack counts once: for the caller of its outermost call, and for the callee of its innermost. So
 * the callers add up to the total, and so do the callees with the function's own time.
 */
#pragma once

#include "client/analysis/functions.h"

struct call_site {
    uint32_t file; /* the dictionary's string; 0 without debug information */
    uint32_t line;
    int64_t total_ns;
    int64_t off_cpu_ns;
};

/* A caller or a callee. The caller of a stack's first frame is its process, or "[incomplete]". */
struct neighbour {
    uint32_t function;
    enum colour colour; /* that the called one has in all of these calls */
    int64_t total_ns;
    int64_t off_cpu_ns;
    GArray *sites; /* struct call_site: the calling lines, heaviest first */
};

struct callers {
    struct function_time time;
    int64_t recursive_ns; /* of the stacks that hold it more than once */
    GArray *callers;      /* struct neighbour, heaviest first */
    GArray *callees;
    GArray *heaviest_path; /* uint32_t functions, from a process down to this one */
    int64_t heaviest_ns;
};

struct callers *callers_new(const struct view *view, uint32_t function);
void callers_free(struct callers *callers);
DEFINE_SCOPED(callers, callers_free)
