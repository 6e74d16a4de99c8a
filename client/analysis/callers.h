/*
 * Splits one function's time among its callers and among its callees. A stack in which the function
 * recurs counts once: for the caller of the function's outermost frame, and for the callee of its
 * innermost frame. So the callers add up to the function's total time, and so do the callees plus
 * its self time.
 */
#pragma once

#include "client/analysis/functions.h"

struct call_site {
    uint32_t file; /* dictionary string id; 0 without debug information */
    uint32_t line;
    int64_t total_ns;
    int64_t off_cpu_ns;
};

/* A caller or a callee. The caller of a stack's outermost frame is the process, or
 * "[incomplete]". */
struct neighbour {
    uint32_t function;
    enum colour colour; /* set if the called function has the same colour in all of these calls */
    int64_t total_ns;
    int64_t off_cpu_ns;
    GArray *sites; /* struct call_site: the calling lines, heaviest first */
};

struct callers {
    struct function_time time;
    int64_t recursive_ns; /* the time of the stacks that hold the function more than once */
    GArray *callers;      /* struct neighbour, heaviest first */
    GArray *callees;
    GArray *heaviest_path; /* uint32_t function ids, from a process down to this function */
    int64_t heaviest_ns;
};

struct callers *callers_new(const struct view *view, uint32_t function);
void callers_free(struct callers *callers);
DEFINE_SCOPED(callers, callers_free)
