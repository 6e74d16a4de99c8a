/* Splits each root of a view by its processes' labels and containers. A root such as "python3" does
 * not say which script ran, or where. */
#pragma once

#include "client/model/view.h"

/* The shown samples of the processes that share the first three fields, which are dictionary
 * strings. */
struct label_total {
    uint32_t group;     /* from view_thread_group() */
    uint32_t label;     /* the process's name, if it has no label */
    uint32_t container; /* as screens show it; 0 outside containers */
    uint32_t stack;     /* one of its stacks, for view_stack(); not a wait, unless all are */
    /* Where thinning keeps the total exact, this and `squared_weights` are those of full detail. */
    uint64_t samples;
    int64_t cpu_ns;
    int64_t off_cpu_ns;
    double squared_weights; /* of `cpu_ns`, as in struct view_stack */
};

/* One label's part of one of the view's stacks. */
struct label_stack {
    uint32_t label;
    uint32_t stack;
    int64_t weight_ns;
    double squared_weights;
};

struct view_labels {
    GArray *totals; /* struct label_total, each with samples */

    /* private: struct label_stack. It lacks the groups whose threads all have one label, because
     * the view's own stacks describe those. */
    GArray *stacks;
};

enum label_detail {
    LABELS_ONLY,
    LABELS_WITH_STACKS,
};

/* Reads the view's samples, so it must come before view_drop_samples(). Adds the containers' names
 * to the profile's dictionary. */
struct view_labels *view_labels_new(const struct view *view, enum label_detail detail);
void view_labels_free(struct view_labels *labels);
DEFINE_SCOPED(view_labels, view_labels_free)

/* Returns the parts (struct label_stack) of the view's stacks that have the group and the
 * label of one of the totals. The labels must have been made with LABELS_WITH_STACKS. */
GArray *view_labels_stacks(const struct view_labels *labels, const struct view *view,
                           const struct label_total *total);
