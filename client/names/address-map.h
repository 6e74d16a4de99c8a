/* Maps a module's locations, which are file offsets, to the addresses that debug files speak of. */
#pragma once

#include <glib.h>

#include "client/model/code-segments.h"
#include "proto/worker.pb-c.h"

/*
 * Returns the stated map, or else derives one for a file with the module's build-id. `file` is the
 * worker's description of it. Its own offsets count only if `is_the_file_that_ran`, because tools
 * such as patchelf move code and keep the build-id. `locations` (uint32_t) are the module's.
 */
struct address_map address_map_derive(const struct dictionary *dictionary, uint32_t module,
                                      const GArray *locations, const Profd__WorkerReply *file,
                                      bool is_the_file_that_ran);
