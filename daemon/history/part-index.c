#include "daemon/history/part-index.h"

#include "common/compare.h"
#include "common/stream/framing.h"
#include "common/stream/intern-table.h"

struct part_index {
    const struct dictionary *dictionary;
    struct intern_table programs; /* struct process_entry, with only what Index.Program has */
    GPtrArray *parts;             /* Profd__Index__Part */
};

/* What one part holds. */
struct summary {
    Profd__Index__Part *part;
    bool *has_process; /* by id */
    bool *has_thread;
};

static void free_part(void *part)
{
    protobuf_c_message_free_unpacked(part, NULL);
}

struct part_index *part_index_new(const struct dictionary *dictionary)
{
    struct part_index *index = g_new(struct part_index, 1);
    index->dictionary = dictionary;
    intern_table_init(&index->programs, sizeof(struct process_entry));
    index->parts = g_ptr_array_new_with_free_func(free_part);
    return index;
}

void part_index_free(struct part_index *index)
{
    intern_table_clear(&index->programs);
    g_ptr_array_unref(index->parts);
    g_free(index);
}

static void count_row(Profd__Index__Part *part, enum content content, double weight, bool is_whole)
{
    part->content = (Profd__Index__Part__Content)content;
    part->rows++;
    part->weight += weight;
    part->squared_weights += weight * weight;
    part->is_whole &= is_whole;
}

static void count_rows(const struct summary *summary, const struct dictionary *dictionary,
                       const struct batch *rows)
{
    for (guint i = 0; i < rows->samples->len; i++) {
        const struct sample *sample = &g_array_index(rows->samples, struct sample, i);
        uint32_t weight = sample->flags & SAMPLE_OFF_CPU ? 1 : sample_represents(sample);
        count_row(summary->part, content_of_sample(sample), weight,
                  weight == 1 && !(sample->flags & SAMPLE_OFF_CPU));
        summary->has_thread[sample->thread] = true;
        summary->has_process[dictionary_thread(dictionary, sample->thread)->process] = true;
    }
    for (guint i = 0; i < rows->events->len; i++) {
        const struct event *event = &g_array_index(rows->events, struct event, i);
        bool is_merged = event->kind == EVENT_THINNED || event->kind == EVENT_TOTAL ||
                         (event->kind == EVENT_REGION && event->value);
        count_row(summary->part, content_of_event(event), 1, !is_merged);
        summary->has_process[event->process] = content_of_event(event) != CONTENT_NOTES;
    }
}

static uint32_t add_program(struct part_index *index, const struct process_entry *process)
{
    struct process_entry program = {
        .name = process->name,
        .label = process->label,
        .cgroup = process->cgroup,
        .container = process->container,
        .host_name = dictionary_host_name(index->dictionary, process),
        .uid = process->uid,
        .dumpable = process->dumpable,
        .pool = process->pool,
    };
    struct intern_table *table = &index->programs;
    uint32_t hash = intern_table_hash(table, &program, sizeof program);
    return (intern_table_find(table, &program, sizeof program, hash, intern_table_starts_with)
                ?: intern_table_insert(table, &program, hash)) -
           1;
}

static int compare_numbers(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Frees the array, and returns its distinct numbers in order. */
static uint32_t *take_distinct(GArray *array, size_t *count)
{
    g_array_sort(array, compare_numbers);
    uint32_t *numbers = (uint32_t *)array->data;
    *count = 0;
    for (guint i = 0; i < array->len; i++)
        if (!i || numbers[i] != numbers[*count - 1])
            numbers[(*count)++] = numbers[i];
    return (uint32_t *)g_array_free(array, FALSE);
}

static void add_id(GArray *ids, uint32_t id)
{
    if (id)
        g_array_append_val(ids, id);
}

static void list_members(struct part_index *index, const struct summary *summary)
{
    Profd__Index__Part *part = summary->part;
    GArray *programs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = dictionary_count(index->dictionary, ENTRY_PROCESS); id > 0; id--) {
        if (!summary->has_process[id])
            continue;
        const struct process_entry *process = dictionary_process(index->dictionary, id);
        uint32_t program = add_program(index, process);
        g_array_append_val(programs, program);
        part->is_whole &= !process->pool;
        add_id(ids, process->pid);
        for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
            add_id(ids, process->nested[level].id);
    }
    for (uint32_t id = dictionary_count(index->dictionary, ENTRY_THREAD); id > 0; id--) {
        if (!summary->has_thread[id])
            continue;
        const struct thread_entry *thread = dictionary_thread(index->dictionary, id);
        add_id(ids, thread->tid);
        for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
            add_id(ids, thread->nested_tids[level]);
    }
    part->programs = take_distinct(programs, &part->n_programs);
    part->ids = take_distinct(ids, &part->n_ids);
    for (size_t i = part->n_ids; i > 1; i--)
        part->ids[i - 1] -= part->ids[i - 2];
}

void part_index_add(struct part_index *index, const struct batch *rows, uint64_t bytes,
                    uint32_t chunk_count)
{
    Profd__Index__Part *part = g_new(Profd__Index__Part, 1);
    profd__index__part__init(part);
    part->bytes = bytes;
    part->chunks = chunk_count;
    part->is_whole = true;
    g_autofree bool *has_process =
        g_new0(bool, (size_t)dictionary_count(index->dictionary, ENTRY_PROCESS) + 1);
    g_autofree bool *has_thread =
        g_new0(bool, (size_t)dictionary_count(index->dictionary, ENTRY_THREAD) + 1);
    struct summary summary = {part, has_process, has_thread};
    count_rows(&summary, index->dictionary, rows);
    list_members(index, &summary);
    g_ptr_array_add(index->parts, part);
}

static ProtobufCBinaryData text_of(const struct part_index *index, uint32_t string)
{
    const char *text = dictionary_string(index->dictionary, string);
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

void part_index_append(const struct part_index *index, GByteArray *records)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 1; id <= index->programs.count; id++) {
        const struct process_entry *entry = intern_table_entry(&index->programs, id);
        Profd__Index__Program program = PROFD__INDEX__PROGRAM__INIT;
        program.name = text_of(index, entry->name);
        program.label = text_of(index, entry->label);
        program.cgroup = text_of(index, entry->cgroup);
        program.container = text_of(index, entry->container);
        program.host_name = text_of(index, entry->host_name);
        program.uid = entry->uid;
        program.dumpable = entry->dumpable;
        program.pool = entry->pool;
        g_ptr_array_add(programs, g_memdup2(&program, sizeof program));
    }
    Profd__Index message = PROFD__INDEX__INIT;
    message.programs = (Profd__Index__Program **)programs->pdata;
    message.n_programs = programs->len;
    message.parts = (Profd__Index__Part **)index->parts->pdata;
    message.n_parts = index->parts->len;
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_INDEX;
    record.index = &message;
    framing_append(records, &record.base);
}
