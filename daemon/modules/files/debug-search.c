#include "daemon/modules/files/debug-search.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>

#include "common/scoped.h"
#include "daemon/modules/file-id.h"
#include "daemon/os/path-fd.h"

static int find_candidate(const struct debug_search *search, int root_fd, const char *path)
{
    /* Symbolic links are followed only in .build-id, which some distributions fill with them. */
    int flags = search->kind == DEBUG_FILE_BY_BUILD_ID ? 0 : O_NOFOLLOW;
    scoped_fd int fd = path_fd_open_in_root(root_fd, path, flags);
    struct file_version version;
    /* Empty files are skipped: files in /proc have no size, and reading some has side effects. */
    if (fd < 0 || !path_fd_version(fd, &version) || version.size == 0)
        return -1;
    bool is_trusted = version.owner_uid == search->owner_uid ||
                      (version.owner_uid == 0 && (version.mode & S_IROTH));
    return is_trusted ? g_steal_fd(&fd) : -1;
}

int debug_search_find(const struct debug_search *search)
{
    g_autoptr(GPtrArray) paths =
        debug_file_list_paths(search->kind, search->name, search->module_path);
    scoped_fd int own_root = path_fd_of_own_root();
    const int roots[] = {own_root, search->root_fd};
    unsigned found = 0;
    for (size_t root = 0; root < G_N_ELEMENTS(roots); root++) {
        for (guint i = 0; i < paths->len; i++) {
            scoped_fd int fd = find_candidate(search, roots[root], paths->pdata[i]);
            if (fd >= 0 && found++ == search->index)
                return g_steal_fd(&fd);
        }
    }
    return -1;
}

struct debug_candidates debug_search_list(const struct debug_search *search)
{
    struct debug_candidates list = {0};
    struct debug_search next = *search;
    for (; list.count < DEBUG_CANDIDATES_MAX; list.count++) {
        next.index = list.count;
        scoped_fd int fd = debug_search_find(&next);
        struct file_version version;
        if (fd < 0 || !path_fd_version(fd, &version))
            break;
        /* The device is left out, because each container of one image has its own. */
        const uint64_t parts[] = {version.inode, version.size, version.modified_ns,
                                  version.changed_ns};
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            list.files[list.count].id = file_id_mix(list.files[list.count].id, parts[i]);
        list.files[list.count].changed_ns = version.changed_ns;
    }
    return list;
}
