#include "daemon/history/part-writer.h"

#include "common/compare.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/intern-table.h"
#include "common/stream/stream-file.h"
#include "daemon/history/part-index.h"

#define ZSTD_LEVEL 6
/* A query decodes this many rows in one step. */
#define CHUNK_ROWS 16384
/* Each part repeats the names that its programs share with others. So programs are put together
 * until a part has this many rows, or fewer if they are quiet. */
#define PART_ROWS 4096
#define QUIET_PART_ROWS 256
#define QUIET_PER_CONTENT 64

/* The rows of one content from the processes with one name and cgroup. */
struct group {
    uint32_t content;
    uint32_t name;
    uint32_t cgroup;
    uint32_t rows;
    struct batch *part;
};
#define GROUP_KEY_BYTES offsetof(struct group, rows)

struct splitter {
    const struct dictionary *dictionary;
    int64_t since_ns;
    struct intern_table groups;
    uint32_t *group_of; /* by process and content */
};

static struct group *find_group(struct splitter *splitter, enum content content, uint32_t process)
{
    uint32_t *id = &splitter->group_of[process * CONTENT_COUNT + content];
    if (!*id) {
        const struct process_entry *entry = dictionary_process(splitter->dictionary, process);
        /* A new process's events stay together, though it changes its name at its exec. */
        bool is_shared = content == CONTENT_NOTES || content == CONTENT_TOTALS ||
                         (content == CONTENT_LIFECYCLE && entry->start_ns >= splitter->since_ns);
        struct group key = {content, is_shared ? 0 : entry->name, is_shared ? 0 : entry->cgroup, 0,
                            NULL};
        uint32_t hash = intern_table_hash(&splitter->groups, &key, GROUP_KEY_BYTES);
        *id = intern_table_find(&splitter->groups, &key, GROUP_KEY_BYTES, hash,
                                intern_table_starts_with)
                  ?: intern_table_insert(&splitter->groups, &key, hash);
    }
    return intern_table_entry(&splitter->groups, *id);
}

static struct group *group_of_sample(struct splitter *splitter, const struct sample *sample)
{
    return find_group(splitter, content_of_sample(sample),
                      dictionary_thread(splitter->dictionary, sample->thread)->process);
}

static struct group *group_of_event(struct splitter *splitter, const struct event *event)
{
    return find_group(splitter, content_of_event(event), event->process);
}

static int compare_groups(const void *left_group, const void *right_group)
{
    const struct group *left = *(struct group *const *)left_group;
    const struct group *right = *(struct group *const *)right_group;
    return ORDER(left->content, right->content) ?: ORDER(left->rows, right->rows);
}

/* Gives each group a part, which is still empty. */
static void pack_groups(const struct intern_table *table, GPtrArray *parts)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    uint64_t content_rows[CONTENT_COUNT] = {0};
    for (uint32_t id = 1; id <= table->count; id++) {
        struct group *group = intern_table_entry(table, id);
        content_rows[group->content] += group->rows;
        g_ptr_array_add(groups, group);
    }
    g_ptr_array_sort(groups, compare_groups);
    uint64_t rows = 0;
    const struct group *first = NULL; /* of the last part */
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = groups->pdata[i];
        uint64_t quiet_rows =
            MAX(content_rows[group->content] / QUIET_PER_CONTENT, QUIET_PART_ROWS);
        bool is_new = !first || first->content != group->content;
        if (is_new || rows + group->rows >
                          (first->rows <= quiet_rows ? MIN(quiet_rows, PART_ROWS) : PART_ROWS)) {
            g_ptr_array_add(parts, batch_new());
            first = group;
            rows = 0;
        }
        group->part = parts->pdata[parts->len - 1];
        rows += group->rows;
    }
}

