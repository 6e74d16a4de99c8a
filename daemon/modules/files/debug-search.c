#include "daemon/modules/files/debug-search.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/scoped.h"
#include "daemon/os/path-fd.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

static void add_link_paths(GPtrArray *paths, const char *directory, const char *name)
{
    g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    g_ptr_array_add(paths, g_build_filename(directory, ".debug", name, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, name, NULL));
    /* Packages still put debug files under /lib and /bin, even where those are links into /usr. */
    if (g_str_has_prefix(directory, "/usr/"))
        g_ptr_array_add(paths,
                        g_build_filename(DEBUG_DIRECTORY, directory + strlen("/usr"), name, NULL));
}

/* `name` is relative to the debug file that refers to it, which may be in any of the usual
 * folders. */
static void add_relative_paths(GPtrArray *paths, const char *directory, const char *name)
{
    add_link_paths(paths, directory, name);
    const char *shared = strstr(name, ".dwz/");
    if (shared)
        g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, shared, NULL));
}

static GPtrArray *list_paths(const struct debug_search *search)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *name = search->name;
    size_t length = strlen(name);
    if (length == 0 || length >= PATH_MAX)
        return paths;

    g_autofree char *directory = g_path_get_dirname(search->module_path);
    if (search->kind == DEBUG_FILE_BY_BUILD_ID) {
        if (length > 2 && strspn(name, "0123456789abcdef") == length)
            g_ptr_array_add(
                paths, g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", name, name + 2));
    } else if (search->kind == DEBUG_FILE_BY_LINK) {
        if (!strchr(name, '/'))
            add_link_paths(paths, directory, name);
    } else if (g_path_is_absolute(name)) {
        g_ptr_array_add(paths, g_strdup(name));
    } else {
        add_relative_paths(paths, directory, name);
    }
    return paths;
}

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
    g_autoptr(GPtrArray) paths = list_paths(search);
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
