#include "client/source/finder.h"

#include "client/model/view-threads.h"
#include "client/source/guarded-file.h"
#include "common/error.h"

#define FINDER_MAX_BYTES ((size_t)128 << 20)
#define PATH_MAX_SUFFIXES 32

struct source_finder {
    const struct view *view;
    const struct dictionary *dictionary;
    char **folders;
    struct saved_source *saved;
    GHashTable *on_disk;      /* struct source_lines, by module and file */
    GHashTable *module_users; /* by module: a GArray of the uids that ran it */
    size_t bytes_read;
    bool stuck; /* a read has timed out, so no more files are tried */
};

/* The user ids in another machine's profile mean nothing on this machine. */
static bool is_from_this_machine(const struct profile *profile)
{
    return !profile->from_file || g_strcmp0(profile->host, g_get_host_name()) == 0;
}

static void add_module_user(struct source_finder *finder, uint32_t module, uint32_t uid)
{
    GArray *users = g_hash_table_lookup(finder->module_users, GUINT_TO_POINTER(module));
    if (!users) {
        users = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(finder->module_users, GUINT_TO_POINTER(module), users);
    }
    for (guint i = 0; i < users->len; i++)
        if (g_array_index(users, uint32_t, i) == uid)
            return;
    g_array_append_val(users, uid);
}

static void find_module_users(struct source_finder *finder)
{
    const struct dictionary *dictionary = finder->dictionary;
    g_autoptr(GArray) parts = view_thread_stacks(finder->view);
    /* By stack id: 1 + the uid that was last recorded for that stack and its callers. It avoids
     * walking a stack twice. */
    g_autofree uint64_t *noted =
        g_new0(uint64_t, (size_t)dictionary_count(dictionary, ENTRY_STACK) + 1);
    for (guint i = 0; i < parts->len; i++) {
        const struct thread_stack *part = &g_array_index(parts, struct thread_stack, i);
        uint32_t process = dictionary_thread(dictionary, part->thread)->process;
        uint64_t uid = dictionary_process(dictionary, process)->uid;
        for (uint32_t id = view_stack(finder->view, part->stack)->stack;
             id && noted[id] != uid + 1;) {
            const struct stack_entry *node = dictionary_stack(dictionary, id);
            add_module_user(finder, dictionary_location(dictionary, node->location)->module, uid);
            noted[id] = uid + 1;
            id = node->parent;
        }
    }
}

struct source_finder *source_finder_new(const struct view *view, char **folders)
{
    GDestroyNotify free_lines = (GDestroyNotify)source_lines_free;
    struct source_finder *finder = g_new(struct source_finder, 1);
    *finder = (struct source_finder){
        .view = view,
        .dictionary = view->profile->dictionary,
        .folders = folders,
        .saved = saved_source_new(view->profile->batch->sources),
        .on_disk = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_lines),
        .module_users = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    if (is_from_this_machine(view->profile))
        find_module_users(finder);
    return finder;
}

void source_finder_free(struct source_finder *finder)
{
    if (!finder)
        return;
    saved_source_free(finder->saved);
    g_hash_table_unref(finder->on_disk);
    g_hash_table_unref(finder->module_users);
    g_free(finder);
}

static GArray *readers_of(const struct source_finder *finder, uint32_t module, bool in_folder)
{
    const struct profile *profile = finder->view->profile;
    GArray *readers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (is_from_this_machine(profile)) {
        const GArray *module_users =
            g_hash_table_lookup(finder->module_users, GUINT_TO_POINTER(module));
        if (module_users)
            g_array_append_vals(readers, module_users->data, module_users->len);
        g_array_append_val(readers, dictionary_module(finder->dictionary, module)->owner_uid);
    }
    if (profile->from_file && !in_folder)
        g_array_append_vals(readers, &(uint32_t){UID_UNKNOWN}, 1);
    return readers;
}

struct search {
    uint32_t module;
    size_t max_bytes;
    GBytes *content;
    char *path;
    int64_t modified_ns;
    GError *error; /* the first error other than "not found" */
};

