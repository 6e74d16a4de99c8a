/* Bounds the number of processes in a long reply, by sending the later ones as pools. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct process_limit *process_limit_new(void);
void process_limit_free(struct process_limit *limit);

/* Call this before using another dictionary. */
void process_limit_restart(struct process_limit *limit);
void process_limit_apply(struct process_limit *limit, struct dictionary *dictionary,
                         GArray *samples);
