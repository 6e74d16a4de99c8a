#include "client/names/file-search.h"

#include <fcntl.h>
#include <glob.h>

#include "client/files/guarded-file.h"
#include "client/files/readers.h"
#include "common/clock.h"
#include "common/error.h"

/* A store of many builds has many files of one name, and many copies of a file that did not change.
 */
#define NAMESAKES_MAX 8
#define OF_ONE_BUILD_MAX 16
#define COPIES_MAX 4
#define KERNEL_PATHS                                       \
    "{" DEBUG_DIRECTORY "/boot/vmlinux-*," DEBUG_DIRECTORY \
    "/lib/modules/*/vmlinux," DEBUG_DIRECTORY              \
    "/usr/lib/modules/*/vmlinux*,/boot/vmlinux-*[!z],/lib/modules/*/build/vmlinux}"

static void candidate_clear(void *candidate)
{
    g_free(((struct candidate *)candidate)->path);
}

static GArray *candidates_new(void)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_array_set_clear_func(candidates, candidate_clear);
    return candidates;
}

static void add(GArray *candidates, struct candidate candidate)
{
    for (guint i = 0; i < candidates->len; i++) {
        struct candidate *listed = &g_array_index(candidates, struct candidate, i);
        if (strcmp(listed->path, candidate.path) == 0 && listed->place == candidate.place)
            return;
    }
    candidate.path = g_strdup(candidate.path);
    g_array_append_val(candidates, candidate);
}

static void add_from_folder(GArray *candidates, const struct folder_file *file)
{
    add(candidates,
        (struct candidate){.place = PLACE_FOLDER, .path = file->path, .folder = file->folder});
}

/* Files of one size count as copies. Those of a stripped binary must not crowd out its debug file.
 */
static void add_of_one_build(GArray *candidates, const GPtrArray *files)
{
    off_t sizes[OF_ONE_BUILD_MAX];
    guint count = 0;
    for (guint i = 0; files && i < files->len && count < OF_ONE_BUILD_MAX; i++) {
        const struct folder_file *file = files->pdata[i];
        guint copies = 0;
        for (guint j = 0; j < count; j++)
            copies += sizes[j] == file->bytes;
        if (copies < COPIES_MAX) {
            sizes[count++] = file->bytes;
            add_from_folder(candidates, file);
        }
    }
}

/* Adds the file at `path`, if it is under a --debug-dir, and the first `most` of its name. */
static void add_namesakes(const struct file_search *search, GArray *candidates, const char *path,
                          guint most)
{
    g_autofree char *name = g_path_get_basename(path);
    const GPtrArray *files = folder_index_by_name(search->folders, name);
    for (guint i = 0; files && i < files->len; i++)
        if (i < most || strcmp(((struct folder_file *)files->pdata[i])->path, path) == 0)
            add_from_folder(candidates, files->pdata[i]);
}

static void add_download(const struct file_search *search, GArray *candidates, enum fetch_kind kind,
                         const char *build_id)
{
    struct download wanted = {.kind = kind, .build_id = build_id};
    g_autofree char *path = search->downloads ? downloads_find(search->downloads, &wanted) : NULL;
    if (path)
        add(candidates, (struct candidate){.place = PLACE_DOWNLOAD, .path = path, .kind = kind});
}

GArray *file_search_list_for_query(const struct file_search *search, enum debug_file_kind kind,
                                   const char *name, const char *asking_path)
{
    GArray *candidates = candidates_new();
    g_autoptr(GPtrArray) paths = debug_file_list_paths(kind, name, asking_path);
    /* A package is named after the program, and the file that asks may be its debug file. */
    const struct dictionary *dictionary = search->profile->dictionary;
    const char *own_path =
        dictionary_string(dictionary, dictionary_module(dictionary, search->module)->path);
    if (kind == DEBUG_FILE_PACKAGE && g_path_is_absolute(own_path))
        g_ptr_array_extend_and_steal(paths, debug_file_list_paths(kind, name, own_path));
    for (guint i = 0; i < paths->len; i++)
        add(candidates, (struct candidate){.place = kind == DEBUG_FILE_BY_BUILD_ID ? PLACE_BUILD_ID
                                                                                   : PLACE_LINKED,
                                           .path = paths->pdata[i]});
    if (kind != DEBUG_FILE_BY_BUILD_ID) {
        /* A worker tries only the first few, so the likeliest come first. */
        for (guint i = 0; i < paths->len; i++)
            add_namesakes(search, candidates, paths->pdata[i], 0);
        for (guint i = 0; i < paths->len; i++)
            add_namesakes(search, candidates, paths->pdata[i], NAMESAKES_MAX);
    } else if (paths->len) {
        add_of_one_build(candidates, folder_index_by_build_id(search->folders, name));
        add_download(search, candidates, FETCH_DEBUG_FILE, name);
    }
    return candidates;
}