static bool try_path(struct source_finder *finder, struct search *search, const char *path,
                     const char *folder)
{
    if (finder->stuck)
        return false;
    g_autoptr(GArray) readers = readers_of(finder, search->module, folder != NULL);
    struct guarded_read request = {path, folder, readers, search->max_bytes};
    g_autoptr(GError) error = NULL;
    search->content = guarded_file_read(&request, &search->modified_ns, &error);
    if (search->content) {
        search->path = g_strdup(path);
        g_clear_error(&search->error);
        return true;
    }
    finder->stuck = error->code == ETIMEDOUT;
    if (!search->error && error->code != ENOENT)
        error_set(&search->error, ERROR_FAILED, "%s is not read: %s", path, error->message);
    return false;
}

/* Tries each --source-path folder, and then the path itself. Under a folder, it tries the longest
 * suffix of the path first: a/b/c.c, then b/c.c, then c.c. */
static bool search_for(struct source_finder *finder, struct search *search, const char *path)
{
    for (char **folder = finder->folders; folder && *folder; folder++) {
        const char *suffix = path;
        for (int tries = 0; suffix && tries < PATH_MAX_SUFFIXES; tries++) {
            suffix += strspn(suffix, "/");
            g_autofree char *moved = g_build_filename(*folder, suffix, NULL);
            if (*suffix && !g_str_has_prefix(suffix, "../") &&
                try_path(finder, search, moved, *folder))
                return true;
            suffix = strchr(suffix, '/');
        }
    }
    if (try_path(finder, search, path, NULL))
        return true;
    if (!search->error)
        error_set(&search->error, ERROR_FAILED, "cannot find %s", path);
    return false;
}

static void read_source(struct source_finder *finder, const struct file_heat *file,
                        struct source_lines *lines)
{
    const char *path = dictionary_string(finder->dictionary, file->file);
    struct search search = {.module = file->module, .max_bytes = SOURCE_MAX_BYTES};
    if (finder->bytes_read > FINDER_MAX_BYTES) {
        lines->problem = g_strdup_printf("%s is not read: the limit is %zu MiB of source in all",
                                         path, FINDER_MAX_BYTES >> 20);
    } else if (search_for(finder, &search, path)) {
        int64_t built_ns = dictionary_module(finder->dictionary, file->module)->modified_ns;
        source_lines_add(lines, 1, search.content);
        lines->path = search.path;
        lines->newer_than_module = built_ns && search.modified_ns > built_ns;
        finder->bytes_read += g_bytes_get_size(search.content);
        g_bytes_unref(search.content);
    } else {
        lines->problem = g_strconcat(search.error->message,
                                     "; name a folder that has it with --source-path DIR", NULL);
        g_error_free(search.error);
    }
}

const struct source_lines *source_finder_find(struct source_finder *finder,
                                              const struct file_heat *file)
{
    /* Prefer the source that the profile holds, unless it was newer than the binary when it was
     * saved and the user gave --source-path. */
    const struct source_lines *saved = saved_source_find(finder->saved, file);
    if (saved && !(saved->newer_than_module && finder->folders))
        return saved;
    uint64_t key = (uint64_t)file->module << 32 | file->file;
    struct source_lines *lines = g_hash_table_lookup(finder->on_disk, &key);
    if (!lines) {
        lines = source_lines_new();
        g_hash_table_insert(finder->on_disk, g_memdup2(&key, sizeof key), lines);
        read_source(finder, file, lines);
    }
    return lines->problem && saved ? saved : lines;
}

struct listing *source_finder_list(struct source_finder *finder,
                                   const struct function_heat *function)
{
    struct listing *listing = listing_new(function);
    for (guint i = 0; i < function->files->len; i++) {
        const struct file_heat *file = &g_array_index(function->files, struct file_heat, i);
        if (file->file)
            listing_add_file(listing, file, dictionary_string(finder->dictionary, file->file),
                             source_finder_find(finder, file));
    }
    return listing;
}

GBytes *source_finder_read_binary(struct source_finder *finder, uint32_t module, GError **error)
{
    uint32_t path = dictionary_module(finder->dictionary, module)->path;
    struct search search = {.module = module, .max_bytes = BINARY_MAX_BYTES};
    if (!search_for(finder, &search, dictionary_string(finder->dictionary, path)))
        g_propagate_error(error, search.error);
    g_free(search.path);
    return search.content;
}
