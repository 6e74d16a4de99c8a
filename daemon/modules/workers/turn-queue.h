/* Modules that wait for a worker. Users take turns, so that no user's files hold up another's. */
#pragma once

#include "daemon/modules/module-set.h"

/* All zeros is an empty queue. */
struct turn_queue {
    GQueue users;
};

void turn_queue_clear(struct turn_queue *queue);
bool turn_queue_is_empty(const struct turn_queue *queue);

void turn_queue_push(struct turn_queue *queue, struct module *module);
/* The next user's module that has waited longest, or for lines the one that most locations wait
 * for. NULL when it is empty. */
struct module *turn_queue_pop(struct turn_queue *queue, enum need need);
