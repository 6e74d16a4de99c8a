#include "tests/unit/pipeline/replay/answer.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/stream/life-list.h"
#include "daemon/query/cursor.h"
#include "tests/unit/pipeline/replay/fake-sampler.h"

/* The samples of one segment that have the same thread, stack and flags. */
struct total {
    struct sample sample;
    uint64_t count;
    char *label;
};

static void append_process(GString *text, const struct dictionary *dictionary, uint32_t id)
{
    const struct process_entry *process = dictionary_process(dictionary, id);
    g_string_append_printf(text, "%u/%s", process->pid % FAKE_PID_OFFSET,
                           dictionary_string(dictionary, process->name));
}

static void append_stack(GString *text, const struct dictionary *dictionary, uint32_t id)
{
    const struct stack_entry *stack = dictionary_stack(dictionary, id);
    if (stack->parent) {
        append_stack(text, dictionary, stack->parent);
        g_string_append_c(text, ';');
    }
    size_t count = 0;
    const struct source_frame *frame = dictionary_frames(dictionary, stack->location, &count);
    uint32_t name = count ? dictionary_function(dictionary, frame->function)->name : 0;
    g_string_append(text, name ? dictionary_string(dictionary, name) : "?");
    if (count && frame->line)
        g_string_append_printf(text, ":%u", frame->line);
}

static char *sample_label(const struct dictionary *dictionary, const struct sample *sample)
{
    GString *text = g_string_new(NULL);
    append_process(text, dictionary, dictionary_thread(dictionary, sample->thread)->process);
    g_string_append(text, sample->flags & SAMPLE_SUSPENDED ? " [suspended] " : " ");
    g_string_append(text, sample->flags & SAMPLE_INCOMPLETE ? "[incomplete];" : "");
    append_stack(text, dictionary, sample->stack);
    return g_string_free(text, FALSE);
}

static char *event_line(const struct dictionary *dictionary, const struct event *event,
                        int64_t origin_ns)
{
    static const char *const kinds[] = {"unknown", "start", "exec",   "exit",  "load", "first-run",
                                        "connect", "mark",  "region", "total", "loss", "gap"};
    GString *text = g_string_new(NULL);
    /* History rounds lifecycle events down, so an event at a whole millisecond comes just before.
     */
    int64_t time_ns = event->time_ns + (event_is_lifecycle(event) ? LIFE_TIME_UNIT_NS : 0);
    g_string_printf(text, "%6" PRId64 " %s", (time_ns - origin_ns) / NS_PER_MS, kinds[event->kind]);
    if (event->process)
        append_process(g_string_append_c(text, ' '), dictionary, event->process);
    uint32_t parent = dictionary_process(dictionary, event->process)->parent;
    if (event->kind == EVENT_START && parent)
        append_process(g_string_append(text, " by "), dictionary, parent);
    if (event->name) {
        g_autofree char *name = g_path_get_basename(dictionary_string(dictionary, event->name));
        g_string_append_printf(text, " %s", name);
    }
    if (event->kind == EVENT_LOSS)
        g_string_append_printf(text, " %s %" PRIu64, loss_cause_name(event->cause), event->value);
    if (event->kind == EVENT_GAP)
        g_string_append_printf(text, " %s %" PRId64 "ms",
                               event->cause == GAP_SUSPENDED ? "suspended" : "unrecorded",
                               event->duration_ns / NS_PER_MS);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

void answer_append_batch(GString *text, const struct dictionary *dictionary,
                         const struct batch *batch, int64_t origin_ns)
{
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        g_autofree char *label = sample_label(dictionary, sample);
        g_string_append_printf(text, "%6" PRId64 " %s %gms\n",
                               (sample->time_ns - origin_ns) / NS_PER_MS, label,
                               (double)sample->weight_ns / NS_PER_MS);
    }
    for (guint i = 0; i < batch->events->len; i++) {
        g_autofree char *line =
            event_line(dictionary, &g_array_index(batch->events, struct event, i), origin_ns);
        g_string_append(text, line);
    }
}

static void add_sample(GArray *totals, guint first_of_dictionary, const struct sample *sample)
{
    for (guint i = first_of_dictionary; i < totals->len; i++) {
        struct total *total = &g_array_index(totals, struct total, i);
        if (total->sample.thread == sample->thread && total->sample.stack == sample->stack &&
            total->sample.flags == sample->flags) {
            total->sample.weight_ns += sample->weight_ns;
            total->count++;
            return;
        }
    }
    g_array_append_vals(totals, &(struct total){*sample, 1, NULL}, 1);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct total *)left)->label, ((const struct total *)right)->label);
}

/* Frees the labels. */
static char *join_totals(GArray *totals)
{
    g_array_sort(totals, compare_labels);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < totals->len; i++) {
        struct total *total = &g_array_index(totals, struct total, i);
        if (i + 1 < totals->len && compare_labels(total, total + 1) == 0) {
            total[1].count += total->count;
            total[1].sample.weight_ns += total->sample.weight_ns;
        } else {
            g_string_append_printf(text, "%s %" PRIu64 "x %gms\n", total->label, total->count,
                                   (double)total->sample.weight_ns / NS_PER_MS);
        }
        g_free(total->label);
    }
    return g_string_free(text, FALSE);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *join_distinct_lines(GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_lines);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        if (!i || !g_str_equal(lines->pdata[i], lines->pdata[i - 1]))
            g_string_append(text, lines->pdata[i]);
    return g_string_free(text, FALSE);
}

struct answer *answer_read(struct store *store, int64_t origin_ns, int64_t since_ns)
{
    struct answer *answer = g_new0(struct answer, 1);
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct total));
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    guint first_of_dictionary = 0;
    uint64_t read_bytes = 0;
    struct question question = {{since_ns + clock_epoch_ns(), clock_unix_ns() + 1},
                                .contents = ~CONTENT_BIT(CONTENT_TOTALS)};
    scoped(history_cursor) cursor =
        history_cursor_new(archive_index(store_wait(store)), &question, NULL);
    for (struct history_part *part; (part = history_cursor_next(cursor));) {
        if (part->new_dictionary)
            first_of_dictionary = totals->len;
        answer->segments += part->read_bytes != read_bytes;
        read_bytes = part->read_bytes;
        for (guint i = 0; i < part->batch->samples->len; i++) {
            const struct sample *sample = &g_array_index(part->batch->samples, struct sample, i);
            add_sample(totals, first_of_dictionary, sample);
            answer->samples++;
            answer->stolen_us += sample->stolen_us;
        }
        for (guint i = 0; i < part->batch->events->len; i++) {
            const struct event *event = &g_array_index(part->batch->events, struct event, i);
            if (event->kind == EVENT_LOSS && loss_cause_counts_samples(event->cause))
                answer->lost_samples += event->value;
            if (event->kind != EVENT_TOTAL)
                g_ptr_array_add(events,
                                event_line(part->dictionary, event, origin_ns + clock_epoch_ns()));
        }
        /* Any part may bring names for earlier samples, and may be the last of its dictionary. */
        for (guint i = first_of_dictionary; i < totals->len; i++) {
            struct total *total = &g_array_index(totals, struct total, i);
            g_free(total->label);
            total->label = sample_label(part->dictionary, &total->sample);
        }
    }
    answer->stacks = join_totals(totals);
    answer->events = join_distinct_lines(events);
    return answer;
}

void answer_free(struct answer *answer)
{
    g_free(answer->stacks);
    g_free(answer->events);
    g_free(answer);
}
