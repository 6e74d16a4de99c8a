/* Thinned history keeps only a pool's latest start in each cell and its latest load in each file,
 * and may leave out marks. A shorter range comes from finer levels. So the search asks again for
 * the time from its candidate to its bound, until the candidate stays. */
#include "client/cli/event-lookup.h"

#include "client/connection/history.h"
#include "client/model/event-search.h"
#include "client/model/thinning.h"
#include "client/model/time-range.h"

#define ENOUGH_EVENTS 20000
/* Each round reaches a finer level, and there are fewer levels than this. */
#define ROUNDS_MAX 10

struct lookup {
    const char *socket_path;
    struct history_request request; /* for all of history */
    struct profile *events;
    struct range all;
};

static bool may_hide_match(const struct lookup *lookup, const struct filters *filters,
                           const struct time_spec *spec, struct range range)
{
    struct thinning thinning = thinning_find(lookup->events, filters, range);
    if (spec->kind == TIME_SPEC_MARK)
        return thinning.marks_left_out;
    return thinning.resolution_ns && range.until_ns < lookup->all.until_ns;
}

static bool refine(struct lookup *lookup, const struct filters *filters,
                   const struct time_spec *spec, int64_t before_ns, GError **error)
{
    int64_t asked_ns = -1;
    for (int round = 0; spec && spec->name && round < ROUNDS_MAX; round++) {
        struct range range = {0, MIN(before_ns, lookup->all.until_ns)};
        bool is_found = event_search(spec, lookup->events, filters->selection, before_ns,
                                     &range.since_ns, NULL);
        if (range.since_ns >= range.until_ns)
            range.since_ns = 0;
        if (range.since_ns == asked_ns || !may_hide_match(lookup, filters, spec, range) ||
            (!is_found && spec->kind != TIME_SPEC_MARK))
            break;
        struct history_request request = lookup->request;
        request.since_ns = asked_ns = range.since_ns;
        request.until_ns = range.until_ns;
        if (!is_found)
            request.enough_samples = HISTORY_FINEST;
        if (!history_fetch_more(lookup->socket_path, request, lookup->events, error))
            return false;
    }
    return true;
}

static bool refine_range(struct lookup *lookup, const struct filters *filters, GError **error)
{
    if (!refine(lookup, filters, filters->until, INT64_MAX, error))
        return false;
    struct filters only_end = *filters;
    only_end.since = NULL;
    struct range range;
    /* The caller reports an end that cannot be found. */
    return !time_range_find_ends(&only_end, lookup->all, lookup->events, &range, NULL) ||
           refine(lookup, filters, filters->since, range.until_ns, error);
}

bool event_lookup(const char *socket_path, const struct filters *ranges, size_t count,
                  int64_t now_ns, struct profile **events, GError **error)
{
    bool needs_events = false;
    bool needs_processes = false;
    for (size_t i = 0; i < count; i++) {
        needs_events |= time_range_needs_events(&ranges[i]);
        needs_processes |= time_range_needs_processes(&ranges[i]);
    }
    if (!needs_events)
        return true;
    struct history_request request = {
        .detail = needs_processes ? DETAIL_OUTLINE : DETAIL_TOTALS,
        .enough_samples = ENOUGH_EVENTS,
        .no_regions = true,
        .no_totals = true,
    };
    *events = history_fetch(socket_path, request, error);
    if (!*events || !(*events)->ended)
        return false;
    struct lookup lookup = {socket_path, request, *events, {0, now_ns}};
    for (size_t i = 0; i < count; i++)
        if (!refine_range(&lookup, &ranges[i], error))
            return false;
    return true;
}
