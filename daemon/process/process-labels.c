/*
 * Keeps each process's label up to date. BPF sends the arguments at an exec, and a server's title
 * at its forks and samples. Where that was missed, /proc is read in the background.
 */
#include <string.h>

#include "daemon/labels/screening.h"
#include "daemon/labels/titles.h"
#include "daemon/process/process-table-private.h"

/* A server's child has set a title of its own by this age. */
#define TITLE_SET_NS NS_PER_S
/* Without BPF: how often the title of a server is read while it is sampled. */
#define TITLE_READ_INTERVAL_NS NS_PER_S
/* /proc has no command line during an exec, so a read that fails is tried again. */
#define READS_MAX 3
/* BPF sends the arguments within this time of an exec, unless the record is lost. */
#define ARGUMENTS_OVERDUE_NS NS_PER_S

static void on_read_done(struct background_read *background, GArray *result)
{
    struct label_read *read = (struct label_read *)background;
    read->result = result;
    g_queue_push_tail(&read->table->finished_label_reads, read);
    process_table_notify(read->table);
}

static void read_if_wanted(struct process_table *table, struct process *process)
{
    struct label_state *state = &process->label;
    const struct identity *identity = process->identity;
    if (!state->wants_read || state->read || process->exit_ns || !identity->pid)
        return;
    state->read = g_new(struct label_read, 1);
    *state->read = (struct label_read){{on_read_done}, table, identity->pid, clock_boot_ns(), NULL};
    state->wants_read = false;
    state->reads++;
    g_hash_table_add(table->label_reads, state->read);
    struct process_query query = {identity->pid, identity->pid, identity->uid,
                                  identity->start_ns + START_TOLERANCE_NS};
    table->source.start_read_label(table->source.context, &query, &state->read->read);
}

static void want_read(struct process *process)
{
    process->label.wants_read = true;
    process->label.reads = 0;
}

void labels_recover(struct process_table *table, struct process *process)
{
    process->label.awaits_arguments = false;
    want_read(process);
    read_if_wanted(table, process);
}

static void set_program(struct process *process, const char *label)
{
    g_clear_pointer(&process->label.program, g_ref_string_release);
    process->label.program = label && *label ? g_ref_string_new_intern(label) : NULL;
    process_update_label(process, 0);
}

/* A title that has no role changes nothing, because it may have been read half written. The role
 * in the first title that is read also holds for the time before. A later one holds from then on.
 */
static void set_role(struct process *process, const char *role, int64_t time_ns)
{
    struct label_state *state = &process->label;
    bool is_first = !state->has_read_title;
    state->has_read_title = true;
    if (!role || role == state->role || role == state->inherited_role ||
        (state->may_have_unknown_title && time_ns < process->identity->start_ns + TITLE_SET_NS))
        return;
    int64_t since_ns = is_first ? 0 : MAX(time_ns, process->identity->since_ns);
    state->role = role;
    state->inherited_role = NULL;
    process_update_label(process, since_ns);
}

/* Drops the label if `task` shows that an exec was missed. */
static void check_exec_id(struct process_table *table, struct process *process,
                          const struct capture_task *task, int64_t time_ns)
{
    struct label_state *state = &process->label;
    if (state->awaits_arguments || (state->has_exec_id && state->exec_id != task->exec_id)) {
        process_forget_label(process, time_ns);
        labels_recover(table, process);
    }
    state->has_exec_id = true;
    state->exec_id = task->exec_id;
}

void labels_note_exec(struct process_table *table, struct process *process)
{
    if (table->has_bpf)
        process->label.awaits_arguments = true;
    else
        want_read(process);
}

void labels_note_mapping(struct process_table *table, struct process *process)
{
    /* Without BPF: a new program maps its files just as its arguments become readable. */
    if (!table->has_bpf)
        read_if_wanted(table, process);
}

void labels_note_task(struct process_table *table, struct process *process,
                      const struct kernel_event *event)
{
    struct label_state *state = &process->label;
    const struct captured_text *text = &event->text;
    if (text->kind == CAPTURE_EXEC) {
        /* The kernel's own record of the exec was lost. */
        if (!state->awaits_arguments)
            process_forget_label(process, event->time_ns);
        *state = (struct label_state){.has_exec_id = true, .exec_id = event->task->exec_id};
        g_autofree char *label =
            label_from_arguments(text->bytes, text->size, event->task->process_name);
        set_program(process, label);
        /* BPF cut the command line short. /proc has more of it, if the process lives long enough.
         */
        state->wants_read = !label && text->size && text->bytes[text->size - 1];
        return;
    }
    check_exec_id(table, process, event->task, event->time_ns);
    if (!text->size)
        return;
    const char *role = role_from_title(text->bytes, text->size);
    if (text->kind == CAPTURE_TITLE) {
        set_role(process, role, event->time_ns);
    } else {
        state->inherited_role = role;
        state->may_have_unknown_title = false;
    }
}

void labels_note_sample(struct process_table *table, struct process *process,
                        const struct kernel_event *sample)
{
    struct label_state *state = &process->label;
    if (sample->task && sample->sample.user && sample->time_ns > process->exec_ns)
        check_exec_id(table, process, sample->task, sample->time_ns);
    if (!table->has_bpf && sample->time_ns >= state->next_read_ns &&
        is_titled_server(process->identity->name)) {
        state->next_read_ns = sample->time_ns + TITLE_READ_INTERVAL_NS;
        want_read(process);
    }
    read_if_wanted(table, process);
}

static void apply_read(struct process_table *table, struct process *process,
                       const struct label_read *read)
{
    struct label_state *state = &process->label;
    state->read = NULL;
    if (!read->result || !read->result->len) {
        state->wants_read |= read->result && state->reads < READS_MAX;
        return;
    }
    const struct procfs_label *found = &g_array_index(read->result, struct procfs_label, 0);
    /* A program may have overwritten its arguments since BPF read them. */
    if (found->program[0] && !(state->program && table->has_bpf))
        set_program(process, found->program);
    set_role(process, found->role, read->asked_ns);
}

void labels_apply_reads(struct process_table *table)
{
    for (struct label_read *read; (read = g_queue_pop_head(&table->finished_label_reads));) {
        struct process *process = process_table_find(table, read->pid);
        /* After an exec, or if the PID was reused, it may have read another program. */
        if (process && process->label.read == read)
            apply_read(table, process, read);
        g_hash_table_remove(table->label_reads, read);
    }
}

void labels_sweep(struct process_table *table, int64_t now_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->by_pid);
    for (struct process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        struct label_state *state = &process->label;
        if (state->awaits_arguments && now_ns > process->exec_ns + ARGUMENTS_OVERDUE_NS)
            labels_recover(table, process);
        /* A server that sleeps is not sampled, so its title is read once from /proc. */
        if (!state->role && !state->has_swept_title && is_titled_server(process->identity->name) &&
            now_ns > MAX(process->identity->start_ns, process->exec_ns) + TITLE_SET_NS) {
            state->has_swept_title = true;
            want_read(process);
        }
        read_if_wanted(table, process);
    }
}
