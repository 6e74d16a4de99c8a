#include "daemon/os/cgroup-paths.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/scoped.h"

/* A cgroup's id is also its file handle, of this type. */
#define FILEID_KERNFS 0xfe
#define CACHED_PATHS_MAX 4096

struct cgroup_paths {
    const char *mount_path;
    int mount_fd;
    GHashTable *by_id;
};

static void release_path(void *path)
{
    if (path)
        g_ref_string_release(path);
}

struct cgroup_paths *cgroup_paths_new(enum cgroup_version version)
{
    struct cgroup_paths *paths = g_new0(struct cgroup_paths, 1);
    paths->by_id = g_hash_table_new_full(NULL, NULL, NULL, release_path);
    struct statfs system;
    bool unified = statfs("/sys/fs/cgroup", &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
    paths->mount_path = version == CGROUP_V1 ? "/sys/fs/cgroup/pids"
                        : unified            ? "/sys/fs/cgroup"
                                             : "/sys/fs/cgroup/unified";
    paths->mount_fd = open(paths->mount_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return paths;
}

void cgroup_paths_free(struct cgroup_paths *paths)
{
    fd_close(&paths->mount_fd);
    g_hash_table_unref(paths->by_id);
    g_free(paths);
}

static GRefString *resolve(const struct cgroup_paths *paths, uint64_t id)
{
    g_autofree struct file_handle *handle = g_malloc(sizeof *handle + sizeof id);
    handle->handle_bytes = sizeof id;
    handle->handle_type = FILEID_KERNFS;
    memcpy(handle->f_handle, &id, sizeof id);
    scoped_fd int fd = open_by_handle_at(paths->mount_fd, handle, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return NULL;

    g_autofree char *path = procfs_read_fd_path(0, fd);
    if (!path || !g_str_has_prefix(path, paths->mount_path))
        return NULL;
    const char *inside = path + strlen(paths->mount_path);
    return g_ref_string_new_intern(*inside ? inside : "/");
}

GRefString *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id)
{
    void *path = NULL;
    if (g_hash_table_lookup_extended(paths->by_id, GSIZE_TO_POINTER(id), NULL, &path))
        return path;
    if (g_hash_table_size(paths->by_id) >= CACHED_PATHS_MAX)
        g_hash_table_remove_all(paths->by_id);
    path = resolve(paths, id);
    g_hash_table_insert(paths->by_id, GSIZE_TO_POINTER(id), path);
    return path;
}
