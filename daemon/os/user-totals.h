/* Counts the bytes that each user holds of a shared resource, so that no user can take it all. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct user_totals {
    GHashTable *by_uid;
    size_t bytes; /* of all users */
};

void user_totals_init(struct user_totals *totals);
void user_totals_clear(struct user_totals *totals);

/* Records that one of the user's objects has changed its size. */
void user_totals_update(struct user_totals *totals, uint32_t uid, size_t old_bytes,
                        size_t new_bytes);
size_t user_totals_get(const struct user_totals *totals, uint32_t uid);
/* True if the user may hold more, when all users share `max_bytes`. One user can take three
 * quarters of what the others leave, so the users who hold the most are refused first. */
bool user_totals_has_room(const struct user_totals *totals, uint32_t uid, size_t max_bytes);
