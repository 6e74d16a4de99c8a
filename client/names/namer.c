#include "client/names/namer.h"

#include "client/files/fuse-mounts.h"
#include "client/names/module-naming.h"
#include "client/present/format.h"
#include "common/clock.h"

#define SCREEN_DOWNLOAD_WAIT_NS (150 * NS_PER_MS)
/* A namer that lives long forgets what it has found after this time, and so notices new files. */
#define MEMORY_NS (120 * NS_PER_S)
#define KEPT_WORKERS_MAX 4
#define PROBLEMS_SHOWN_MAX 4
#define DOWNLOADS_SHOWN_MAX 4
#define WARNINGS_REMEMBERED_MAX 4096
/* A module that the servers lack is worth a warning if its missing names matter this much. */
#define MISSING_WARNING_MIN_SHARE 0.01

struct namer {
    enum namer_use use;
    const GPtrArray *debug_dirs;
    struct namer_listener listener;
    GHashTable *warnings; /* those given so far, and the paths that the servers lacked */

    struct waiter waiter;
    struct worker_starter starter;
    struct source_context context;
    struct source_table *sources;
    struct downloads *downloads; /* NULL without servers */
    struct folder_index *folders;
    struct search_state search_state;
    int64_t forget_at_ns;
    bool is_downloading;
    unsigned download_count; /* since the last finish() */
    bool was_missing;        /* the servers lacked a file of the current module */
};

static void show_progress(void *context, const char *text)
{
    const struct namer *namer = context;
    const char *hint = namer->use == NAMER_FOR_ONE_ANSWER ? ". Ctrl-C skips it" : NULL;
    g_autofree char *line = text ? g_strconcat(text, hint, NULL) : NULL;
    namer->listener.show_progress(namer->listener.context, line);
}

struct namer *namer_new(enum namer_use use, const GPtrArray *debug_dirs, const char *urls,
                        struct namer_listener listener)
{
    struct namer *namer = g_new(struct namer, 1);
    *namer = (struct namer){
        .use = use,
        .debug_dirs = debug_dirs,
        .listener = listener,
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .waiter = {.show = show_progress, .context = namer},
        .context = {cache_folder_new(), &namer->starter, &namer->waiter, 0},
    };
    if (urls && urls[strspn(urls, " \t\r\n")])
        namer->downloads = downloads_new(urls, namer->context.cache, &namer->waiter);
    g_autoptr(GString) settings = g_string_new(namer->downloads ? "servers" : "");
    for (guint i = 0; i < debug_dirs->len; i++)
        g_string_append_printf(settings, "\n%s", (char *)debug_dirs->pdata[i]);
    namer->sources = source_table_new(&namer->context, settings->str);
    return namer;
}

void namer_free(struct namer *namer)
{
    source_table_free(namer->sources);
    g_clear_pointer(&namer->folders, folder_index_free);
    g_clear_pointer(&namer->search_state.fuse_mounts, g_hash_table_unref);
    g_clear_pointer(&namer->downloads, downloads_free);
    cache_folder_free(namer->context.cache);
    worker_starter_clear(&namer->starter);
    g_hash_table_unref(namer->warnings);
    g_free(namer);
}

void namer_hand_over(struct namer *namer, enum namer_use use, struct namer_listener listener)
{
    namer->use = use;
    namer->listener = listener;
}

bool namer_has_servers(const struct namer *namer)
{
    return namer->downloads != NULL;
}

bool namer_is_downloading(const struct namer *namer)
{
    return namer->is_downloading;
}

/* Returns true the first time that it gets the text. */
static bool is_news(struct namer *namer, const char *text)
{
    if (g_hash_table_size(namer->warnings) == WARNINGS_REMEMBERED_MAX)
        g_hash_table_remove_all(namer->warnings);
    return g_hash_table_add(namer->warnings, g_strdup(text));
}

G_GNUC_PRINTF(2, 3) static void warn(struct namer *namer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_news(namer, text))
        namer->listener.warn(namer->listener.context, text);
}

