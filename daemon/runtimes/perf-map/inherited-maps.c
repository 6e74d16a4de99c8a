#include "daemon/runtimes/perf-map/inherited-maps.h"

#include <glib.h>

#include "common/clock.h"
#include "common/scoped.h"

/* A file's times are up to a jiffy early. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)

static bool is_unchanged_since_fork(const struct inherited_map *ancestor)
{
    return ancestor->map.version.changed_ns + FILE_TIME_SLACK_NS <
           ancestor->forked_ns + clock_epoch_ns();
}

struct inherited_maps inherited_maps_of_child(const struct map_file *parent, int64_t refreshed_ns,
                                              const struct inherited_maps *of_parent,
                                              int64_t forked_ns)
{
    struct inherited_maps maps = {.count = MIN(of_parent->count + 1, INHERITED_MAPS_MAX)};
    for (size_t i = 1; i < maps.count; i++)
        maps.ancestors[i] = of_parent->ancestors[i - 1];
    struct inherited_map *nearest = &maps.ancestors[0];
    *nearest = (struct inherited_map){*parent, forked_ns, .inode = parent->version.inode};
    nearest->map.own_root_fd = -1;
    if (refreshed_ns < forked_ns || is_unchanged_since_fork(nearest))
        nearest->size_before = parent->version.size;
    return maps;
}

/* The ancestor may have gone, and then the way to its /tmp is through its descendant. */
static int find_map(struct inherited_map *ancestor, const struct map_file *own)
{
    struct map_file *map = &ancestor->map;
    map->parent_pid = own->pid;
    if (map->folder.device == own->folder.device && map->folder.inode == own->folder.inode) {
        map->own_root_fd = path_fd_duplicate(own->own_root_fd);
        map->is_layer = own->is_layer;
    }
    int pin = map_file_find(map, -1);
    fd_close(&map->own_root_fd);
    return pin;
}

static void take_size_after(struct inherited_map *ancestor)
{
    const struct file_version *version = &ancestor->map.version;
    if (is_unchanged_since_fork(ancestor))
        ancestor->size_before = version->size;
    else if (version->inode != ancestor->inode)
        ancestor->size_before = 0;
    ancestor->inode = version->inode;
    ancestor->size_after = version->size;
    ancestor->has_size_after = true;
}

/*
 * A later line for the same address spoils an earlier one: the descendant may have written it,
 * through a descriptor that it inherited. A line from around the fork is believed only if it is the
 * only one, and the descendants list the code that they generate in maps of their own.
 */
static bool is_inherited(const struct inherited_map *ancestor, const struct perf_map_match *match,
                         bool descendants_have_maps)
{
    return match->line_end <= ancestor->size_before ||
           (descendants_have_maps && match->line_count == 1 &&
            match->line_end <= ancestor->size_after);
}

static void scan_ancestor(const struct inherited_map *ancestor, int pin, bool descendants_have_maps,
                          struct perf_map_match *matches, size_t count)
{
    g_autofree struct perf_map_match *found = g_new0(struct perf_map_match, count);
    for (size_t i = 0; i < count; i++)
        found[i].address = matches[i].address;
    map_file_scan(pin, found, count);
    for (size_t i = 0; i < count; i++) {
        if (matches[i].line_count || !is_inherited(ancestor, &found[i], descendants_have_maps))
            g_clear_pointer(&found[i].name, g_free);
        if (!matches[i].line_count)
            matches[i] = found[i];
    }
}

void inherited_maps_scan(struct inherited_maps *maps, const struct map_file *own, bool has_own_map,
                         struct perf_map_match *matches, size_t count)
{
    /* A map that has gone may have overridden any name of an older one. */
    bool is_reliable = has_own_map || !maps->had_own_map;
    bool descendants_have_maps = has_own_map;
    maps->had_own_map |= has_own_map;
    for (size_t i = 0; i < maps->count && is_reliable; i++) {
        struct inherited_map *ancestor = &maps->ancestors[i];
        if (ancestor->has_size_after && !count)
            continue;
        scoped_fd int pin = find_map(ancestor, own);
        if (!ancestor->has_size_after)
            take_size_after(ancestor);
        const struct file_version *version = &ancestor->map.version;
        is_reliable = !ancestor->inode ||
                      (version->inode == ancestor->inode && version->size >= ancestor->size_after);
        if (is_reliable && ancestor->inode)
            scan_ancestor(ancestor, pin, descendants_have_maps, matches, count);
        descendants_have_maps &= ancestor->inode != 0;
    }
}
