#include "client/source/finder.h"

#include "client/files/guarded-file.h"
#include "client/files/readers.h"
#include "client/model/runtimes.h"
#include "client/source/java-index.h"
#include "client/source/java-package.h"
#include "client/source/module-runners.h"
#include "common/clock.h"
#include "common/error.h"

#define FINDER_MAX_BYTES ((size_t)128 << 20)
#define PATH_MAX_SUFFIXES 32
#define NAMESAKES_MAX 256
#define BOOT_ID_BYTES 16
/* A start time that was read from /proc is rounded down by up to this much. An edit so soon after
 * the start goes unnoticed, but an interpreter takes about as long to reach its first script. */
#define START_RESOLUTION_NS (10 * NS_PER_MS)

struct source_finder {
    const struct view *view;
    const struct dictionary *dictionary;
    char **folders;
    struct namer *namer;
    bool skips_local_files;
    struct saved_source *saved;
    GHashTable *on_disk;      /* struct source_lines, by module and file */
    GHashTable *java_indexes; /* struct java_index, by folder; each is made when first needed */
    struct module_runners *runners;
    size_t bytes_read;
    bool stuck; /* a read has timed out, so no more files are tried */
};

static bool is_from_this_boot(const struct profile *profile)
{
    size_t size = 0;
    const uint8_t *bytes = profile->boot_id ? g_bytes_get_data(profile->boot_id, &size) : NULL;
    g_autofree char *ours = NULL;
    if (size != BOOT_ID_BYTES ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &ours, NULL, NULL))
        return false;
    g_autoptr(GString) theirs = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(theirs, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                               bytes[i]);
    return g_str_has_prefix(ours, theirs->str);
}

/* Inode numbers of namespaces are used again after a reboot, and history spans reboots. Pools have
 * no start times, so for those the profile's first sample decides. */
static bool ran_since_boot(const struct profile *profile, const GArray *processes)
{
    int64_t boot_ns = clock_epoch_ns();
    if (!processes->len)
        return profile->first_sample_ns >= boot_ns && is_from_this_boot(profile);
    for (guint i = 0; i < processes->len; i++)
        if (g_array_index(processes, struct script_process, i).start_ns >= boot_ns)
            return is_from_this_boot(profile);
    return false;
}

struct source_finder *source_finder_new(const struct view *view, struct source_places places)
{
    GDestroyNotify free_lines = (GDestroyNotify)source_lines_free;
    struct source_finder *finder = g_new(struct source_finder, 1);
    *finder = (struct source_finder){
        .view = view,
        .dictionary = view->profile->dictionary,
        .folders = places.folders,
        .namer = places.namer,
        .skips_local_files = places.skips_local_files,
        .saved = saved_source_new(view->profile->batch->sources),
        .on_disk = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_lines),
        .java_indexes =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)java_index_free),
        .runners = module_runners_new(view),
    };
    return finder;
}

void source_finder_free(struct source_finder *finder)
{
    if (!finder)
        return;
    saved_source_free(finder->saved);
    g_hash_table_unref(finder->on_disk);
    g_hash_table_unref(finder->java_indexes);
    module_runners_free(finder->runners);
    g_free(finder);
}

struct search {
    uint32_t module;
    size_t max_bytes;
    GBytes *content;
    char *path;
    struct file_times times;
    bool is_in_folder; /* the file was found under --source-path */
    GError *error;     /* the first error other than "not found" */
};

static void search_clear(struct search *search)
{
    g_clear_pointer(&search->content, g_bytes_unref);
    g_clear_pointer(&search->path, g_free);
    g_clear_error(&search->error);
}

static const char *why_out_of_reach(const char *path)
{
    return g_path_is_absolute(path)
               ? "it ran in a container or with mounts of its own, and no process that "
                 "ran it is left to read it through"
               : "it is relative to another working directory, and no process that ran it "
                 "is still there";
}

/* `request` says where to read. This adds the readers and the limit. */
static bool try_path(struct source_finder *finder, struct search *search,
                     struct guarded_read request)
{
    const char *path = request.path;
    if (finder->stuck || finder->skips_local_files)
        return false;
    /* The user vouches for a --source-path, but not for the working directory. */
    g_autoptr(GArray) readers =
        readers_list(finder->view->profile, search->module,
                     module_runners_of(finder->runners, search->module)->uids,
                     request.beneath && finder->folders);
    request.readers = readers;
    request.max_bytes = search->max_bytes;
    g_autoptr(GError) error = NULL;
    search->content = guarded_file_read(&request, &search->times, &error);
    if (search->content) {
        search->path = g_strdup(path);
        search->is_in_folder = request.beneath != NULL;
        g_clear_error(&search->error);
        return true;
    }
    finder->stuck = error->code == ETIMEDOUT;
    if (!search->error && error->code != ENOENT)
        error_set(&search->error, ERROR_FAILED, "%s is not read: %s", path,
                  error->code == ESRCH ? why_out_of_reach(path) : error->message);
    return false;
}

