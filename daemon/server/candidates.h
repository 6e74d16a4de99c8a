/*
 * Describes running processes as they are now, so that a selection can choose among them. The
 * kernel sends no event when a process changes its user or cgroup, so the process table is stale
 * for one that has not been sampled since. Those are read again from /proc.
 */
#pragma once

#include "common/selection.h"
#include "daemon/process/process.h"
#include "daemon/query/peer.h"

struct candidates *candidates_new(const struct peer *peer);
void candidates_free(struct candidates *candidates);
DEFINE_SCOPED(candidates, candidates_free)

const struct dictionary *candidates_dictionary(const struct candidates *candidates);

/* Returns the process's id in the dictionary, whether or not the peer may see it. */
uint32_t candidates_describe(struct candidates *candidates, const struct process *process);
/* Like candidates_describe(), but returns 0 for the peer itself and for what it may not see. To
 * save time, it reads only what can change whether `selection` chooses the process. */
uint32_t candidates_add(struct candidates *candidates, const struct process *process,
                        const struct selection *selection);
/* For a process whose identity has just changed: true if `selection` chooses it. */
bool candidates_match(struct candidates *candidates, const struct process *process,
                      const struct selection *selection);
