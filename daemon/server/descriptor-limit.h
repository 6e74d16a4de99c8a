/* Clients' share of RLIMIT_NOFILE, which leaves enough for sampling, names and history. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The descriptors that the limit allows beyond the reserved ones and those of each CPU. */
int64_t descriptor_limit_spare(void);
/* Fails if those are too few to run with. */
bool descriptor_limit_check(GError **error);
/* Whether there is room for one more connection, beside `open` of them. */
bool descriptor_limit_admits(int64_t spare, uint32_t open, bool privileged, GError **error);
