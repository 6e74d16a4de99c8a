#include "client/names/module-naming.h"

#include "client/names/address-map.h"
#include "client/names/name-merge.h"
#include "common/error.h"

/* A round can download the debug file, the file that dwz made it share, or the binary. */
#define ROUNDS_MAX 4
/* A program has often been upgraded since it ran, or ran in a container. So another file at its
 * path is worth a warning only if the missing names matter this much. */
#define OWN_PATH_WARNING_MIN_SHARE 0.01
/* The kernel's functions have names already, and its debug file has hundreds of megabytes. Only
 * with this share of the time is that file worth a download, or the wrong one a warning. */
#define KERNEL_MIN_SHARE 0.25

struct run {
    struct module_naming *naming;
    const struct dictionary *dictionary;
    const char *build_id;
    const char *name; /* the module's, for messages */
    /* Derived once, because better names replace the evidence for it. */
    struct address_map map;
    bool has_downloaded; /* in this round */
};

static void add_problem(struct run *run, const struct candidate *candidate, const char *problem)
{
    const struct wanted_module *wanted = run->naming->wanted;
    if ((candidate->place == PLACE_KERNEL && wanted->self_share < KERNEL_MIN_SHARE) ||
        (candidate->place == PLACE_OWN_PATH &&
         (!wanted->lacks_names || wanted->self_share < OWN_PATH_WARNING_MIN_SHARE)))
        return;
    g_ptr_array_add(run->naming->problems,
                    candidate->place == PLACE_DOWNLOAD
                        ? g_strdup_printf("the file that a debuginfod server sent for %s %s",
                                          run->name, problem)
                        : g_strdup_printf("%s %s", candidate->path, problem));
}

static void take_error(struct run *run, const struct candidate *candidate, const GError *error)
{
    if (error->code == ERROR_CUT_SHORT)
        run->naming->is_unfinished = true;
    else if (error->code != ENOENT)
        add_problem(run, candidate, error->message);
}

static bool download(struct run *run, enum fetch_kind kind, const char *build_id)
{
    struct module_naming *naming = run->naming;
    g_autofree char *title =
        g_strdup_printf("the %s of %s",
                        kind == FETCH_BINARY                   ? "binary"
                        : strcmp(build_id, run->build_id) == 0 ? "debug file"
                                                               : "shared debug file",
                        run->name);
    struct download wanted = {.kind = kind, .build_id = build_id, .title = title};
    return run->has_downloaded = naming->download && naming->download(naming->context, &wanted);
}

/* Without the file that dwz made it share with others, DWARF gives lines but loses names. */
static bool download_shared_file(struct run *run, const struct name_source *source)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
    if (name_source_has_read_dwarf(source))
        name_source_list_missing(source, missing);
    for (guint i = 0; i < missing->len; i++)
        if (strcmp(missing->pdata[i], run->build_id) != 0)
            return download(run, FETCH_DEBUG_FILE, missing->pdata[i]);
    return false;
}

/* Lists the locations to ask about, and their addresses. If the worker would read just what the
 * daemon read, that leaves only the locations that the daemon did not finish. */
static void list_questions(const struct run *run, const struct matching_source *match,
                           GArray *locations, GArray *addresses)
{
    bool is_like_daemons =
        match->is_the_file_that_ran &&
        (match->description->has_own_dwarf ||
         (name_source_was_asked(match->source) && !name_source_has_debug_file(match->source)));
    const GArray *all = run->naming->wanted->locations;
    g_array_set_size(locations, 0);
    g_array_set_size(addresses, 0);
    for (guint i = 0; i < all->len; i++) {
        uint32_t location = g_array_index(all, uint32_t, i);
        const struct function_entry *known = location_function(run->dictionary, location);
        bool is_finished =
            known->debug_info == DEBUG_INFO_ABSENT && (known->name || known->address);
        uint64_t address;
        if ((is_like_daemons && is_finished) ||
            !address_map_find(&run->map, dictionary_location(run->dictionary, location)->offset,
                              &address))
            continue;
        g_array_append_val(locations, location);
        g_array_append_val(addresses, address);
    }
}

/* Returns true if any answer has lines. */
static bool merge_answers(struct run *run, const struct name_source *source,
                          const GArray *locations, const GArray *addresses)
{
    bool has_lines = false;
    for (guint i = 0; i < locations->len; i++) {
        uint64_t address = g_array_index(addresses, uint64_t, i);
        Profd__WorkerSymbolInfo *symbol_info = name_source_answer(source, address);
        if (!symbol_info)
            continue;
        struct name_answer answer = {symbol_info, address, name_source_has_read_dwarf(source)};
        run->naming->has_changed |=
            name_merge(run->naming->profile, g_array_index(locations, uint32_t, i), &answer);
        has_lines |= name_has_lines(symbol_info);
        profd__worker_symbol_info__free_unpacked(symbol_info, NULL);
    }
    return has_lines;
}

