#include "daemon/os/procfs/mount-info.h"

#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "daemon/os/path-fd.h"
#include "daemon/os/procfs/process.h"

/* The most lines to read. Any user can make 100,000 mounts, but a container has a few dozen. */
#define LINES_MAX 8192

enum {
    FIELD_DEVICE = 2,
    FIELD_ROOT,
    FIELD_POINT,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* g_strcompress() warns about a trailing backslash, which is left when an overlay's option is split
 * at an escaped colon. */
static char *unescape(const char *text)
{
    return g_str_has_suffix(text, "\\") ? g_strdup(text) : g_strcompress(text);
}

static void add_layers(GPtrArray *layers, const char *options)
{
    g_auto(GStrv) settings = g_strsplit(options, ",", -1);
    for (char **setting = settings; *setting; setting++) {
        const char *value = strchr(*setting, '=');
        bool is_upper = g_str_has_prefix(*setting, "upperdir=");
        if (!value || !(is_upper || g_str_has_prefix(*setting, "lowerdir")))
            continue;
        g_auto(GStrv) folders = g_strsplit(value + 1, ":", -1);
        for (char **folder = folders; *folder; folder++)
            if (g_path_is_absolute(*folder))
                g_ptr_array_insert(layers, is_upper ? 0 : -1, unescape(*folder));
    }
}

struct mount_info *mount_info_parse(const char *line)
{
    /* Spaces in paths are escaped in octal. The type, source and options follow a lone dash. */
    const char *dash = strstr(line, " - ");
    g_auto(GStrv) fields = g_strsplit(line, " ", FIELD_POINT + 2);
    g_auto(GStrv) details = g_strsplit(dash ? dash + strlen(" - ") : "", " ", 3);
    unsigned major;
    unsigned minor;
    if (g_strv_length(fields) <= FIELD_POINT || g_strv_length(details) < 3 ||
        sscanf(fields[FIELD_DEVICE], "%u:%u", &major, &minor) != 2)
        return NULL;

    struct mount_info *mount = g_new(struct mount_info, 1);
    *mount = (struct mount_info){
        .device = makedev(major, minor),
        .root = unescape(fields[FIELD_ROOT]),
        .point = unescape(fields[FIELD_POINT]),
        .layers = g_ptr_array_new_with_free_func(g_free),
    };
    if (g_str_equal(details[0], "overlay"))
        add_layers(mount->layers, g_strchomp(details[2]));
    return mount;
}

struct mount_info *mount_info_find(uint32_t task, int path_fd)
{
    uint64_t id = path_fd_mount_id(path_fd);
    g_autofree char *path = procfs_path(task, "mountinfo");
    g_autoptr(FILE) mounts = id ? fopen(path, "re") : NULL;
    g_autofree char *line = NULL;
    size_t size = 0;
    for (int i = 0; mounts && i < LINES_MAX && getline(&line, &size, mounts) > 0; i++)
        if (g_ascii_strtoull(line, NULL, 10) == id)
            return mount_info_parse(line);
    return NULL;
}

void mount_info_free(struct mount_info *mount)
{
    g_ptr_array_unref(mount->layers);
    g_free(mount->point);
    g_free(mount->root);
    g_free(mount);
}

char *mount_info_inner_path(const struct mount_info *mount, const char *path)
{
    size_t length = g_str_equal(mount->point, "/") ? 0 : strlen(mount->point);
    if (strncmp(path, mount->point, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return g_build_filename(mount->root, path + length, NULL);
}