/* Tries the path as the profiled program meant it. */
static bool try_original(struct source_finder *finder, struct search *search, const char *path)
{
    const struct module_entry *module = dictionary_module(finder->dictionary, search->module);
    struct guarded_read request = {.path = path, .file_id = module->file_id};
    if (module->kind != MODULE_SCRIPT)
        return try_path(finder, search, request);

    GArray *processes = module_runners_of(finder->runners, search->module)->processes;
    bool is_this_boot = ran_since_boot(finder->view->profile, processes);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct script_process));
    if (!script_root_is_ours(path, module->file_id, is_this_boot))
        request.processes = is_this_boot ? processes : none;
    return try_path(finder, search, request);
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
                try_path(finder, search, (struct guarded_read){.path = moved, .beneath = *folder}))
                return true;
            suffix = strchr(suffix, '/');
        }
    }
    if (try_original(finder, search, path))
        return true;
    if (!search->error)
        error_set(&search->error, ERROR_FAILED, "cannot find %s", path);
    return false;
}

/* Like try_path(), but takes the file only if it has the package of the class at `path`. */
static bool try_java_file(struct source_finder *finder, struct search *search, const char *path,
                          struct guarded_read request)
{
    struct search attempt = {.module = search->module, .max_bytes = search->max_bytes};
    if (try_path(finder, &attempt, request) && java_package_fits(attempt.content, path)) {
        g_clear_error(&search->error);
        *search = attempt;
        return true;
    }
    if (!search->error)
        search->error = g_steal_pointer(&attempt.error);
    search_clear(&attempt);
    return false;
}

static const struct java_index *java_index_of(struct source_finder *finder, const char *folder)
{
    struct java_index *index = g_hash_table_lookup(finder->java_indexes, folder);
    if (!index) {
        index = java_index_new(folder, !finder->folders);
        g_hash_table_insert(finder->java_indexes, (char *)folder, index);
    }
    return index;
}

/* Nothing shows which of two different files ran, so it then sets the search's error and returns
 * true. `in_package_folders` chooses the files that lie in their package's folders, as Kotlin's
 * need not. */
static bool try_java_namesakes(struct source_finder *finder, struct search *search,
                               const char *path, const char *folder, bool in_package_folders)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *ending = g_strconcat("/", path, NULL);
    const GPtrArray *files = java_index_find(java_index_of(finder, folder), name);
    for (guint i = 0, tries = 0; files && i < files->len && tries < NAMESAKES_MAX; i++) {
        struct guarded_read request = {.path = files->pdata[i], .beneath = folder};
        if (g_str_has_suffix(request.path, ending) != in_package_folders)
            continue;
        tries++;
        struct search other = {.module = search->module, .max_bytes = search->max_bytes};
        try_java_file(finder, search->content ? &other : search, path, request);
        if (other.content && !g_bytes_equal(other.content, search->content))
            error_set(&search->error, ERROR_FAILED, "%s could be %s or %s, which differ", path,
                      search->path, other.path);
        search_clear(&other);
        if (search->content && search->error)
            break;
    }
    return search->content;
}

/* A class does not say where its source is. This tries each --source-path folder, or else the
 * working directory: first as the root of the packages, then as the package's own folder, and then
 * as a project that has the file somewhere. */
static bool search_for_java(struct source_finder *finder, struct search *search, const char *path)
{
    static char *const here[] = {".", NULL};
    g_autofree char *name = g_path_get_basename(path);
    const char *cut_short = NULL;
    for (char *const *folder = finder->folders ?: here; *folder && java_is_source_name(name);
         folder++) {
        g_autofree char *in_root = g_build_filename(*folder, path, NULL);
        g_autofree char *in_package = g_build_filename(*folder, name, NULL);
        if (try_java_file(finder, search, path,
                          (struct guarded_read){.path = in_root, .beneath = *folder}) ||
            try_java_file(finder, search, path,
                          (struct guarded_read){.path = in_package, .beneath = *folder}) ||
            try_java_namesakes(finder, search, path, *folder, true) ||
            try_java_namesakes(finder, search, path, *folder, false))
            return !search->error;
        if (java_index_is_cut_short(java_index_of(finder, *folder)))
            cut_short = *folder;
    }
    if (!search->error && cut_short)
        error_set(&search->error, ERROR_FAILED, "cannot find %s, and %s is too large to search",
                  path, cut_short);
    else if (!search->error)
        error_set(&search->error, ERROR_FAILED, "cannot find %s", path);
    return false;
}

