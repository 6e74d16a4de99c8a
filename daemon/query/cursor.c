#include "daemon/query/cursor.h"

#include <inttypes.h>

#include "daemon/os/log.h"
#include "daemon/query/plan.h"
#include "daemon/thinning/cpu-samples.h"
#include "daemon/thinning/level.h"
#include "daemon/thinning/totals.h"

/* Segments share a dictionary up to this size, so that a reply repeats few stacks and names. */
#define SHARED_DICTIONARY_BYTES (16u << 20)
/* A chunk that is thinned as it is read keeps this many samples of its quiet programs. */
#define SPARE_SAMPLES 32

struct history_cursor {
    const struct index *index;
    struct question question;
    struct segment_reader *reader;
    struct part_finder *finder;
    struct plan *plan;
    bool is_planned;
    guint next_read;
    const struct plan_read *read; /* NULL between segments */
    GArray *parts;                /* struct part_place, of `read` */
    struct totals *totals;        /* NULL unless totals are being summed from its samples */
    struct history_part part;
};

struct history_cursor *history_cursor_new(const struct index *index,
                                          const struct question *question, GError **error)
{
    scoped(history_cursor) cursor = g_new0(struct history_cursor, 1);
    cursor->index = index;
    cursor->question = *question;
    cursor->reader = segment_reader_new();
    cursor->finder = part_finder_new(&cursor->question, cursor->reader);
    cursor->parts = g_array_new(FALSE, FALSE, sizeof(struct part_place));
    cursor->part.batch = batch_new();
    cursor->plan = plan_new(index, &cursor->question, cursor->finder, error);
    return cursor->plan ? g_steal_pointer(&cursor) : NULL;
}

void history_cursor_free(struct history_cursor *cursor)
{
    if (!cursor)
        return;
    segment_reader_free(cursor->reader);
    part_finder_free(cursor->finder);
    g_clear_pointer(&cursor->plan, plan_free);
    g_array_unref(cursor->parts);
    totals_free(cursor->totals);
    dictionary_free(cursor->part.dictionary);
    batch_free(cursor->part.batch);
    g_free(cursor);
}

/* Cuts a gap or a total to the range. A total keeps the share of its time that lies inside. */
static bool clip_event(struct event *event, struct stretch range)
{
    struct stretch part = stretch_overlap(
        range, (struct stretch){event->time_ns, event->time_ns + event->duration_ns});
    if (stretch_is_empty(part))
        return false;
    int64_t part_ns = part.until_ns - part.since_ns;
    event->value = (unsigned __int128)event->value * part_ns / event->duration_ns;
    event->stolen_us = (unsigned __int128)event->stolen_us * part_ns / event->duration_ns;
    event->time_ns = part.since_ns;
    event->duration_ns = part_ns;
    return true;
}

/* A segment may reach past its read, into time that comes from another level. That level may count
 * the processes of that time in pools, so they must not be sent from here too. */
static bool belongs_to_neighbour(const struct history_cursor *cursor, const struct event *event)
{
    const struct plan_read *read = cursor->read;
    struct stretch whole = cursor->question.range;
    int64_t start_ns = dictionary_process(cursor->part.dictionary, event->process)->start_ns;
    if (start_ns >= read->range.until_ns)
        return read->range.until_ns != whole.until_ns;
    return read->range.since_ns != whole.since_ns && event->time_ns < read->range.since_ns &&
           start_ns >= read->segment->label.since_ns + read->shift_ns;
}

/* Any other event belongs to the read in whose range it starts, or to the first read if it starts
 * before the question's range and reaches into it. */
static bool keep_event(const struct history_cursor *cursor, struct event *event)
{
    struct stretch range = cursor->read->range;
    unsigned kinds =
        cursor->question.contents & CONTENT_BIT(CONTENT_WAITS) ? SAMPLES_OF_SWEPT_WAITS : 0;
    if (!(cursor->read->contents & CONTENT_BIT(content_of_event(event))) ||
        !event_concerns(event, kinds | SAMPLES_OF_CPU))
        return false;
    if (event->kind == EVENT_GAP || event->kind == EVENT_TOTAL)
        return clip_event(event, range);
    bool is_count = event->kind == EVENT_START &&
                    dictionary_process(cursor->part.dictionary, event->process)->pool;
    if (event_is_lifecycle(event) && !is_count)
        return !belongs_to_neighbour(cursor, event);
    return event->time_ns < range.until_ns &&
           (event->time_ns >= range.since_ns ||
            (range.since_ns == cursor->question.range.since_ns &&
             event->time_ns + event->duration_ns > range.since_ns));
}

static void keep_events(const struct history_cursor *cursor, GArray *events)
{
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (keep_event(cursor, &event))
            g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);
}

