/* How many bytes of something each user holds. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct user_totals {
    GHashTable *by_uid;
    size_t bytes; /* of all users */
};

void user_totals_init(struct user_totals *totals);
void user_totals_clear(struct user_totals *totals);

/* Something of that user's has changed its size. */
void user_totals_update(struct user_totals *totals, uint32_t uid, size_t old_bytes,
                        size_t new_bytes);
size_t user_totals_get(const struct user_totals *totals, uint32_t uid);
