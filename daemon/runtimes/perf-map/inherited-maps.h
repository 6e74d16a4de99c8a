/*
 * Names the generated code that a forked process inherited, from its ancestors' perf maps.
 *
 * After a fork, parent and child put different code at the same addresses, so only the lines that
 * were written before it may be used. Lines have no times, but a map only grows: those lines are
 * the ones within the size that the map had at the fork.
 */
#pragma once

#include "daemon/runtimes/perf-map/map-file.h"

#define INHERITED_MAPS_MAX 4

struct inherited_map {
    struct map_file map; /* holds no descriptor */
    int64_t forked_ns;
    uint64_t inode; /* 0 if the ancestor had no map */
    /* Its size at the fork lies between these two. The second is read just after the fork. */
    uint64_t size_before;
    uint64_t size_after;
    bool has_size_after;
};

/* Starts as zeros, and is a plain value. */
struct inherited_maps {
    size_t count;
    struct inherited_map ancestors[INHERITED_MAPS_MAX]; /* the parent's first */
    bool had_own_map;
};

/* Those of a child that was forked at `forked_ns`. `parent` was last refreshed at `refreshed_ns`.
 */
struct inherited_maps inherited_maps_of_child(const struct map_file *parent, int64_t refreshed_ns,
                                              const struct inherited_maps *of_parent,
                                              int64_t forked_ns);

/* Names the matches that no line of the process's own map has covered. Call it with no matches as
 * soon as possible after the fork. May block. */
void inherited_maps_scan(struct inherited_maps *maps, const struct map_file *own, bool has_own_map,
                         struct perf_map_match *matches, size_t count);