static void read_source(struct run *run, const struct candidate *candidate,
                        const struct matching_source *match, GError **error)
{
    struct module_naming *naming = run->naming;
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    list_questions(run, match, locations, addresses);
    /* The first question makes the worker look for debug files. */
    if (addresses->len && !name_source_was_asked(match->source)) {
        if (!name_source_ask(match->source, naming->search, (uint64_t *)addresses->data, 1, error))
            return;
        list_questions(run, match, locations, addresses);
    }
    if (addresses->len && download_shared_file(run, match->source))
        return;
    bool is_read = name_source_ask(match->source, naming->search, (uint64_t *)addresses->data,
                                   addresses->len, error);
    bool has_dwarf = name_source_has_read_dwarf(match->source) ||
                     (match->is_the_file_that_ran && match->description->has_own_dwarf);
    naming->has_lines = merge_answers(run, match->source, locations, addresses) ||
                        (has_dwarf && naming->wanted->has_lines);
    if (is_read && has_dwarf && !naming->has_lines && !match->is_the_file_that_ran &&
        naming->wanted->lacks_names && match->description->has_own_dwarf)
        add_problem(run, candidate, "has no lines for the code that ran: it may be damaged");
}

static void try_candidate(struct run *run, const struct candidate *candidate)
{
    struct module_naming *naming = run->naming;
    struct matching_source match = {0};
    g_autoptr(GError) error = NULL;
    waiter_describe(naming->waiter, "Reading the debug information of %.100s", run->name);
    if (!source_table_open(naming->sources, naming->search, candidate, &match, &error)) {
        if (candidate->place == PLACE_DOWNLOAD && error->code == ERROR_DAMAGED)
            downloads_discard(
                naming->search->downloads,
                &(struct download){.kind = candidate->kind, .build_id = run->build_id});
        /* The file that ran can have another build-id, or none: it may be an archive that holds
         * the module. */
        if (!match.is_the_file_that_ran || error->code != ERROR_DAMAGED)
            take_error(run, candidate, error);
        return;
    }
    if (!run->map.count)
        run->map =
            address_map_derive(run->dictionary, naming->wanted->module, naming->wanted->locations,
                               match.description, match.is_the_file_that_ran);
    if (run->map.count)
        read_source(run, candidate, &match, &error);
    else if (match.description->has_own_dwarf || match.description->is_debug_file)
        add_problem(run, candidate,
                    "is not used: the profile is too old to say for certain where its code was");
    if (error)
        take_error(run, candidate, error);
}

static bool download_own_files(struct run *run)
{
    const struct wanted_module *wanted = run->naming->wanted;
    bool is_kernel = dictionary_module(run->dictionary, wanted->module)->kind == MODULE_KERNEL;
    if (wanted->seems_complete || (is_kernel && wanted->self_share < KERNEL_MIN_SHARE))
        return false;
    /* A server has a binary with symbols but no DWARF only as a binary. */
    return download(run, FETCH_DEBUG_FILE, run->build_id) ||
           (wanted->lacks_names && !is_kernel && download(run, FETCH_BINARY, run->build_id));
}

void module_naming_run(struct module_naming *naming)
{
    const struct dictionary *dictionary = naming->profile->dictionary;
    const struct module_entry *module = dictionary_module(dictionary, naming->wanted->module);
    g_autofree char *name = g_path_get_basename(dictionary_string(dictionary, module->path));
    struct run run = {naming,
                      dictionary,
                      dictionary_string(dictionary, module->build_id),
                      module->kind == MODULE_KERNEL ? "the kernel" : name,
                      {.count = 0},
                      false};
    for (int round = 0; round < ROUNDS_MAX; round++) {
        g_autoptr(GArray) candidates = file_search_list(naming->search);
        run.has_downloaded = false;
        for (guint i = 0; i < candidates->len && !naming->has_lines && !run.has_downloaded; i++)
            try_candidate(&run, &g_array_index(candidates, struct candidate, i));
        if (naming->has_lines || naming->is_unfinished ||
            !(run.has_downloaded || download_own_files(&run)))
            break;
        source_table_clear(naming->sources);
    }
}
