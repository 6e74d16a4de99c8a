/* Reads how a profile says that a module's file offsets map to addresses. */
#pragma once

#include "common/stream/dictionary.h"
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

/* Returns NULL if no segment has the offset. */
const struct code_segment *address_map_segment(const struct address_map *map, uint64_t offset);
bool address_map_find(const struct address_map *map, uint64_t offset, uint64_t *address);
