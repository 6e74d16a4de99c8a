/*
 * Symbolizes the JIT code that a forked process inherited, from its ancestors' perf maps.
 *
 * After a fork, parent and child put different code at the same addresses, so only the lines that
 * were written before the fork may be used. Lines have no timestamps, but a map only grows, so the
 * usable lines are those within the size that the map had at the fork.
 */
#pragma once

#include "daemon/runtimes/perf-map/map-file.h"

#define INHERITED_MAPS_MAX 4

struct inherited_map {
    struct map_file map; /* holds no descriptor */
    int64_t forked_ns;
    uint64_t inode; /* 0 if the ancestor had no map */
    /* The map's size at the fork lies between `size_before` and `size_after`, which is read just
     * after the fork. */
    uint64_t size_before;
    uint64_t size_after;
    bool has_size_after;
};

/* A zeroed struct is empty. The struct owns nothing, so it may be copied. */
struct inherited_maps {
    size_t count;
    struct inherited_map ancestors[INHERITED_MAPS_MAX]; /* the parent's map is first */
    bool had_own_map;
};

/* Returns the maps that a child inherits by a fork at `forked_ns`. `parent` is the parent's own
 * map, last refreshed at `refreshed_ns`, and `of_parent` is what the parent inherited. */
struct inherited_maps inherited_maps_of_child(const struct map_file *parent, int64_t refreshed_ns,
                                              const struct inherited_maps *of_parent,
                                              int64_t forked_ns);

/* Looks in the ancestors' maps for each of `matches` that the process's own map did not cover. Call
 * it with a `count` of 0 as soon as possible after the fork, to record the maps' sizes. May
 * block. */
void inherited_maps_scan(struct inherited_maps *maps, const struct map_file *own, bool has_own_map,
                         struct perf_map_match *matches, size_t count);
