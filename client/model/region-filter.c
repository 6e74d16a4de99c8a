#include "client/model/region-filter.h"

#include "client/model/process-lives.h"
#include "common/compare.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A time that one thread spent in a region. `task` holds the PID and TID, and not a dictionary id,
 * because renaming a thread or its process creates a new dictionary entry. */
struct span {
    uint64_t task;
    struct range range;
};

struct region_filter {
    const struct dictionary *dictionary;
    GArray *spans; /* sorted, and not overlapping */
};

bool region_is_named(const struct filters *filters, const struct dictionary *dictionary,
                     const struct event *event)
{
    if (event->kind != EVENT_REGION)
        return false;
    const char *name = dictionary_string(dictionary, event->name);
    for (guint i = 0; i < filters->regions->len; i++) {
        const char *glob = filters->regions->pdata[i];
        if (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0)
            return true;
    }
    return !filters->regions->len;
}

bool region_is_slow(const struct filters *filters, const struct event *event)
{
    return !filters->slower_than || event->duration_ns > filters->slower_than_ns;
}

bool region_has_samples(const struct dictionary *dictionary, const struct event *event)
{
    return !event->value && !thread_is_pooled(dictionary, event->thread);
}

static struct span span_of(const struct dictionary *dictionary, uint32_t thread, int64_t time_ns,
                           int64_t duration_ns)
{
    const struct thread_entry *entry = dictionary_thread(dictionary, thread);
    uint64_t pid = dictionary_process(dictionary, entry->process)->pid;
    return (struct span){pid << 32 | entry->tid, {time_ns, time_ns + duration_ns}};
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *first = left;
    const struct span *second = right;
    return ORDER(first->task, second->task) ?: ORDER(first->range.since_ns, second->range.since_ns);
}

static void merge_spans(GArray *array)
{
    g_array_sort(array, compare_spans);
    struct span *spans = (struct span *)array->data;
    guint kept = 0;
    for (guint i = 0; i < array->len; i++) {
        struct span *last = kept ? &spans[kept - 1] : NULL;
        if (last && last->task == spans[i].task && spans[i].range.since_ns <= last->range.until_ns)
            last->range.until_ns = MAX(last->range.until_ns, spans[i].range.until_ns);
        else
            spans[kept++] = spans[i];
    }
    g_array_set_size(array, kept);
}

struct region_filter *region_filter_new(const struct profile *profile,
                                        const struct filters *filters)
{
    if (!filters->regions->len && !filters->slower_than)
        return NULL;
    struct region_filter *filter = g_new(struct region_filter, 1);
    filter->dictionary = profile->dictionary;
    filter->spans = g_array_sized_new(FALSE, FALSE, sizeof(struct span), 1);
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        if (!region_has_samples(filter->dictionary, event) || !region_is_slow(filters, event) ||
            !region_is_named(filters, filter->dictionary, event))
            continue;
        struct span span =
            span_of(filter->dictionary, event->thread, event->time_ns, event->duration_ns);
        g_array_append_val(filter->spans, span);
    }
    merge_spans(filter->spans);
    return filter;
}

void region_filter_free(struct region_filter *filter)
{
    if (!filter)
        return;
    g_array_unref(filter->spans);
    g_free(filter);
}

static int compare_start_with_span(const void *key, const void *element)
{
    const struct span *sought = key;
    const struct span *span = element;
    int64_t time_ns = sought->range.since_ns;
    return ORDER(sought->task, span->task)
               ?: (time_ns > span->range.until_ns) - (time_ns < span->range.since_ns);
}

bool region_filter_covers(const struct region_filter *filter, uint32_t thread, int64_t time_ns,
                          int64_t duration_ns)
{
    struct span sought = span_of(filter->dictionary, thread, time_ns, duration_ns);
    const struct span *found = bsearch(&sought, filter->spans->data, filter->spans->len,
                                       sizeof sought, compare_start_with_span);
    return found && sought.range.until_ns <= found->range.until_ns;
}
