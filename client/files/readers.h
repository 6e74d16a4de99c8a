/* The rule for files that a profile names: whose read access they need. */
#pragma once

#include "client/model/profile.h"

/*
 * Returns the `readers` of a struct guarded_read, for a file that belongs with the dictionary's
 * `module`: its owner, and `runner_uids` (uint32_t). A saved profile can claim any owner, so it
 * adds everyone, unless the user vouches for the file by naming its folder.
 */
GArray *readers_list(const struct profile *profile, uint32_t module, const GArray *runner_uids,
                     bool is_vouched_for);
