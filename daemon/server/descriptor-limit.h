/* Limits clients to a share of RLIMIT_NOFILE, so that enough file descriptors are left for
 * sampling, symbolizing and history. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns RLIMIT_NOFILE less the descriptors that the daemon always holds. */
int64_t descriptor_limit_spare(void);
/* Fails if there are too few spare descriptors for the daemon to run. */
bool descriptor_limit_check(GError **error);
/* Fails unless there is room for another connection, given that `open` are open already. */
bool descriptor_limit_admits(int64_t spare, uint32_t open, bool privileged, GError **error);
