/*
 * A queue of modules that wait for a worker. Users take turns, so that one user's files cannot
 * delay another's for long.
 */
#pragma once

#include "daemon/modules/module-set.h"

/* All zeros is an empty queue. */
struct turn_queue {
    GQueue users;
};

void turn_queue_clear(struct turn_queue *queue);
bool turn_queue_is_empty(const struct turn_queue *queue);

void turn_queue_push(struct turn_queue *queue, struct module *module);
/* Takes a module of the user whose turn it is: the one that has waited longest or, for lines, the
 * one with the most pending lookups. Returns NULL if the queue is empty. */
struct module *turn_queue_pop(struct turn_queue *queue, enum need need);
