/*
 * Adds what programs have written through libprofd to a batch that is about to end. This is done
 * last, so that it works even if a program's ring arrived after its samples, or after its exit.
 */
#pragma once

#include "daemon/marks/mark-clients.h"
#include "daemon/pipeline/batch-builder.h"

/* Adds EVENT_CONNECTs, marks, regions and losses to the batch. Flags the suspended samples, in the
 * batch and in the list `pending`. The process table is up to date until `known_ns`. */
void merge_marks(struct mark_clients *clients, struct interner *interner,
                 struct batch_builder *builder, const GList *pending, int64_t known_ns);
