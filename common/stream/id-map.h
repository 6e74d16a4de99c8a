/*
 * What a stream's ids of one kind stand for in a reader's dictionary. Ids come in runs, with gaps
 * where chunks are missing; a gap takes no memory, however wide a stream claims that it is.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct id_target {
    uint32_t id;    /* the dictionary's */
    uint32_t depth; /* of a stack or a process: 1 at a root */
};

struct id_run {
    uint32_t first_id;
    uint32_t first_index; /* in `targets` */
};

/* Zeros are an empty map. */
struct id_map {
    struct id_target *targets;
    struct id_run *runs;
    size_t count;
    size_t run_count;
    uint32_t last_id;
};

/* Frees what it holds, and leaves it empty. */
void id_map_clear(struct id_map *map);
size_t id_map_bytes(const struct id_map *map);

/* `id` is greater than last_id. */
void id_map_add(struct id_map *map, uint32_t id, struct id_target target);

const struct id_target *id_map_search(const struct id_map *map, uint32_t id);

/* NULL when it was never added. Valid until the next is. */
static inline const struct id_target *id_map_find(const struct id_map *map, uint32_t id)
{
    if (G_LIKELY(map->count == map->last_id))
        return id && id <= map->last_id ? &map->targets[id - 1] : NULL;
    return id_map_search(map, id);
}
