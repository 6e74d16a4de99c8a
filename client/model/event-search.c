#include "client/model/event-search.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "client/filter/nearest-word.h"
#include "common/error.h"

#define LISTED_NAMES_MAX 60

/* Among the events that match, the highest rank wins, and then the latest time. */
enum rank {
    RANK_NONE,
    RANK_TOO_LATE, /* after --until; chosen only so that the error can say so */
    RANK_FALLBACK,
    RANK_PREFERRED,
};

/* A name to suggest when no event matches. Preferred names are listed first, then the most
 * recent. */
struct known_name {
    const char *name;
    bool preferred;
    int64_t time_ns;
};

struct search {
    const struct time_spec *spec;
    int64_t before_ns;
    /* Maps the name of each event of the kind that `spec` asks for to a struct known_name. */
    GHashTable *names;
    GHashTable *chosen_libraries; /* the libraries that the selected processes loaded */
    enum rank rank;
    int64_t time_ns;
};

static int compare_known_names(const void *left, const void *right)
{
    const struct known_name *first = left;
    const struct known_name *second = right;
    if (first->preferred != second->preferred)
        return first->preferred ? -1 : 1;
    return (first->time_ns < second->time_ns) - (first->time_ns > second->time_ns);
}

static void note_name(struct search *search, struct known_name known_name)
{
    struct known_name *known = g_hash_table_lookup(search->names, known_name.name);
    if (!known)
        g_hash_table_insert(search->names, (char *)known_name.name,
                            g_memdup2(&known_name, sizeof known_name));
    else if (compare_known_names(&known_name, known) < 0)
        *known = known_name;
}

static void add_match(struct search *search, int64_t time_ns, bool preferred)
{
    enum rank rank = preferred ? RANK_PREFERRED : RANK_FALLBACK;
    if (time_ns >= search->before_ns)
        rank = RANK_TOO_LATE;
    if (rank > search->rank || (rank == search->rank && time_ns > search->time_ns)) {
        search->rank = rank;
        search->time_ns = time_ns;
    }
}

static void consider(struct search *search, const char *name, int64_t time_ns, bool preferred)
{
    const char *pattern = search->spec->name;
    note_name(search, (struct known_name){name, preferred, time_ns});
    if (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0)
        add_match(search, time_ns, preferred);
}

static void consider_start(struct search *search, const struct dictionary *dictionary,
                           const struct process_entry *process, int64_t time_ns, bool preferred)
{
    consider(search, dictionary_string(dictionary, process->name), time_ns, preferred);
    if (label_matches(search->spec->name, dictionary_string(dictionary, process->label)))
        add_match(search, time_ns, preferred);
}

/* Any user can make a mark with any name. In history, marks by root and by the caller are therefore
 * preferred to other users' marks, unless the filters select the process that made the mark. In a
 * file no user is preferred, so that the file reads the same for everyone. */
static bool is_mark_preferred(const struct event *event, const struct profile *profile,
                              const struct selection *selection)
{
    if (event->process && !selection_is_empty(selection))
        return selection_has_process(selection, profile->dictionary, event->process);
    uint64_t uid = event->process ? dictionary_process(profile->dictionary, event->process)->uid
                                  : event->value;
    return profile->from_file || uid == 0 || uid == geteuid();
}

static void consider_event(struct search *search, const struct event *event,
                           const struct profile *profile, const struct selection *selection)
{
    const struct dictionary *dictionary = profile->dictionary;
    enum time_spec_kind kind = search->spec->kind;
    const char *name = dictionary_string(dictionary, event->name);
    if (kind == TIME_SPEC_MARK && event->kind == EVENT_MARK) {
        consider(search, name, event->time_ns, is_mark_preferred(event, profile, selection));
    } else if (kind == TIME_SPEC_LOAD && event->kind == EVENT_LOAD) {
        /* Many processes load the same library, so loads by the selected processes are
         * preferred. */
        const char *slash = strrchr(name, '/');
        const char *library = slash ? slash + 1 : name;
        bool is_chosen = selection_has_process(selection, dictionary, event->process);
        if (is_chosen)
            g_hash_table_add(search->chosen_libraries, (char *)library);
        consider(search, library, event->time_ns, is_chosen && !event->value);
    } else if (kind == TIME_SPEC_START &&
               (event->kind == EVENT_START || event->kind == EVENT_EXEC)) {
        /* A forked child has its parent's name, but the fork is not the start of that program. */
        const struct process_entry *process = dictionary_process(dictionary, event->process);
        bool is_fork = event->kind == EVENT_START &&
                       dictionary_process(dictionary, process->parent)->name == process->name;
        consider_start(search, dictionary, process, event->time_ns, !is_fork);
    }
}

/* Searches the processes themselves, because a process that renamed itself has no event under its
 * new name. */
static void consider_processes(struct search *search, const struct dictionary *dictionary)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--) {
        const struct process_entry *process = dictionary_process(dictionary, id);
        if (process->start_ns > 0)
            consider_start(search, dictionary, process, process->start_ns, false);
    }
}

static gboolean is_outside(void *name, void *, void *set)
{
    return !g_hash_table_contains(set, name);
}

static const char *find_nearest(const char *typed, const GList *names)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (; names; names = names->next)
        g_ptr_array_add(words, (char *)((const struct known_name *)names->data)->name);
    g_ptr_array_add(words, NULL);
    return nearest_word(typed, (const char *const *)words->pdata);
}

static bool fail_listing_names(const struct search *search, GError **error)
{
    const char *text = search->spec->text;
    if (g_hash_table_size(search->chosen_libraries))
        g_hash_table_foreach_remove(search->names, is_outside, search->chosen_libraries);
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_values(search->names), compare_known_names);
    if (!names)
        return error_set(
            error, ERROR_FAILED,
            "nothing matches %s: the data has no events of that kind; give a time instead", text);

    g_autoptr(GString) list = g_string_new(NULL);
    GList *name = names;
    for (int i = 0; name && i < LISTED_NAMES_MAX; i++, name = name->next)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               ((const struct known_name *)name->data)->name);
    if (name)
        g_string_append_printf(list, " and %u more", g_list_length(name));
    const char *nearest = find_nearest(search->spec->name, names);
    if (nearest)
        return error_set(error, ERROR_FAILED,
                         "nothing matches %s: did you mean '%s'? Or choose from %s", text, nearest,
                         list->str);
    return error_set(error, ERROR_FAILED, "nothing matches %s: choose from %s", text, list->str);
}

static bool lacks_marks(const GArray *events, int64_t before_ns)
{
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_THINNED && event->cause == THINNED_MARKS &&
            event->time_ns < before_ns)
            return true;
    }
    return false;
}

bool event_search(const struct time_spec *spec, const struct profile *profile,
                  const struct selection *selection, int64_t before_ns, int64_t *time_ns,
                  GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) libraries = g_hash_table_new(g_str_hash, g_str_equal);
    struct search search = {
        .spec = spec, .before_ns = before_ns, .names = names, .chosen_libraries = libraries};
    const GArray *events = profile->batch->events;
    for (guint i = 0; i < events->len; i++)
        consider_event(&search, &g_array_index(events, struct event, i), profile, selection);
    if (spec->kind == TIME_SPEC_START && search.rank == RANK_NONE)
        consider_processes(&search, profile->dictionary);
    if (search.rank == RANK_NONE) {
        fail_listing_names(&search, error);
        if (spec->kind == TIME_SPEC_MARK && error && lacks_marks(events, before_ns))
            g_prefix_error(error, "thinned history has left out some marks, and among the rest ");
        return false;
    }
    *time_ns = MAX(search.time_ns, 0);
    return true;
}
