/* The recent suspends and resumes of one thread or one process, which say whether it was suspended
 * at a sample's time. A zeroed struct means "never suspended". */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct suspension {
    GArray *changes; /* uint64_t values from mark_change() */
    bool is_unsorted;
};

void suspension_clear(struct suspension *suspension);
/* Changes may be added in any order, and more than once. */
void suspension_add(struct suspension *suspension, int64_t time_ns, bool suspended);
bool suspension_at(struct suspension *suspension, int64_t time_ns);
/* Returns the time of the first change after `time_ns`, or INT64_MAX. */
int64_t suspension_next_change_ns(struct suspension *suspension, int64_t time_ns);
/* Drops the changes that are not needed to know the state from `time_ns` on. With
 * `expects_late_changes`, a final resume is kept too, so that an older suspend that is added later
 * does not take effect. Returns false if no change is left. */
bool suspension_drop_before(struct suspension *suspension, int64_t time_ns,
                            bool expects_late_changes);
