/* When one thread, or one process, was suspended lately. All zeros is "never". */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct suspension {
    GArray *changes; /* of mark_change() */
    bool is_unsorted;
};

void suspension_clear(struct suspension *suspension);
/* Changes may come in any order, and more than once. */
void suspension_add(struct suspension *suspension, int64_t time_ns, bool suspended);
bool suspension_at(struct suspension *suspension, int64_t time_ns);
/* The first after `time_ns`, or INT64_MAX. */
int64_t suspension_next_change_ns(struct suspension *suspension, int64_t time_ns);
/* Keeps what tells the state from `time_ns` on. With `expects_earlier`, that includes a last
 * resume, which must outweigh a suspend that comes late. Returns false if nothing is kept. */
bool suspension_forget_before(struct suspension *suspension, int64_t time_ns, bool expects_earlier);
