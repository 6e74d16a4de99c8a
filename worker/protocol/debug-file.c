#include "worker/protocol/debug-file.h"

#include <limits.h>
#include <string.h>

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

/* The file is where it was built, or it has been moved along with the module. */
static void add_split_unit_paths(GPtrArray *paths, const char *directory, const char *name)
{
    g_ptr_array_add(paths, g_build_filename(g_path_is_absolute(name) ? "" : directory, name, NULL));
    g_autofree char *base_name = g_path_get_basename(name);
    add_link_paths(paths, directory, base_name);
}

GPtrArray *debug_file_list_paths(enum debug_file_kind kind, const char *name,
                                 const char *module_path)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    size_t length = strlen(name);
    if ((length == 0 && kind != DEBUG_FILE_PACKAGE) || length >= PATH_MAX)
        return paths;

    g_autofree char *directory = g_path_get_dirname(module_path);
    if (kind == DEBUG_FILE_BY_BUILD_ID) {
        if (length > 2 && strspn(name, "0123456789abcdef") == length)
            g_ptr_array_add(
                paths, g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", name, name + 2));
    } else if (kind == DEBUG_FILE_BY_LINK) {
        if (!strchr(name, '/'))
            add_link_paths(paths, directory, name);
    } else if (kind == DEBUG_FILE_PACKAGE) {
        g_autofree char *module_name = g_path_get_basename(module_path);
        g_autofree char *package_name = g_strconcat(module_name, ".dwp", NULL);
        add_link_paths(paths, directory, package_name);
    } else if (kind == DEBUG_FILE_SPLIT_UNIT) {
        add_split_unit_paths(paths, directory, name);
    } else if (g_path_is_absolute(name)) {
        g_ptr_array_add(paths, g_strdup(name));
    } else {
        add_relative_paths(paths, directory, name);
    }
    return paths;
}
