/*
 * Maps a stream's ids of one kind to the ids of a reader's dictionary. The stream's ids come in
 * runs, with gaps where chunks are missing. A gap takes no memory, however wide the stream says it
 * is.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct id_target {
    uint32_t id;    /* in the dictionary */
    uint32_t depth; /* of a stack or a process: 1 at a root. Of a shape: its steps. */
};

struct id_run {
    uint32_t first_id;
    uint32_t first_index; /* in `targets` */
};

/* All zeros is an empty map. */
struct id_map {
    struct id_target *targets;
    struct id_run *runs;
    size_t count;
    size_t run_count;
    uint32_t last_id;
};

/* Frees the map's contents, and leaves it empty. */
void id_map_clear(struct id_map *map);
size_t id_map_bytes(const struct id_map *map);

/* `id` must be greater than `last_id`. */
void id_map_add(struct id_map *map, uint32_t id, struct id_target target);

const struct id_target *id_map_search(const struct id_map *map, uint32_t id);

/* Returns NULL if `id` was never added. The result is valid until the next id_map_add(). */
static inline const struct id_target *id_map_find(const struct id_map *map, uint32_t id)
{
    if (G_LIKELY(map->count == map->last_id))
        return id && id <= map->last_id ? &map->targets[id - 1] : NULL;
    return id_map_search(map, id);
}
