#include "client/model/time-range.h"

#include "client/model/event-search.h"
#include "client/model/thinning.h"
#include "common/clock.h"
#include "common/error.h"

/* Limits how far move_recurring_end() goes into another day. Beyond this, the user more likely
 * swapped --since and --until. */
#define NEAR_NS (NS_PER_S * 12 * 3600)

bool time_range_needs_events(const struct filters *filters)
{
    return (filters->since && filters->since->name) || (filters->until && filters->until->name);
}

static bool is_process_event(const struct time_spec *spec)
{
    return spec && (spec->kind == TIME_SPEC_LOAD || spec->kind == TIME_SPEC_START);
}

bool time_range_needs_processes(const struct filters *filters)
{
    return is_process_event(filters->since) || is_process_event(filters->until);
}

/* Repairs a backwards range by moving --since or --until to another day, if it was typed without a
 * date. At 21:04 the latest 21:09 is yesterday's, but `--since 20:59 --until 21:09` means
 * today's. */
static void move_recurring_end(const struct filters *filters, struct range data,
                               struct range *range)
{
    if (time_spec_recurs(filters->until)) {
        const struct calendar_time *until = &filters->until->calendar;
        int64_t next_ns = calendar_time_next(until, range->since_ns);
        if (next_ns - data.until_ns < NEAR_NS ||
            calendar_time_is_same_day(until, range->since_ns, next_ns))
            range->until_ns = next_ns;
    } else if (time_spec_recurs(filters->since) && filters->until) {
        int64_t earlier_ns = 0;
        calendar_time_resolve(&filters->since->calendar, range->until_ns, &earlier_ns, NULL);
        if (range->until_ns - earlier_ns < NEAR_NS ||
            calendar_time_is_same_day(&filters->since->calendar, earlier_ns, range->until_ns))
            range->since_ns = earlier_ns;
    }
}

static bool resolve_end(const struct time_spec *spec, const struct filters *filters,
                        struct range data, const struct profile *events, int64_t before_ns,
                        int64_t *time_ns, GError **error)
{
    if (!spec)
        return true;
    return spec->name ? event_search(spec, events, filters->selection, before_ns, time_ns, error)
                      : time_spec_resolve(spec, data, time_ns, error);
}

bool time_range_find_ends(const struct filters *filters, struct range data,
                          const struct profile *events, struct range *range, GError **error)
{
    const struct time_spec *since = filters->since;
    const struct time_spec *until = filters->until;
    *range = data;
    if (!resolve_end(until, filters, data, events, INT64_MAX, &range->until_ns, error) ||
        !resolve_end(since, filters, data, events, range->until_ns, &range->since_ns, error))
        return false;
    if (range->since_ns > range->until_ns)
        move_recurring_end(filters, data, range);
    return true;
}

bool time_range_resolve(const struct filters *filters, struct range data,
                        const struct profile *events, struct range *range, GError **error)
{
    const struct time_spec *since = filters->since;
    const struct time_spec *until = filters->until;
    if (!time_range_find_ends(filters, data, events, range, error))
        return false;
    if (!since || !until || range->since_ns <= range->until_ns)
        return true;
    struct range before = {0, range->until_ns};
    if (since->name && since->kind != TIME_SPEC_MARK &&
        thinning_find(events, filters, before).resolution_ns)
        return error_set(error, ERROR_FAILED,
                         "no %s is left before --until %s: thinned history keeps only the latest "
                         "starts and loads of brief processes; give a time instead",
                         since->text, until->text);
    return error_set(error, ERROR_USAGE,
                     "--since %s is later than --until %s: swap them, or give whole dates",
                     since->text, until->text);
}
