#include "daemon/runtimes/perf-map/inherited-maps.h"

#include <glib.h>

#include "common/clock.h"
#include "common/scoped.h"

/* A file's timestamps can be up to a jiffy early. */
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

/* Returns an O_PATH descriptor of the ancestor's map, or -1. If the ancestor has exited, its /tmp
 * is reached through the descendant, whose map is `own`. */
static int find_map(struct inherited_map *ancestor, const struct map_file *own)
{
    struct map_file *map = &ancestor->map;
    map->parent_pid = own->pid;
    if (map->folder.device == own->folder.device && map->folder.inode == own->folder.inode) {
        map->own_root_fd = path_fd_duplicate(own->own_root_fd);
        map->is_layer = own->is_layer;
    }
    int path_fd = map_file_find(map, -1);
    fd_close(&map->own_root_fd);
    return path_fd;
}

static void record_size_after(struct inherited_map *ancestor)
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
 * Whether the last line for an address in the ancestor's map describes inherited code.
 *
 * A line from before the fork does. A line from after the fork does not, and it makes earlier lines
 * for the address unusable too, because the descendant may have written it through an inherited
 * descriptor. A line from around the time of the fork is trusted only if it is the only line for
 * the address, and the descendants list their new code in their own maps.
 */
static bool is_inherited(const struct inherited_map *ancestor, const struct perf_map_match *match,
                         bool descendants_have_maps)
{
    return match->line_end <= ancestor->size_before ||
           (descendants_have_maps && match->line_count == 1 &&
            match->line_end <= ancestor->size_after);
}

static void scan_ancestor(const struct inherited_map *ancestor, int path_fd,
                          bool descendants_have_maps, struct perf_map_match *matches, size_t count)
{
    g_autofree struct perf_map_match *found = g_new0(struct perf_map_match, count);
    for (size_t i = 0; i < count; i++)
        found[i].address = matches[i].address;
    map_file_scan(path_fd, found, count);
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
    /* The scan stops at a map that has disappeared or been replaced, because that map may have
     * overridden any name in an older ancestor's map. */
    bool is_reliable = has_own_map || !maps->had_own_map;
    bool descendants_have_maps = has_own_map;
    maps->had_own_map |= has_own_map;
    for (size_t i = 0; i < maps->count && is_reliable; i++) {
        struct inherited_map *ancestor = &maps->ancestors[i];
        if (ancestor->has_size_after && !count)
            continue;
        scoped_fd int path_fd = find_map(ancestor, own);
        if (!ancestor->has_size_after)
            record_size_after(ancestor);
        const struct file_version *version = &ancestor->map.version;
        is_reliable = !ancestor->inode ||
                      (version->inode == ancestor->inode && version->size >= ancestor->size_after);
        if (is_reliable && ancestor->inode)
            scan_ancestor(ancestor, path_fd, descendants_have_maps, matches, count);
        descendants_have_maps &= ancestor->inode != 0;
    }
}
