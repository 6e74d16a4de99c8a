#include "daemon/os/procfs/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "daemon/os/procfs/neighbours.h"
#include "daemon/os/procfs/process.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

bool procfs_parse_mapping(char *line, struct procfs_mapping *mapping)
{
    char permissions[5] = "";
    unsigned major = 0;
    unsigned minor = 0;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
               &mapping->start, &mapping->end, permissions, &mapping->offset, &major, &minor,
               &mapping->inode, &path_at) != 7)
        return false;
    mapping->device = makedev(major, minor);
    mapping->is_executable = permissions[2] == 'x';
    mapping->is_shared = permissions[3] == 's';
    mapping->neighbour = NULL;
    mapping->path = line + path_at;
    mapping->path[MIN(strcspn(mapping->path, "\n"), PATH_MAX)] = '\0';
    return true;
}

static void mapping_clear(void *pointer)
{
    struct procfs_mapping *mapping = pointer;
    g_free(mapping->path);
    if (mapping->neighbour)
        g_free(mapping->neighbour->path);
    g_free(mapping->neighbour);
}

GArray *procfs_read_executable_mappings(uint32_t pid, uint32_t tid)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct procfs_mapping));
    g_array_set_clear_func(mappings, mapping_clear);
    struct neighbour_search *search = neighbour_search_new(mappings);
    g_autofree char *path = procfs_path(pid, "task/%u/maps", tid);
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t room = 0;
    while (file && mappings->len < PROCFS_MAPPINGS_MAX && getline(&line, &room, file) > 0) {
        struct procfs_mapping mapping;
        /* [vsyscall] lies in the kernel's half of the address space, and is not the process's. */
        if (!procfs_parse_mapping(line, &mapping) || mapping.start > INT64_MAX)
            continue;
        if (mapping.is_executable) {
            mapping.path = g_strdup(mapping.path);
            g_array_append_val(mappings, mapping);
        }
        neighbour_search_add(search, &mapping);
    }
    neighbour_search_add_program(search, tid);
    neighbour_search_free(search);
    return mappings;
}

bool procfs_find_mapping(uint32_t tid, uint64_t address, struct procfs_mapping *mapping)
{
    g_autofree char *path = procfs_path(tid, "maps");
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t room = 0;
    while (file && getline(&line, &room, file) > 0 && procfs_parse_mapping(line, mapping)) {
        mapping->path = NULL;
        if (address < mapping->end)
            return address >= mapping->start;
    }
    return false;
}