/* Returns true if the user's Ctrl-C is only meant to end the wait. */
static bool take_ctrl_c(struct namer *namer)
{
    if (namer->use != NAMER_FOR_ONE_ANSWER || namer->waiter.signal != SIGINT)
        return false;
    namer->waiter.signal = 0;
    return true;
}

static bool download(void *context, const struct download *wanted)
{
    struct namer *namer = context;
    g_autofree char *present = downloads_find(namer->downloads, wanted);
    if (present || namer->waiter.signal)
        return false;
    /* The time spent here is not taken from the workers'. */
    int64_t began_ns = clock_boot_ns();
    uint64_t bytes;
    g_autoptr(GError) error = NULL;
    bool is_done = downloads_get(namer->downloads, wanted, &bytes, &error);
    namer->context.deadline_ns += clock_boot_ns() - began_ns;
    if (is_done && wanted->kind != FETCH_SOURCE && ++namer->download_count <= DOWNLOADS_SHOWN_MAX) {
        g_autofree char *text =
            g_strdup_printf("Downloaded %s (%s).", wanted->title, format_size(bytes).text);
        namer->listener.note(namer->listener.context, text);
    }
    if (is_done)
        return true;
    namer->was_missing |= error->code == DOWNLOAD_MISSING;
    if (take_ctrl_c(namer))
        warn(namer, "downloading was stopped, so the answer lacks what %s would add",
             wanted->title);
    else if (error->code == DOWNLOAD_FAILED)
        warn(namer, "%s", error->message);
    else if (error->code == DOWNLOAD_UNFINISHED && namer->use == NAMER_FOR_SCREEN)
        namer->listener.note(namer->listener.context, error->message);
    else if (error->code == DOWNLOAD_UNFINISHED && !namer->is_downloading)
        warn(namer, "%s%s", error->message,
             namer->use == NAMER_FOR_ONE_ANSWER ? ": ask again later" : "");
    namer->is_downloading |= error->code == DOWNLOAD_UNFINISHED;
    return false;
}

static void forget_if_due(struct namer *namer)
{
    if (namer->folders &&
        (namer->use == NAMER_FOR_ONE_ANSWER || clock_boot_ns() < namer->forget_at_ns))
        return;
    namer->forget_at_ns = clock_boot_ns() + MEMORY_NS;
    namer->search_state.is_stuck = false;
    g_clear_pointer(&namer->search_state.fuse_mounts, g_hash_table_unref);
    namer->search_state.fuse_mounts = fuse_mounts_list();
    source_table_clear(namer->sources);
    cache_folder_trim(namer->context.cache);
    g_clear_error(&namer->starter.error);
    g_clear_pointer(&namer->folders, folder_index_free);
    namer->folders = folder_index_new(namer->debug_dirs);
    if (folder_index_cut_short(namer->folders))
        warn(namer,
             "only the first %s entries under %s are searched: give --debug-dir a smaller folder",
             format_count(FOLDER_MAX_ENTRIES).text, folder_index_cut_short(namer->folders));
    if (namer->downloads)
        downloads_forget_failures(namer->downloads);
}

/* Returns false if not every file under --debug-dir has been identified. */
static bool begin(struct namer *namer)
{
    bool is_first = !namer->folders;
    forget_if_due(namer);
    if (namer->downloads && (is_first || namer->use != NAMER_FOR_ONE_ANSWER))
        downloads_allow(namer->downloads, namer->use == NAMER_FOR_SCREEN
                                              ? SCREEN_DOWNLOAD_WAIT_NS
                                              : NAMER_DOWNLOAD_LIMIT_S * NS_PER_S);
    namer->context.deadline_ns = clock_boot_ns() + NAMER_READ_LIMIT_S * NS_PER_S;
    return folder_index_identify(namer->folders, namer->context.cache, &namer->starter,
                                 &namer->waiter, namer->context.deadline_ns);
}

