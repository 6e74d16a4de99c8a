#include "client/files/fuse-mounts.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

/* The kernel follows no more links in one path. */
#define LINKS_MAX 40

GHashTable *fuse_mounts_list(void)
{
    GHashTable *mounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FILE *table = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; table && (mount = getmntent(table));)
        if (g_str_has_prefix(mount->mnt_type, "fuse"))
            g_hash_table_add(mounts, g_strdup(mount->mnt_dir));
    if (table)
        endmntent(table);
    return mounts;
}

bool fuse_mounts_are_entered(GHashTable *mounts, const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return false;
    g_autofree char *folder = g_path_is_absolute(path) ? g_strdup("/") : g_get_current_dir();
    g_autoptr(GString) rest = g_string_new(path);
    for (int links = 0; g_hash_table_size(mounts) && rest->len && links <= LINKS_MAX;) {
        g_autofree char *name = g_strndup(rest->str, strcspn(rest->str, "/"));
        g_string_erase(rest, 0, (gssize)MIN(strlen(name) + 1, rest->len));
        g_autofree char *next = g_canonicalize_filename(name, folder);
        if (g_hash_table_contains(mounts, next) && strcmp(next, "/") != 0)
            return true;
        g_autofree char *target = g_file_read_link(next, NULL);
        if (target) {
            g_string_prepend(g_string_prepend_c(rest, '/'), target);
            links++;
        }
        if (!target || g_path_is_absolute(target)) {
            g_free(folder);
            folder = target ? g_strdup("/") : g_steal_pointer(&next);
        }
    }
    return false;
}
