/* Copies threads and stacks, with their names, from one dictionary to another. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Borrows both dictionaries. */
struct stack_mover *stack_mover_new(const struct dictionary *from, struct dictionary *to);
void stack_mover_free(struct stack_mover *mover);
DEFINE_SCOPED(stack_mover, stack_mover_free)

/* Replaces the ids in the batch's samples by those of `to`. */
void stack_mover_move(struct stack_mover *mover, struct batch *batch);
