/* Maps a module's locations, which are file offsets, to the addresses that debug files speak of. */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/file-part.h"

struct code_segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
};

struct address_map {
    struct code_segment segments[CODE_SEGMENTS_MAX];
    size_t count; /* 0 if nothing can be mapped for certain */
};

/* Returns the map that the profile states. Profiles of the first release have none. */
struct address_map address_map_stated(const struct dictionary *dictionary, uint32_t module);

/*
 * Returns the stated map, or else derives one for a file with the module's build-id. `file` is the
 * worker's description of it. Its own offsets count only if `is_the_file_that_ran`, because tools
 * such as patchelf move code and keep the build-id. `locations` (uint32_t) are the module's.
 */
struct address_map address_map_derive(const struct dictionary *dictionary, uint32_t module,
                                      const GArray *locations, const Profd__WorkerReply *file,
                                      bool is_the_file_that_ran);

bool address_map_find(const struct address_map *map, uint64_t offset, uint64_t *address);