/* Returns a batch for each part. */
static GPtrArray *split(const struct batch *batch, const struct dictionary *dictionary,
                        int64_t since_ns)
{
    g_autofree uint32_t *group_of =
        g_new0(uint32_t, ((size_t)dictionary_count(dictionary, ENTRY_PROCESS) + 1) * CONTENT_COUNT);
    struct splitter splitter = {dictionary, since_ns, .group_of = group_of};
    intern_table_init(&splitter.groups, sizeof(struct group));
    const struct sample *samples = (const struct sample *)batch->samples->data;
    const struct event *events = (const struct event *)batch->events->data;
    for (guint i = 0; i < batch->samples->len; i++)
        group_of_sample(&splitter, &samples[i])->rows++;
    for (guint i = 0; i < batch->events->len; i++)
        group_of_event(&splitter, &events[i])->rows++;

    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    pack_groups(&splitter.groups, parts);
    for (guint i = 0; i < batch->samples->len; i++)
        g_array_append_vals(group_of_sample(&splitter, &samples[i])->part->samples, &samples[i], 1);
    for (guint i = 0; i < batch->events->len; i++)
        g_array_append_vals(group_of_event(&splitter, &events[i])->part->events, &events[i], 1);
    intern_table_clear(&splitter.groups);
    return parts;
}

/* Appends the part's Records, and returns how many there are. */
static uint32_t encode_part(struct chunk_writer *writer, const struct dictionary *dictionary,
                            const struct batch *part, GByteArray *records)
{
    scoped(batch) slice = batch_new();
    const GArray *rows = part->samples->len ? part->samples : part->events;
    GArray *slice_rows = part->samples->len ? slice->samples : slice->events;
    for (size_t i = 0; i < rows->len; i += CHUNK_ROWS) {
        g_array_append_vals(slice_rows, rows->data + i * g_array_get_element_size(slice_rows),
                            MIN(rows->len - i, CHUNK_ROWS));
        chunk_writer_write(writer, dictionary, slice, records);
        batch_clear(slice);
    }
    uint32_t count = 0;
    for (size_t at = 0; at < records->len; count++)
        at += framing_measure(records->data + at, records->len - at);
    return count;
}

static void append_header(GByteArray *records, const struct segment_label *label,
                          const struct machine *machine)
{
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    header.epoch_ns = label->epoch_ns;
    header.boot_id = (ProtobufCBinaryData){sizeof label->boot_id, (uint8_t *)&label->boot_id};
    if (machine->host)
        header.host = (ProtobufCBinaryData){strlen(machine->host), (uint8_t *)machine->host};
    header.cpu_count = machine->cpu_count;
    header.frequency_hz = machine->frequency_hz;
    header.since_ns = label->since_ns;
    header.stalls = true;
    framing_append_header(records, &header);
}

GByteArray *part_writer_encode(const struct segment_label *label, const struct machine *machine,
                               const struct dictionary *dictionary, const struct batch *batch)
{
    g_autoptr(GPtrArray) parts = split(batch, dictionary, label->since_ns + label->epoch_ns);
    scoped(file_packer) packer = file_packer_new(ZSTD_LEVEL);
    scoped(part_index) index = part_index_new(dictionary);
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GByteArray) frames = g_byte_array_new();
    GByteArray *file = g_byte_array_new();
    file_packer_pack(packer, records, file); /* the magic number */

    Profd__End end = PROFD__END__INIT;
    end.until_ns = label->until_ns;
    for (guint i = 0; i < parts->len; i++) {
        scoped(chunk_writer) writer = chunk_writer_new_compact(-label->epoch_ns);
        uint32_t chunk_count = encode_part(writer, dictionary, parts->pdata[i], records);
        guint start = frames->len;
        file_packer_pack(packer, records, frames);
        g_byte_array_set_size(records, 0);
        part_index_add(index, parts->pdata[i], frames->len - start, chunk_count);
        end.unnamed_locations += chunk_writer_unnamed(writer);
    }
    framing_append_end(records, &end);
    file_packer_pack(packer, records, frames);

    append_header(g_byte_array_set_size(records, 0), label, machine);
    part_index_append(index, records);
    file_packer_pack(packer, records, file);
    return g_byte_array_append(file, frames->data, frames->len);
}
