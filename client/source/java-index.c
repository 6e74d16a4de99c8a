#include "client/source/java-index.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/source/java-package.h"

/* The index is reference-counted, because its thread may hang on a file system for ever. */
struct java_index {
    char *folder;
    bool only_project;
    GMutex lock; /* guards the fields below until `is_closed`, after which none changes */
    GCond closed;
    bool is_closed;
    bool is_whole;
    GHashTable *files; /* GPtrArray of paths, by base name */
};

static bool is_project(const char *folder)
{
    static const char *const signs[] = {
        "src",
        ".git",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
        "build.sbt",
        "build.xml",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        g_autofree char *path = g_build_filename(folder, signs[i], NULL);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* Returns false if the caller has stopped waiting. `name` may be NULL, to ask only that. */
static bool add_file(struct java_index *index, const char *folder, const char *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&index->lock);
    if (index->is_closed || !name)
        return !index->is_closed;
    GPtrArray *paths = g_hash_table_lookup(index->files, name);
    if (!paths) {
        paths = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(index->files, g_strdup(name), paths);
    }
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    return true;
}

static bool is_searched(DIR *parent, const struct dirent *entry, dev_t device)
{
    struct stat status;
    return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && entry->d_name[0] != '.' &&
           strcmp(entry->d_name, "node_modules") != 0 &&
           fstatat(dirfd(parent), entry->d_name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) ==
               0 &&
           S_ISDIR(status.st_mode) && status.st_dev == device;
}

/* Returns false if it stopped at a limit. */
static bool search(struct java_index *index)
{
    struct stat top;
    if (stat(index->folder, &top) != 0 || (index->only_project && !is_project(index->folder)))
        return true;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(index->folder));
    size_t entries = 0;
    bool goes_on = true;
    for (guint i = 0; goes_on && i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        DIR *listing = opendir(folder);
        for (const struct dirent *entry; goes_on && listing && (entry = readdir(listing));) {
            bool is_folder = is_searched(listing, entry, top.st_dev);
            if (is_folder)
                g_ptr_array_add(folders, g_build_filename(folder, entry->d_name, NULL));
            bool is_source = !is_folder && java_is_source_name(entry->d_name);
            goes_on = add_file(index, folder, is_source ? entry->d_name : NULL) &&
                      ++entries < JAVA_INDEX_MAX_ENTRIES;
        }
        if (listing)
            closedir(listing);
    }
    return goes_on;
}

static void clear_index(void *data)
{
    struct java_index *index = data;
    g_free(index->folder);
    g_mutex_clear(&index->lock);
    g_cond_clear(&index->closed);
    g_hash_table_unref(index->files);
}

void java_index_free(struct java_index *index)
{
    g_atomic_rc_box_release_full(index, clear_index);
}

static void *run_search(void *data)
{
    struct java_index *index = data;
    bool is_whole = search(index);
    g_mutex_lock(&index->lock);
    if (!index->is_closed) {
        index->is_whole = is_whole;
        index->is_closed = true;
        g_cond_signal(&index->closed);
    }
    g_mutex_unlock(&index->lock);
    java_index_free(index);
    return NULL;
}

struct java_index *java_index_new(const char *folder, bool only_project)
{
    struct java_index *index = g_atomic_rc_box_new0(struct java_index);
    index->folder = g_strdup(folder);
    index->only_project = only_project;
    g_mutex_init(&index->lock);
    g_cond_init(&index->closed);
    index->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_thread_unref(g_thread_new("java-index", run_search, g_atomic_rc_box_acquire(index)));

    gint64 deadline_us = g_get_monotonic_time() + JAVA_INDEX_TIMEOUT_S * G_TIME_SPAN_SECOND;
    g_mutex_lock(&index->lock);
    while (!index->is_closed)
        if (!g_cond_wait_until(&index->closed, &index->lock, deadline_us))
            index->is_closed = true;
    g_mutex_unlock(&index->lock);
    return index;
}

const GPtrArray *java_index_find(const struct java_index *index, const char *name)
{
    return g_hash_table_lookup(index->files, name);
}

bool java_index_is_cut_short(const struct java_index *index)
{
    return !index->is_whole;
}
