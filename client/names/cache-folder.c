#include "client/names/cache-folder.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdbool.h>

#include "common/compare.h"

struct cache_folder {
    bool is_prepared;
    char *path;    /* NULL if there is no usable folder */
    char *program; /* the version of the running executable */
    bool has_grown;
};

struct cached_file {
    char *path;
    time_t used;
    off_t bytes;
};

char *cache_file_version(const struct stat *status)
{
    return g_strdup_printf("%jx:%jx:%jx:%jx.%lx:%jx.%lx", (uintmax_t)status->st_dev,
                           (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
                           (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                           (uintmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

struct cache_folder *cache_folder_new(void)
{
    return g_new0(struct cache_folder, 1);
}

static bool is_another_users(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != 0 && status.st_uid != geteuid();
}

char **cache_environment(void)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *own_home = user ? user->pw_dir : "/";
    g_autofree char *given = g_canonicalize_filename(g_get_user_cache_dir(), NULL);
    g_autofree char *parent = g_path_get_dirname(given);
    g_autofree char *own = g_build_filename(own_home, ".cache", NULL);
    char **environment =
        g_environ_setenv(g_get_environ(), "XDG_CACHE_HOME",
                         is_another_users(parent) || is_another_users(given) ? own : given, TRUE);
    return g_environ_setenv(environment, "HOME", own_home, is_another_users(g_get_home_dir()));
}

static void prepare(struct cache_folder *cache)
{
    cache->is_prepared = true;
    g_auto(GStrv) environment = cache_environment();
    g_autofree char *path =
        g_build_filename(g_environ_getenv(environment, "XDG_CACHE_HOME"), "profd", NULL);
    struct stat program;
    struct stat status;
    if (g_mkdir_with_parents(path, 0700) != 0 || lstat(path, &status) != 0 ||
        status.st_uid != geteuid() || (S_ISDIR(status.st_mode) && (status.st_mode & 0022)) ||
        stat("/proc/self/exe", &program) != 0)
        return;
    cache->path = g_steal_pointer(&path);
    cache->program = cache_file_version(&program);
}

char *cache_folder_path(struct cache_folder *cache, const char *key)
{
    if (!cache->is_prepared)
        prepare(cache);
    if (!cache->path)
        return NULL;
    g_autofree char *whole_key = g_strconcat(cache->program, "\n", key, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole_key, -1);
    return g_build_filename(cache->path, name, NULL);
}

void *cache_folder_read(struct cache_folder *cache, const char *key,
                        const ProtobufCMessageDescriptor *type)
{
    g_autofree char *path = cache_folder_path(cache, key);
    g_autofree char *bytes = NULL;
    size_t size;
    if (!path || !g_file_get_contents(path, &bytes, &size, NULL) || !size)
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return protobuf_c_message_unpack(type, NULL, size, (uint8_t *)bytes);
}

void cache_folder_write(struct cache_folder *cache, const char *key,
                        const ProtobufCMessage *message)
{
    g_autofree char *path = cache_folder_path(cache, key);
    if (!path)
        return;
    /* GLib waits for the disk only when it replaces a file, and a cache is not worth that wait. */
    unlink(path);
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > CACHE_FILE_MAX_BYTES)
        return;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    protobuf_c_message_pack(message, bytes);
    cache->has_grown |= g_file_set_contents_full(
        path, (char *)bytes, (gssize)size,
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL);
}

static int compare_latest_first(const void *left, const void *right)
{
    return ORDER(((const struct cached_file *)right)->used,
                 ((const struct cached_file *)left)->used);
}

static void evict(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct cached_file));
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        struct stat status = {0};
        char *path = g_build_filename(folder, name, NULL);
        lstat(path, &status);
        g_array_append_vals(files, &(struct cached_file){path, status.st_mtime, status.st_size}, 1);
    }
    g_array_sort(files, compare_latest_first);
    uint64_t bytes = 0;
    for (guint i = 0; i < files->len; i++) {
        const struct cached_file *file = &g_array_index(files, struct cached_file, i);
        bytes += file->bytes;
        if (i >= CACHE_MAX_FILES || bytes > CACHE_MAX_BYTES)
            unlink(file->path);
        g_free(file->path);
    }
}

void cache_folder_trim(struct cache_folder *cache)
{
    if (cache->has_grown)
        evict(cache->path);
    cache->has_grown = false;
}

void cache_folder_free(struct cache_folder *cache)
{
    cache_folder_trim(cache);
    g_free(cache->path);
    g_free(cache->program);
    g_free(cache);
}
