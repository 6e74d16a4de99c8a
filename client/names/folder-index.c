#include "client/names/folder-index.h"

#include <elf.h>
#include <fcntl.h>
#include <fts.h>

#include "common/error.h"
#include "proto/name-cache.pb-c.h"

struct folder_index {
    const GPtrArray *folders;
    GPtrArray *files; /* struct folder_file */
    GHashTable *by_name;
    GHashTable *by_build_id;
    const char *cut_short;
    char *unreadable;
    bool has_read_cache;
    guint identified; /* the files before this one are in `by_build_id` */
};

static void folder_file_free(void *pointer)
{
    struct folder_file *file = pointer;
    g_free(file->path);
    g_free(file->version);
    g_free(file->build_id);
    g_free(file);
}

static void add_to(GHashTable *table, const char *key, struct folder_file *file)
{
    GPtrArray *files = g_hash_table_lookup(table, key);
    if (!files)
        g_hash_table_insert(table, (char *)key, files = g_ptr_array_new());
    g_ptr_array_add(files, file);
}

static int compare_names(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Links to folders are not followed, because they can lead in circles, or to the whole machine. */
static void walk(struct folder_index *index, char *folder)
{
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                         compare_names);
    size_t count = 0;
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_DP && ++count > FOLDER_MAX_ENTRIES) {
            index->cut_short = folder;
            break;
        }
        if (entry->fts_info == FTS_DNR && !index->unreadable)
            index->unreadable = g_strdup(entry->fts_path);
        struct stat status = *entry->fts_statp;
        bool is_link = entry->fts_info == FTS_SL;
        if ((is_link ? stat(entry->fts_path, &status) != 0 : entry->fts_info != FTS_F) ||
            !S_ISREG(status.st_mode))
            continue;
        struct folder_file *file = g_new(struct folder_file, 1);
        *file = (struct folder_file){g_strdup(entry->fts_path), is_link ? NULL : folder,
                                     cache_file_version(&status), NULL, status.st_size};
        if (status.st_size < (off_t)sizeof(Elf32_Ehdr))
            file->build_id = g_strdup("");
        g_ptr_array_add(index->files, file);
        add_to(index->by_name, file->path + entry->fts_pathlen - entry->fts_namelen, file);
    }
    if (tree)
        fts_close(tree);
}

struct folder_index *folder_index_new(const GPtrArray *folders)
{
    GDestroyNotify free_files = (GDestroyNotify)g_ptr_array_unref;
    struct folder_index *index = g_new(struct folder_index, 1);
    *index = (struct folder_index){
        .folders = folders,
        .files = g_ptr_array_new_with_free_func(folder_file_free),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_files),
        .by_build_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_files),
    };
    for (guint i = 0; i < folders->len; i++)
        walk(index, folders->pdata[i]);
    return index;
}

void folder_index_free(struct folder_index *index)
{
    g_hash_table_unref(index->by_build_id);
    g_hash_table_unref(index->by_name);
    g_ptr_array_unref(index->files);
    g_free(index->unreadable);
    g_free(index);
}

static char *cache_key(const struct folder_index *index)
{
    GString *key = g_string_new("folders");
    for (guint i = 0; i < index->folders->len; i++)
        g_string_append_printf(key, "\n%s", (char *)index->folders->pdata[i]);
    return g_string_free(key, FALSE);
}

static void read_cache(struct folder_index *index, struct cache_folder *cache)
{
    g_autofree char *key = cache_key(index);
    Profd__CachedFolder *cached = cache_folder_read(cache, key, &profd__cached_folder__descriptor);
    if (!cached)
        return;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < MIN(cached->n_versions, cached->n_build_ids); i++)
        g_hash_table_insert(known, cached->versions[i], cached->build_ids[i]);
    for (guint i = 0; i < index->files->len; i++) {
        struct folder_file *file = index->files->pdata[i];
        file->build_id = file->build_id ?: g_strdup(g_hash_table_lookup(known, file->version));
    }
    profd__cached_folder__free_unpacked(cached, NULL);
}

static void write_cache(const struct folder_index *index, struct cache_folder *cache)
{
    g_autofree char **versions = g_new(char *, index->files->len);
    g_autofree char **build_ids = g_new(char *, index->files->len);
    Profd__CachedFolder cached = PROFD__CACHED_FOLDER__INIT;
    cached.versions = versions;
    cached.build_ids = build_ids;
    for (guint i = 0; i < index->files->len; i++) {
        const struct folder_file *file = index->files->pdata[i];
        if (!file->build_id)
            continue;
        versions[cached.n_versions++] = file->version;
        build_ids[cached.n_build_ids++] = file->build_id;
    }
    g_autofree char *key = cache_key(index);
    cache_folder_write(cache, key, &cached.base);
}

/* Returns NULL if it was stopped. All the files share one worker, which has nothing to gain by
 * lying: another worker reads the build-id again before a file names anything. */
static char *read_build_id(const char *path, struct worker_starter *starter,
                           struct worker_session **session, struct worker_call call)
{
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    char magic[SELFMAG];
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        read(fd, magic, sizeof magic) != sizeof magic || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return g_strdup("");
    if (!*session && !(*session = worker_session_new(starter)))
        return NULL;

    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.file = 1;
    request.files_to_close = &request.file;
    request.n_files_to_close = 1;
    call.request = &request;
    call.fd = fd;
    g_autoptr(GError) error = NULL;
    const Profd__WorkerReply *reply = worker_session_call(*session, &call, &error);
    if (reply)
        return g_strdup(reply->build_id);
    g_clear_pointer(session, worker_session_free);
    return error->code == ERROR_CUT_SHORT ? NULL : g_strdup("");
}

bool folder_index_identify(struct folder_index *index, struct cache_folder *cache,
                           struct worker_starter *starter, struct waiter *waiter,
                           int64_t deadline_ns)
{
    if (index->identified == index->files->len)
        return true;
    if (!index->has_read_cache)
        read_cache(index, cache);
    index->has_read_cache = true;

    scoped(worker_session) session = NULL;
    bool has_read = false;
    for (; index->identified < index->files->len; index->identified++) {
        struct folder_file *file = index->files->pdata[index->identified];
        /* This is not cached, because the user can gain access to a file that does not change. */
        if (!file->build_id && access(file->path, R_OK) != 0) {
            index->unreadable = index->unreadable ?: g_strdup(file->path);
            continue;
        }
        if (!file->build_id) {
            waiter_describe(waiter, "Reading build-ids: file %u of %u", index->identified + 1,
                            index->files->len);
            struct worker_call call = {.waiter = waiter, .deadline_ns = deadline_ns};
            if (!(file->build_id = read_build_id(file->path, starter, &session, call)))
                break;
            has_read = true;
        }
        if (*file->build_id)
            add_to(index->by_build_id, file->build_id, file);
    }
    if (has_read)
        write_cache(index, cache);
    return index->identified == index->files->len;
}

const GPtrArray *folder_index_by_build_id(const struct folder_index *index, const char *build_id)
{
    return g_hash_table_lookup(index->by_build_id, build_id);
}

const GPtrArray *folder_index_by_name(const struct folder_index *index, const char *name)
{
    return g_hash_table_lookup(index->by_name, name);
}

const char *folder_index_cut_short(const struct folder_index *index)
{
    return index->cut_short;
}

const char *folder_index_unreadable(const struct folder_index *index)
{
    return index->unreadable;
}
