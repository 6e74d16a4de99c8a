/*
 * Invented programs. A program is a call graph that hashes define, and a stack is a random walk
 * down that graph, on into libc and the kernel. So there is no list of stacks to run out of.
 */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"

struct code_shape {
    uint32_t function_count;
    uint32_t depth;       /* the most frames that a stack has in this file */
    uint32_t trunk_depth; /* of those, the outermost, which all stacks share */
    double dispatchers;   /* the share of functions that spread their time over many calls */
    double library_calls; /* the share of calls that go to the next file: libc, or the kernel */
    double leaf_spread;   /* the chance that a sample lies past any given instruction */
};

/* The call graphs that have entries in one dictionary, which it borrows. */
struct call_graphs *call_graphs_new(struct dictionary *dictionary);
void call_graphs_free(struct call_graphs *graphs);

/* The result belongs to `graphs`. Each version has another build-id, and differs from the version
 * before it in the calls of a few functions. */
struct call_graph *call_graphs_find(struct call_graphs *graphs, const char *name,
                                    const struct code_shape *shape, uint32_t version);

/* Returns a stack of the dictionary. */
uint32_t call_graph_draw_stack(struct call_graph *graph, uint64_t *random);
/* Returns a stack that ends in the kernel. Equal values of `place` give equal stacks. */
uint32_t call_graph_wait_stack(struct call_graph *graph, uint64_t place);

G_GNUC_PRINTF(2, 3) uint32_t add_formatted(struct dictionary *dictionary, const char *format, ...);