static void add_kernels(GArray *candidates)
{
    glob_t found = {0};
    glob(KERNEL_PATHS, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add(candidates, (struct candidate){.place = PLACE_KERNEL, .path = found.gl_pathv[i]});
    globfree(&found);
}

GArray *file_search_list(const struct file_search *search)
{
    const struct dictionary *dictionary = search->profile->dictionary;
    const struct module_entry *module = dictionary_module(dictionary, search->module);
    const char *build_id = dictionary_string(dictionary, module->build_id);
    char *path = (char *)dictionary_string(dictionary, module->path);
    GArray *candidates = candidates_new();
    /* runc runs itself from a detached mount of that one file, whose path is "/". */
    if (module->kind == MODULE_FILE && g_path_is_absolute(path) && path[1])
        add(candidates, (struct candidate){.place = PLACE_OWN_PATH, .path = path});
    add_download(search, candidates, FETCH_BINARY, build_id);

    g_autoptr(GArray) by_id =
        file_search_list_for_query(search, DEBUG_FILE_BY_BUILD_ID, build_id, path);
    for (guint i = 0; i < by_id->len; i++)
        add(candidates, g_array_index(by_id, struct candidate, i));
    if (module->kind == MODULE_KERNEL)
        add_kernels(candidates);

    /* A file with the expected name is of another build, or damaged, and the user should be told.
     */
    if (!folder_index_by_build_id(search->folders, build_id)) {
        g_autofree char *beside = g_strconcat(path, ".debug", NULL);
        g_autofree char *by_digits = g_strconcat(build_id + 2, ".debug", NULL);
        add_namesakes(search, candidates, by_digits, 1);
        add_namesakes(search, candidates, beside, 1);
        add_namesakes(search, candidates, path, 1);
    }
    return candidates;
}

void opened_candidate_clear(struct opened_candidate *opened)
{
    fd_close(&opened->fd);
    g_clear_pointer(&opened->version, g_free);
}

static int open_guarded(const struct file_search *search, const struct candidate *candidate,
                        struct stat *status, GError **error)
{
    bool is_users_choice = candidate->place == PLACE_FOLDER;
    search->state->has_tried_folder |= is_users_choice;
    if (search->state->is_stuck && !is_users_choice) {
        g_set_error_literal(error, PROFD_ERROR, ENOENT, "it is not tried");
        return -1;
    }
    g_autoptr(GArray) readers = readers_list(search->profile, search->module, search->runner_uids,
                                             candidate->folder != NULL);
    struct guarded_read request = {.path = candidate->path,
                                   .beneath = candidate->folder,
                                   .readers = readers,
                                   .refuses_link = candidate->place == PLACE_LINKED,
                                   .avoided_mounts =
                                       is_users_choice ? NULL : search->state->fuse_mounts};
    g_autoptr(GError) cause = NULL;
    scoped_fd int fd = guarded_file_open(&request, status, &cause);
    if (fd < 0) {
        search->state->is_stuck |= cause->code == ETIMEDOUT;
        g_propagate_error(error, g_steal_pointer(&cause));
        return -1;
    }
    uint32_t owner = dictionary_module(search->profile->dictionary, search->module)->owner_uid;
    if (is_users_choice || status->st_uid == owner ||
        (status->st_uid == 0 && candidate->place != PLACE_OWN_PATH))
        return g_steal_fd(&fd);
    error_set(error, ERROR_FAILED, "it belongs to user %u, and the program belonged to user %u",
              status->st_uid, owner);
    return -1;
}

/* The file is in the user's own cache, where nobody else could have put it. */
static int open_download(const char *path, struct stat *status, GError **error)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status) != 0) {
        error_from_errno(error, "it cannot be opened");
        return -1;
    }
    return g_steal_fd(&fd);
}

bool file_search_open(const struct file_search *search, const struct candidate *candidate,
                      struct opened_candidate *opened, GError **error)
{
    struct stat status;
    opened->fd = candidate->place == PLACE_DOWNLOAD
                     ? open_download(candidate->path, &status, error)
                     : open_guarded(search, candidate, &status, error);
    if (opened->fd < 0)
        return false;
    opened->version = cache_file_version(&status);
    opened->modified_ns =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec);
    return true;
}