static void keep_samples(const struct history_cursor *cursor, struct batch *batch)
{
    const struct plan_read *read = cursor->read;
    batch_clip_samples(batch, read->range.since_ns, read->range.until_ns);
    if (cursor->totals)
        totals_add(cursor->totals, cursor->part.dictionary, batch->samples);
    g_autoptr(GArray) waits = samples_take_waits(batch->samples);
    if (!(read->contents & CONTENT_BIT(CONTENT_CPU)))
        g_array_set_size(batch->samples, 0);
    if (read->ratio > 1)
        cpu_samples_thin(batch->samples, cursor->part.dictionary,
                         (struct cpu_thinning){read->ratio, read->cell_ns, SPARE_SAMPLES, false});
    if (read->contents & CONTENT_BIT(CONTENT_WAITS))
        g_array_append_vals(batch->samples, waits->data, waits->len);
}

static void renew_dictionary(struct history_part *part)
{
    dictionary_free(part->dictionary);
    part->dictionary = dictionary_new();
    part->new_dictionary = true;
}

static void start_read(struct history_cursor *cursor)
{
    const struct plan_read *read = cursor->read =
        &g_array_index(cursor->plan->reads, struct plan_read, cursor->next_read++);
    if (dictionary_bytes(cursor->part.dictionary) > SHARED_DICTIONARY_BYTES)
        renew_dictionary(&cursor->part);
    const struct finding *finding = part_finder_find(cursor->finder, read->segment);
    unsigned stored = plan_stored_contents(read->segment, read->contents);
    g_array_set_size(cursor->parts, 0);
    for (int content = 0; content < CONTENT_COUNT; content++)
        if (stored & CONTENT_BIT(content) && finding->parts[content])
            g_array_append_vals(cursor->parts, finding->parts[content]->data,
                                finding->parts[content]->len);
    if (stored != read->contents)
        cursor->totals = totals_new(levels[0].cell_ns);
    struct segment_read whole = {read->segment, read->shift_ns,
                                 finding->has_index ? cursor->parts : NULL};
    segment_reader_start(cursor->reader, &whole, cursor->part.dictionary);
}

static void end_read(struct history_cursor *cursor, const GError *error)
{
    const struct plan_read *read = g_steal_pointer(&cursor->read);
    struct segment *segment = read->segment;
    if (cursor->totals)
        totals_take(cursor->totals,
                    MAX(read->range.since_ns, segment->label.since_ns + read->shift_ns),
                    MIN(read->range.until_ns, segment->label.until_ns + read->shift_ns),
                    cursor->part.batch->events);
    g_clear_pointer(&cursor->totals, totals_free);
    cursor->part.read_bytes =
        MIN(cursor->part.read_bytes + segment->bytes, cursor->part.total_bytes);
    if (error && !segment->has_failed && !segment->is_deleted)
        log_line(LOG_WARNING, "skipping the rest of history segment %" PRIu64 ": %s",
                 segment->label.sequence, error->message);
    segment->has_failed |= error != NULL;
}

/* Makes another attempt at the plan, or else starts on it with its events. A question that can fail
 * needs no index, so its first plan is complete. */
static void finish_plan(struct history_cursor *cursor)
{
    if (!cursor->plan->is_complete) {
        plan_free(cursor->plan);
        cursor->plan = plan_new(cursor->index, &cursor->question, cursor->finder, NULL);
        return;
    }
    const struct plan *plan = cursor->plan;
    cursor->is_planned = true;
    g_array_append_vals(cursor->part.batch->events, plan->events->data, plan->events->len);
    for (guint i = 0; i < plan->reads->len; i++)
        cursor->part.total_bytes += g_array_index(plan->reads, struct plan_read, i).segment->bytes;
}

struct history_part *history_cursor_next(struct history_cursor *cursor)
{
    struct history_part *part = &cursor->part;
    batch_clear(part->batch);
    part->new_dictionary = false;
    if (!part->dictionary)
        renew_dictionary(part);
    if (!cursor->is_planned) {
        finish_plan(cursor);
        return part;
    }
    if (!cursor->read && cursor->next_read == cursor->plan->reads->len)
        return NULL;
    if (!cursor->read)
        start_read(cursor);
    /* A segment is read to its end, even past the range, because any later chunk may bring
     * names. */
    g_autoptr(GError) error = NULL;
    bool has_more = segment_reader_read(cursor->reader, part->batch, &error);
    keep_samples(cursor, part->batch);
    keep_events(cursor, part->batch->events);
    if (!has_more)
        end_read(cursor, error);
    return part;
}

struct stretch history_cursor_hidden(const struct history_cursor *cursor)
{
    return cursor->plan->hidden;
}
