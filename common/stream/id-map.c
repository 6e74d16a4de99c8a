#include "common/stream/id-map.h"

#include "common/search.h"

void id_map_clear(struct id_map *map)
{
    g_free(map->targets);
    g_free(map->runs);
    *map = (struct id_map){0};
}

size_t id_map_bytes(const struct id_map *map)
{
    return map->count * sizeof *map->targets + map->run_count * sizeof *map->runs;
}

/* Makes room for one more element. The capacity doubles, so the array is full when `count` is 0 or
 * a power of two. */
static void *make_room(void *array, size_t count, size_t element_bytes)
{
    return count & (count - 1) ? array : g_realloc_n(array, MAX(count * 2, 1), element_bytes);
}

void id_map_add(struct id_map *map, uint32_t id, struct id_target target)
{
    if (!map->run_count || id != map->last_id + 1) {
        map->runs = make_room(map->runs, map->run_count, sizeof *map->runs);
        map->runs[map->run_count++] = (struct id_run){.first_id = id, .first_index = map->count};
    }
    map->targets = make_room(map->targets, map->count, sizeof *map->targets);
    map->targets[map->count++] = target;
    map->last_id = id;
}

const struct id_target *id_map_search(const struct id_map *map, uint32_t id)
{
    size_t after = LOWER_BOUND(i, map->run_count, map->runs[i].first_id <= id);
    if (!after)
        return NULL;
    const struct id_run *run = &map->runs[after - 1];
    size_t index = (size_t)run->first_index + (id - run->first_id);
    size_t end_index = after < map->run_count ? map->runs[after].first_index : map->count;
    return index < end_index ? &map->targets[index] : NULL;
}
