/* What each root of the call tree holds: whose time it is, and how much of it is the kernel's. */
#pragma once

#include "client/model/view.h"

struct label_time {
    const char *label; /* raw bytes; a process's name if it has no label */
    int64_t total_ns;
    uint64_t samples;
};

struct root_detail {
    int64_t kernel_ns; /* CPU time in stacks that end in the kernel */
    GArray *labels;    /* struct label_time, the most time first; never empty */
};

/* Borrows the view's profile, which must still have its samples. */
struct root_details *root_details_new(const struct view *view);
void root_details_free(struct root_details *details);
DEFINE_SCOPED(root_details, root_details_free)

/* Returns NULL unless `function` is that of a root. */
const struct root_detail *root_details_find(const struct root_details *details, uint32_t function);
