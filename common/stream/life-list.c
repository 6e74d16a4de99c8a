#include "common/stream/life-list.h"

#include <stdlib.h>
#include <string.h>

#include "common/compare.h"

#define SORT_MAX_MOVES 32 /* for each element */

/* Consecutive events of one process entry. Sorting these is cheaper than sorting events. */
struct run {
    int64_t start;
    int64_t since;
    uint32_t pid;
    uint32_t process;
    uint32_t first_event;
    uint32_t event_count;
};

struct life_list {
    const struct dictionary *dictionary;
    const struct event *events;
    int64_t shift_ns;
    struct run *runs;
    size_t run_count;
    size_t next_run;
    GArray *entry_events; /* const struct event *: those of one process entry, in time order */
    size_t next_event;

    struct life life;
    int64_t time_ns;  /* of the life's last step, neither shifted nor rounded */
    uint32_t process; /* of the life's last step */
};

bool life_can_hold(const struct dictionary *dictionary, const struct event *event)
{
    return event_is_lifecycle(event) && event->value <= 1 && !event->duration_ns && !event->cause &&
           !event->thread && !event->stolen_us && event->process &&
           !dictionary_process(dictionary, event->process)->pool;
}

static int64_t in_units(const struct life_list *lives, int64_t time_ns)
{
    return life_time_in_units(chunk_table_time(time_ns, lives->shift_ns));
}

/* Events come nearly in order, which suits an insertion sort. If they do not, qsort() takes over.
 */
G_ALWAYS_INLINE static inline void sort(void *elements, size_t count, size_t size,
                                        int (*compare)(const void *, const void *))
{
    char *first = elements;
    _Alignas(struct run) char held[sizeof(struct run)];
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        size_t at = i;
        memcpy(held, first + i * size, size);
        for (; at > 0 && compare(first + (at - 1) * size, held) > 0; at--, moves++)
            memcpy(first + at * size, first + (at - 1) * size, size);
        memcpy(first + at * size, held, size);
        if (moves > SORT_MAX_MOVES * count) {
            qsort(elements, count, size, compare);
            return;
        }
    }
}

static inline int compare_runs(const void *left, const void *right)
{
    const struct run *first = left;
    const struct run *second = right;
    return ORDER(first->start, second->start)
               ?: ORDER(first->pid, second->pid)
               ?: ORDER(first->since, second->since)
               ?: ORDER(first->process, second->process)
               ?: ORDER(first->first_event, second->first_event);
}

struct life_list *life_list_new(const struct dictionary *dictionary, const GArray *events,
                                int64_t shift_ns)
{
    struct life_list *lives = g_new0(struct life_list, 1);
    lives->dictionary = dictionary;
    lives->events = (const struct event *)events->data;
    lives->shift_ns = shift_ns;
    lives->runs = g_new(struct run, events->len);
    lives->entry_events = g_array_new(FALSE, FALSE, sizeof(const struct event *));

    struct run *run = NULL;
    for (uint32_t i = 0; i < events->len; i++) {
        const struct event *event = &lives->events[i];
        if (!life_can_hold(dictionary, event)) {
            run = NULL;
        } else if (run && run->process == event->process) {
            run->event_count++;
        } else {
            const struct process_entry *entry = dictionary_process(dictionary, event->process);
            run = &lives->runs[lives->run_count++];
            *run = (struct run){
                .start = in_units(lives, entry->start_ns),
                .since = in_units(lives, entry->since_ns),
                .pid = entry->pid,
                .process = event->process,
                .first_event = i,
                .event_count = 1,
            };
        }
    }
    sort(lives->runs, lives->run_count, sizeof *lives->runs, compare_runs);
    return lives;
}

void life_list_free(struct life_list *lives)
{
    g_free(lives->runs);
    g_array_unref(lives->entry_events);
    g_free(lives);
}

static inline int compare_events(const void *left, const void *right)
{
    const struct event *first = *(const struct event *const *)left;
    const struct event *second = *(const struct event *const *)right;
    return ORDER(first->time_ns, second->time_ns)
               ?: ORDER(first->kind, second->kind) ?: ORDER(first->name, second->name);
}

static void gather_next_entry(struct life_list *lives)
{
    GArray *events = g_array_set_size(lives->entry_events, 0);
    lives->next_event = 0;
    const struct run *first = &lives->runs[lives->next_run];
    for (const struct run *run = first;
         lives->next_run < lives->run_count && run->process == first->process;
         run++, lives->next_run++) {
        for (uint32_t i = 0; i < run->event_count; i++) {
            const struct event *event = &lives->events[run->first_event + i];
            g_array_append_val(events, event);
        }
    }
    sort(events->data, events->len, sizeof(const struct event *), compare_events);
}

/* Returns the first event that no life has taken, or NULL. */
static const struct event *peek_event(struct life_list *lives)
{
    if (lives->next_event == lives->entry_events->len) {
        if (lives->next_run == lives->run_count)
            return NULL;
        gather_next_entry(lives);
    }
    return g_array_index(lives->entry_events, const struct event *, lives->next_event);
}

static struct life_row describe_life(const struct life_list *lives,
                                     const struct process_entry *entry)
{
    struct life_row row = {
        .start = in_units(lives, entry->start_ns),
        .pid = entry->pid,
        .parent = entry->parent,
    };
    memcpy(row.nested, entry->nested, sizeof row.nested);
    return row;
}

static bool is_same_life(const struct life_list *lives, const struct process_entry *entry)
{
    const struct life_row *row = &lives->life.row;
    return entry->pid == row->pid && in_units(lives, entry->start_ns) == row->start &&
           entry->parent == row->parent && !memcmp(entry->nested, row->nested, sizeof row->nested);
}

static void add_step(struct life_list *lives, struct step_row step, int64_t time_ns)
{
    struct life *life = &lives->life;
    int64_t delay = in_units(lives, time_ns) - in_units(lives, lives->time_ns);
    if (time_ns != lives->time_ns)
        step.timing = time_ns > lives->time_ns ? STEP_LATER : STEP_EARLIER;
    lives->time_ns = time_ns;
    life->delays[life->step_count] = ABS(delay);
    life->steps[life->step_count++] = step;
}

static void add_entry_step(struct life_list *lives, const struct process_entry *entry)
{
    struct step_row step = {
        .kind = STEP_NEW_ENTRY,
        .name = entry->name,
        .cgroup = entry->cgroup,
        .uid = entry->uid,
        .dumpable = entry->dumpable,
        .label = entry->label,
        .container = entry->container,
        .host_name = entry->host_name,
    };
    add_step(lives, step, entry->since_ns);
}

const struct life *life_list_next(struct life_list *lives)
{
    const struct event *event = peek_event(lives);
    if (!event)
        return NULL;
    struct life *life = &lives->life;
    const struct process_entry *first = dictionary_process(lives->dictionary, event->process);
    life->row = describe_life(lives, first);
    life->step_count = 0;
    lives->time_ns = first->start_ns;
    lives->process = 0;

    /* An event takes up to two steps. */
    for (; event && life->step_count + 2 <= LIFE_MAX_STEPS; event = peek_event(lives)) {
        if (event->process != lives->process) {
            const struct process_entry *entry =
                dictionary_process(lives->dictionary, event->process);
            if (!is_same_life(lives, entry))
                break;
            add_entry_step(lives, entry);
            lives->process = event->process;
        }
        struct step_row step = {.kind = event->kind, .name = event->name, .value = event->value};
        add_step(lives, step, event->time_ns);
        lives->next_event++;
    }
    return life;
}
