#include "client/cli/misspelling.h"

#include <fnmatch.h>

#include "client/cli/command.h"
#include "client/connection/history.h"
#include "client/filter/nearest-word.h"
#include "common/clock.h"
#include "common/selection-miss.h"

/* Only samples name threads, and they are costly to read, so only this much is searched. */
#define THREAD_SEARCH_NS (10 * NS_PER_S)
/* Every level has the name of every program, so the coarsest will do. */
#define ENOUGH_FOR_NAMES 1000

static void warn(const char *key, const char *typed, const char *const *names, const char *origin)
{
    const char *nearest = nearest_word(typed, names);
    if (nearest && strcmp(nearest, typed) != 0)
        command_warn("--%s '%s' matches nothing in %s: did you mean '%s'?", key, typed, origin,
                     nearest);
}

static struct selection_miss *find_miss(const struct selection *selection,
                                        const struct profile *profile)
{
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = dictionary_count(profile->dictionary, ENTRY_PROCESS); id > 0; id--)
        g_array_append_val(processes, id);
    return selection_miss_find(selection, profile->dictionary, processes);
}

static struct selection_miss *find_in_history(const struct view *view, const char *socket_path,
                                              bool needs_threads)
{
    struct range range = {view->profile->since_ns, view->profile->until_ns};
    if (needs_threads && view->summary.samples)
        return NULL;
    if (needs_threads)
        range.since_ns = MAX(range.since_ns, range.until_ns - THREAD_SEARCH_NS);
    g_autoptr(GError) error = NULL;
    struct history_request request = {
        .since_ns = MAX(range.since_ns, 1),
        .until_ns = MAX(range.until_ns, 1),
        .detail = needs_threads ? DETAIL_SAMPLES : DETAIL_OUTLINE,
        .wall = view->filters->wall,
        .enough_samples = ENOUGH_FOR_NAMES,
        .no_regions = true,
    };
    scoped(profile) all = history_fetch(socket_path, request, &error);
    struct selection_miss *miss = error ? NULL : find_miss(view->filters->selection, all);
    if (miss && !needs_threads && g_str_equal(miss->key, "thread")) {
        selection_miss_free(miss);
        return find_in_history(view, socket_path, true);
    }
    return miss;
}

static void warn_of_selection(const struct view *view, const char *origin, const char *socket_path)
{
    scoped(selection_miss) miss = find_miss(view->filters->selection, view->profile);
    if (miss && socket_path) {
        selection_miss_free(miss);
        miss = find_in_history(view, socket_path, false);
    }
    if (!miss)
        return;
    g_ptr_array_add(miss->names, NULL);
    warn(miss->key, miss->pattern, (const char *const *)miss->names->pdata, origin);
}

static void warn_of_regions(const struct view *view, const char *origin)
{
    const GPtrArray *patterns = view->filters->regions;
    const GArray *events = view->profile->batch->events;
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; patterns->len && i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_REGION && g_hash_table_add(set, GUINT_TO_POINTER(event->name)))
            g_ptr_array_add(names,
                            (char *)dictionary_string(view->profile->dictionary, event->name));
    }
    g_ptr_array_add(names, NULL);
    for (guint i = 0; i < patterns->len; i++) {
        const char *const *name = (const char *const *)names->pdata;
        while (*name && fnmatch(patterns->pdata[i], *name, 0) != 0)
            name++;
        if (!*name)
            warn("region", patterns->pdata[i], (const char *const *)names->pdata, origin);
    }
}

void misspelling_warn(const struct view *view, const char *origin, const char *socket_path)
{
    if (!selection_is_empty(view->filters->selection) && !view->summary.thinning.hides_selection)
        warn_of_selection(view, origin, socket_path);
    warn_of_regions(view, origin);
}
