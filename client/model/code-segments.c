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

const struct code_segment *address_map_segment(const struct address_map *map, uint64_t offset)
{
    for (const struct code_segment *at = map->segments; at < map->segments + map->count; at++)
        if (offset >= at->offset && offset - at->offset < at->size)
            return at;
    return NULL;
}

bool address_map_find(const struct address_map *map, uint64_t offset, uint64_t *address)
{
    const struct code_segment *segment = address_map_segment(map, offset);
    if (segment)
        *address = offset - segment->offset + segment->address;
    return segment != NULL;
}