/* True if the lines of the file that was found may have moved since its code was built or read. */
static bool is_newer(const struct source_finder *finder, const struct file_heat *file,
                     const struct search *search)
{
    if (!file->is_script) {
        int64_t built_ns = dictionary_module(finder->dictionary, file->module)->modified_ns;
        return built_ns && search->times.modified_ns > built_ns;
    }
    /* A file under --source-path is usually a later copy, whose ctime says nothing. */
    int64_t edited_ns = search->is_in_folder ? search->times.modified_ns : search->times.changed_ns;
    int64_t start_ns = module_runners_of(finder->runners, file->module)->program_start_ns;
    return start_ns && edited_ns - START_RESOLUTION_NS > start_ns;
}

/* A server's copy is of the very build that ran, so it is better than a file that has changed. */
static bool search_with_servers(struct source_finder *finder, struct search *search,
                                const struct file_heat *file)
{
    const char *path = dictionary_string(finder->dictionary, file->file);
    bool is_found = search_for(finder, search, path);
    if (!finder->namer || (is_found && (search->is_in_folder || !is_newer(finder, file, search))))
        return is_found;
    GBytes *copy = namer_download_source(finder->namer, finder->view->profile, file->module, path,
                                         search->max_bytes);
    if (copy) {
        search_clear(search);
        *search = (struct search){.content = copy, .path = g_strdup(path)};
    }
    return search->content;
}

static void read_source(struct source_finder *finder, const struct file_heat *file,
                        struct source_lines *lines)
{
    const char *path = dictionary_string(finder->dictionary, file->file);
    struct search search = {.module = file->module, .max_bytes = SOURCE_MAX_BYTES};
    if (file->is_script && script_path_names_no_file(path)) {
        lines->problem = g_strdup_printf(
            "%s is not a file: the code was built into the runtime, or made at run time", path);
    } else if (finder->bytes_read > FINDER_MAX_BYTES) {
        lines->problem = g_strdup_printf("%s is not read: the limit is %zu MiB of source in all",
                                         path, FINDER_MAX_BYTES >> 20);
    } else if (file->is_java ? !finder->skips_local_files && search_for_java(finder, &search, path)
                             : search_with_servers(finder, &search, file)) {
        source_lines_add(lines, 1, search.content);
        lines->path = g_steal_pointer(&search.path);
        lines->newer_than_module = is_newer(finder, file, &search);
        finder->bytes_read += g_bytes_get_size(search.content);
    } else {
        lines->problem = g_strconcat(search.error ? search.error->message : path,
                                     "; name a folder that has it with --source-path DIR", NULL);
    }
    search_clear(&search);
}

const struct source_lines *source_finder_find(struct source_finder *finder,
                                              const struct file_heat *file)
{
    /* Prefer the source that the profile holds, unless it was newer than the binary when it was
     * saved and the user gave --source-path, or its text was left out. */
    const struct source_lines *saved = saved_source_find(finder->saved, file);
    if (saved && !saved->problem && !(saved->newer_than_module && finder->folders))
        return saved;
    uint64_t key = (uint64_t)file->module << 32 | file->file;
    struct source_lines *lines = g_hash_table_lookup(finder->on_disk, &key);
    if (!lines) {
        lines = source_lines_new();
        g_hash_table_insert(finder->on_disk, g_memdup2(&key, sizeof key), lines);
        read_source(finder, file, lines);
        lines->newer_than_module |= saved && saved->problem && !finder->folders;
    }
    return lines->problem && saved ? saved : lines;
}

struct listing *source_finder_list(struct source_finder *finder,
                                   const struct function_heat *function)
{
    struct listing *listing = listing_new(function, LISTING_TO_SHOW);
    for (guint i = 0; i < function->files->len; i++) {
        const struct file_heat *file = &g_array_index(function->files, struct file_heat, i);
        if (file->file)
            listing_add_file(listing, file, dictionary_string(finder->dictionary, file->file),
                             source_finder_find(finder, file));
    }
    return listing;
}

bool source_finder_read_binary(struct source_finder *finder, uint32_t module,
                               struct module_files *files, GError **error)
{
    *files = namer_map_files(finder->namer, finder->view->profile, module,
                             module_runners_of(finder->runners, module)->uids);
    if (files->binary)
        return true;
    uint32_t path = dictionary_module(finder->dictionary, module)->path;
    struct search search = {.module = module, .max_bytes = BINARY_MAX_BYTES};
    if (!search_for(finder, &search, dictionary_string(finder->dictionary, path))) {
        g_propagate_error(error, search.error);
        module_files_clear(files);
    }
    g_free(search.path);
    files->binary = search.content;
    return files->binary;
}
