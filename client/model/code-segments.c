#include "client/model/code-segments.h"

#include <inttypes.h>
#include <stdio.h>

struct address_map address_map_stated(const struct dictionary *dictionary, uint32_t module)
{
    struct address_map map = {0};
    const char *text =
        dictionary_string(dictionary, dictionary_module(dictionary, module)->segments);
    for (int length; map.count < CODE_SEGMENTS_MAX; map.count++, text += length) {
        struct code_segment *segment = &map.segments[map.count];
        if (sscanf(text, "%16" SCNx64 ",%16" SCNx64 ",%16" SCNx64 "%n", &segment->offset,
                   &segment->size, &segment->address, &length) != 3)
            break;
    }
    return map;
}

bool address_map_find(const struct address_map *map, uint64_t offset, uint64_t *address)
{
    for (const struct code_segment *at = map->segments; at < map->segments + map->count; at++) {
        if (offset >= at->offset && offset - at->offset < at->size) {
            *address = offset - at->offset + at->address;
            return true;
        }
    }
    return false;
}