static void finish(struct namer *namer, bool is_unfinished)
{
    if (namer->download_count > DOWNLOADS_SHOWN_MAX) {
        g_autofree char *text =
            g_strdup_printf("Downloaded %u more.", namer->download_count - DOWNLOADS_SHOWN_MAX);
        namer->listener.note(namer->listener.context, text);
    }
    namer->download_count = 0;
    if (take_ctrl_c(namer))
        warn(namer, "reading debug files was stopped, so names may be missing");
    else if (namer->starter.error)
        warn(namer, "no debug file can be read: %s", namer->starter.error->message);
    else if (is_unfinished && !namer->waiter.signal)
        warn(namer,
             "reading debug files took over %d s, so names are missing: asking again goes on "
             "from there",
             NAMER_READ_LIMIT_S);
    waiter_finish(&namer->waiter);
}

static struct file_search search_for(struct namer *namer, const struct profile *profile,
                                     uint32_t module, const GArray *runner_uids)
{
    return (struct file_search){profile,        module,           runner_uids,
                                namer->folders, namer->downloads, &namer->search_state};
}

static void warn_of_problems(struct namer *namer, const GPtrArray *problems)
{
    unsigned count = 0;
    for (guint i = 0; i < problems->len; i++)
        if (is_news(namer, problems->pdata[i]) && ++count <= PROBLEMS_SHOWN_MAX)
            namer->listener.warn(namer->listener.context, problems->pdata[i]);
    if (count > PROBLEMS_SHOWN_MAX)
        warn(namer, "%s could not be used either",
             format_counted(count - PROBLEMS_SHOWN_MAX, "other file", "other files").text);
}

static void warn_of_missing(struct namer *namer, const GPtrArray *paths)
{
    if (!paths->len)
        return;
    struct short_text others = format_counted(paths->len - 1, "other file", "other files");
    warn(namer,
         "the debuginfod servers sent no debug file for %s%s%s: they lack it, or they failed",
         (char *)paths->pdata[0], paths->len > 1 ? " and " : "", paths->len > 1 ? others.text : "");
}

static void warn_of_useless_folders(struct namer *namer, const struct dictionary *dictionary)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--)
        if (folder_index_by_build_id(
                namer->folders,
                dictionary_string(dictionary, dictionary_module(dictionary, id)->build_id)))
            return;
    const char *unreadable = folder_index_unreadable(namer->folders);
    warn(namer, "no file under --debug-dir has the build-id of any code in the profile%s%s",
         unreadable ? ", but you may not read " : "", unreadable ?: "");
}

bool namer_improve(struct namer *namer, struct profile *profile, const struct selection *selection)
{
    /* One answer warns of unfinished downloads only once. */
    namer->is_downloading &= namer->use == NAMER_FOR_ONE_ANSWER;
    if (*(g_getenv("PROFD_STORED_NAMES") ?: ""))
        return false;
    g_autoptr(GPtrArray) modules = wanted_modules_list(profile, selection);
    if (!modules->len)
        return false;
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    bool is_unfinished = !begin(namer);
    bool has_changed = false;
    for (guint i = 0; i < modules->len; i++) {
        const struct wanted_module *wanted = modules->pdata[i];
        struct file_search search = search_for(namer, profile, wanted->module, wanted->runner_uids);
        struct module_naming naming = {
            .profile = profile,
            .wanted = wanted,
            .search = &search,
            .sources = namer->sources,
            .waiter = &namer->waiter,
            .download = namer->downloads ? download : NULL,
            .context = namer,
            .problems = problems,
        };
        guint earlier_problems = problems->len;
        namer->was_missing = false;
        module_naming_run(&naming);
        source_table_rest(namer->sources,
                          namer->use == NAMER_FOR_ONE_ANSWER ? 0 : KEPT_WORKERS_MAX);
        has_changed |= naming.has_changed;
        is_unfinished |= naming.is_unfinished;
        const char *path = dictionary_string(
            profile->dictionary, dictionary_module(profile->dictionary, wanted->module)->path);
        if (naming.has_lines || wanted->seems_complete)
            g_ptr_array_set_size(problems, (int)earlier_problems);
        else if (namer->was_missing && !naming.has_changed && problems->len == earlier_problems &&
                 wanted->lacks_names && wanted->self_share >= MISSING_WARNING_MIN_SHARE &&
                 is_news(namer, path))
            g_ptr_array_add(missing, (char *)path);
    }
    /* This writes the cache, which a command that ends by a signal would otherwise lose. */
    if (namer->use == NAMER_FOR_ONE_ANSWER)
        source_table_clear(namer->sources);
    warn_of_problems(namer, problems);
    warn_of_missing(namer, missing);
    if (namer->debug_dirs->len && namer->use == NAMER_FOR_ONE_ANSWER &&
        !namer->search_state.has_tried_folder && !is_unfinished)
        warn_of_useless_folders(namer, profile->dictionary);
    finish(namer, is_unfinished);
    return has_changed;
}

