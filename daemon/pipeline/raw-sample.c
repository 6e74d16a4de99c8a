#include "daemon/pipeline/raw-sample.h"

#include <string.h>

struct charged_table {
    size_t copies;
    size_t bytes;
};

struct raw_sample raw_sample_of(const struct kernel_event *sample, const struct process *process)
{
    struct raw_sample raw = {
        .time_ns = sample->time_ns,
        .captured = sample->sample,
        .identity = process->identity,
        .exec_ns = process->exec_ns,
        .mappings = process->mappings,
        .inherited_code = process->inherited_code,
        .stack_id = sample->stack_id,
        .tid = sample->tid,
    };
    const struct capture_task *task = sample->task;
    g_strlcpy(raw.thread_name, task ? task->thread_name : process_thread_name(process, sample->tid),
              sizeof raw.thread_name);
    for (size_t i = 0; i < NESTED_NAMESPACES_MAX; i++) {
        if (task)
            raw.nested_tids[i] = task->nested[i].tid;
        else if (sample->nested_tids)
            raw.nested_tids[i] = sample->nested_tids[i];
        else if (sample->tid == sample->pid)
            raw.nested_tids[i] = process->identity->nested[i].id;
    }
    return raw;
}

static void *place(uint8_t **next, const void *bytes, size_t size)
{
    *next += size;
    return size ? memcpy(*next - size, bytes, size) : NULL;
}

static void update_charge(struct sample_charge *charge, const struct mapping_table *mappings)
{
    struct charged_table *table = g_hash_table_lookup(charge->tables, mappings);
    size_t count = 0;
    mapping_table_all(mappings, &count);
    charge->bytes += count * sizeof(struct mapping) - table->bytes;
    table->bytes = count * sizeof(struct mapping);
}

static void charge_table(struct sample_charge *charge, struct mapping_table *mappings)
{
    if (!charge->tables)
        charge->tables = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct charged_table *table = g_hash_table_lookup(charge->tables, mappings);
    if (!table) {
        table = g_new0(struct charged_table, 1);
        g_hash_table_insert(charge->tables, mappings, table);
    }
    table->copies++;
}

static void refund_table(struct sample_charge *charge, struct mapping_table *mappings)
{
    struct charged_table *table = g_hash_table_lookup(charge->tables, mappings);
    if (--table->copies)
        return;
    charge->bytes -= table->bytes;
    g_hash_table_remove(charge->tables, mappings);
    if (!g_hash_table_size(charge->tables))
        g_clear_pointer(&charge->tables, g_hash_table_unref);
}

static size_t runtime_bytes(const struct raw_sample *sample)
{
    return sample->runtime ? sample->runtime->bytes : 0;
}

struct raw_sample *raw_sample_copy(const struct raw_sample *sample, struct sample_charge *charge)
{
    static const struct user_state none;
    const struct user_state *user = sample->captured.user ? sample->captured.user : &none;
    size_t kernel_bytes = sample->captured.kernel_frame_count * sizeof(uint64_t);
    size_t runs_bytes = user->run_count * sizeof *user->runs;
    size_t bytes = sizeof *sample + kernel_bytes + sizeof *user + runs_bytes + user->runtime.size;
    for (size_t i = 0; i < user->run_count; i++)
        bytes += user->runs[i].size;

    uint8_t *next = g_malloc(bytes);
    struct raw_sample *copy = place(&next, sample, sizeof *sample);
    copy->bytes = bytes;
    copy->captured.kernel_frames = place(&next, sample->captured.kernel_frames, kernel_bytes);
    struct user_state *user_copy = place(&next, user, sizeof *user);
    struct stack_run *runs = place(&next, user->runs, runs_bytes);
    for (size_t i = 0; i < user->run_count; i++)
        runs[i].bytes = place(&next, runs[i].bytes, runs[i].size);
    user_copy->runs = runs;
    user_copy->runtime.bytes = place(&next, user->runtime.bytes, user->runtime.size);
    copy->captured.user = sample->captured.user ? user_copy : NULL;

    identity_ref(copy->identity);
    mapping_table_ref(copy->mappings);
    if (copy->inherited_code)
        module_ref(copy->inherited_code);
    runtime_sample_ref(copy->runtime);
    copy->charge = charge;
    charge->bytes += bytes + runtime_bytes(copy);
    for (struct mapping_table *each = copy->mappings; each; each = mapping_table_base(each))
        charge_table(charge, each);
    raw_sample_update_charge(copy);
    return copy;
}

static size_t progress_bytes(size_t frame_count)
{
    return sizeof(struct unwind_progress) + frame_count * sizeof(struct frame);
}

static void drop_progress(struct raw_sample *copy)
{
    g_autofree struct unwind_progress *progress = g_steal_pointer(&copy->progress);
    if (!progress)
        return;
    copy->charge->bytes -= progress_bytes(progress->count);
    for (size_t i = 0; i < progress->count; i++)
        module_unref(progress->frames[i].location->module);
    explicit_bzero(&progress->cursor, sizeof progress->cursor);
}

void raw_sample_save_progress(struct raw_sample *copy, const struct unwind_cursor *cursor,
                              const struct frame *frames, size_t count)
{
    drop_progress(copy);
    copy->progress = g_malloc(progress_bytes(count));
    copy->progress->cursor = *cursor;
    copy->progress->count = count;
    for (size_t i = 0; i < count; i++) {
        copy->progress->frames[i] = frames[i];
        module_ref(frames[i].location->module);
    }
    copy->charge->bytes += progress_bytes(count);
}

void raw_sample_await(struct raw_sample *copy, struct location *location)
{
    if (copy->awaited)
        module_unref(copy->awaited->module);
    copy->awaited = location;
    if (location)
        module_ref(location->module);
}

void raw_sample_update_charge(const struct raw_sample *copy)
{
    for (struct mapping_table *each = copy->mappings; each; each = mapping_table_base(each))
        update_charge(copy->charge, each);
}

void raw_sample_free(struct raw_sample *copy)
{
    copy->charge->bytes -= copy->bytes + runtime_bytes(copy);
    for (struct mapping_table *each = copy->mappings; each; each = mapping_table_base(each))
        refund_table(copy->charge, each);
    identity_unref(copy->identity);
    mapping_table_unref(copy->mappings);
    g_clear_pointer(&copy->inherited_code, module_unref);
    runtime_sample_unref(copy->runtime);
    drop_progress(copy);
    raw_sample_await(copy, NULL);
    explicit_bzero(copy, copy->bytes);
    g_free(copy);
}