GBytes *namer_download_source(struct namer *namer, const struct profile *profile, uint32_t module,
                              const char *path, size_t max_bytes)
{
    const struct module_entry *entry = dictionary_module(profile->dictionary, module);
    if (!namer->downloads || !module_can_be_renamed(profile->dictionary, entry) ||
        !g_path_is_absolute(path) || strlen(path) >= PATH_MAX)
        return NULL;
    /* The path goes into the URL as it is, where ".." would lead out of a mirror's folder. */
    g_autofree char *direct = g_canonicalize_filename(path, NULL);
    struct download wanted = {FETCH_SOURCE, dictionary_string(profile->dictionary, entry->build_id),
                              direct, path};
    begin(namer);
    download(namer, &wanted);
    finish(namer, false);

    g_autofree char *copy = downloads_find(namer->downloads, &wanted);
    struct stat status;
    char *text;
    size_t size;
    if (!copy || stat(copy, &status) != 0 || (size_t)status.st_size > max_bytes ||
        !g_file_get_contents(copy, &text, &size, NULL))
        return NULL;
    return g_bytes_new_take(text, size);
}

void module_files_clear(struct module_files *files)
{
    g_clear_pointer(&files->binary, g_bytes_unref);
    g_clear_pointer(&files->debug_file, g_bytes_unref);
}

static void map_candidates(struct namer *namer, const struct file_search *search,
                           struct module_files *files)
{
    g_autoptr(GArray) candidates = file_search_list(search);
    for (guint i = 0; i < candidates->len && !(files->binary && files->debug_file); i++) {
        struct matching_source match;
        if (!source_table_open(namer->sources, search,
                               &g_array_index(candidates, struct candidate, i), &match, NULL))
            continue;
        if (!files->binary && !match.description->is_debug_file)
            files->binary = name_source_map(match.source);
        if (!files->debug_file && match.description->has_own_dwarf)
            files->debug_file = name_source_map(match.source);
    }
}

struct module_files namer_map_files(struct namer *namer, const struct profile *profile,
                                    uint32_t module, const GArray *runner_uids)
{
    const struct module_entry *entry = dictionary_module(profile->dictionary, module);
    struct module_files files = {0};
    if (!module_can_be_renamed(profile->dictionary, entry))
        return files;
    begin(namer);
    struct file_search search = search_for(namer, profile, module, runner_uids);
    map_candidates(namer, &search, &files);
    g_autofree char *title =
        g_strconcat("the binary of ", dictionary_string(profile->dictionary, entry->path), NULL);
    struct download wanted = {FETCH_BINARY, dictionary_string(profile->dictionary, entry->build_id),
                              NULL, title};
    if (!files.binary && namer->downloads && download(namer, &wanted))
        map_candidates(namer, &search, &files);
    source_table_clear(namer->sources);
    finish(namer, false);
    return files;
}
