/*
 * Entries get their stream ids in order of first use, each after all the entries that it refers to.
 * So the rows gathered so far always make a valid chunk, and a large batch can be split wherever a
 * chunk fills up.
 */
#include "common/stream/chunk-writer.h"

#include <stdlib.h>
#include <string.h>

#include "common/stream/chunk-table.h"
#include "common/stream/framing.h"
#include "common/stream/intern-table.h"
#include "common/stream/life-list.h"

/* A chunk ends once `max_bytes`, the upper bound on its encoded size, reaches this. That leaves
 * room in a Record for the row or source text that crossed the limit. */
#define CHUNK_FULL_BYTES (4u << 20)
#define SOURCE_PIECE_MAX_BYTES (8u << 20)
#define SOURCE_FIELDS_MAX_BYTES 32
G_STATIC_ASSERT(CHUNK_FULL_BYTES + SOURCE_PIECE_MAX_BYTES < RECORD_MAX_BYTES);

/* The steps of a life that has been written, with the dictionary's ids. */
struct shape {
    struct step_row *steps;
    size_t bytes;
};

struct chunk_writer {
    int64_t shift_ns;
    bool is_compact;
    bool started;
    uint32_t numbering;
    GArray *stream_ids[ENTRY_KIND_COUNT]; /* uint32_t by the dictionary's id; 0 until written */
    uint32_t last_ids[ENTRY_KIND_COUNT];
    GArray *unnamed; /* the dictionary's ids of locations that were written without names */
    size_t renamed;  /* how many entries of dictionary_renamed() have been handled */
    GArray *path;    /* scratch space: unwritten stacks or processes, from the leaf up */
    struct intern_table shapes; /* struct shape, by the stream's id */

    /* The chunk that is being gathered. */
    GArray *rows[TABLE_COUNT]; /* bytes of text for ENTRY_STRING */
    uint32_t first_ids[ENTRY_KIND_COUNT];
    uint32_t first_shape;
    GArray *delays[DELAY_LIST_COUNT]; /* uint8_t */
    GArray *delay_rests;              /* uint64_t */
    GPtrArray *sources;               /* Profd__SourceText */
    size_t max_bytes;

    /* These fields are valid only during chunk_writer_write(). */
    const struct dictionary *dictionary;
    GByteArray *out;
};

struct chunk_writer *chunk_writer_new(int64_t shift_ns)
{
    struct chunk_writer *writer = g_new0(struct chunk_writer, 1);
    writer->shift_ns = shift_ns;
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        writer->stream_ids[kind] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    for (int table = 0; table < TABLE_COUNT; table++)
        writer->rows[table] =
            g_array_new(FALSE, FALSE, table == ENTRY_STRING ? 1 : chunk_table_row_bytes(table));
    writer->unnamed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    writer->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    writer->sources = g_ptr_array_new();
    return writer;
}

struct chunk_writer *chunk_writer_new_compact(int64_t shift_ns)
{
    struct chunk_writer *writer = chunk_writer_new(shift_ns);
    writer->is_compact = true;
    intern_table_init(&writer->shapes, sizeof(struct shape));
    for (int list = 0; list < DELAY_LIST_COUNT; list++)
        writer->delays[list] = g_array_new(FALSE, FALSE, sizeof(uint8_t));
    writer->delay_rests = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return writer;
}

void chunk_writer_free(struct chunk_writer *writer)
{
    if (!writer)
        return;
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        g_array_unref(writer->stream_ids[kind]);
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_unref(writer->rows[table]);
    g_array_unref(writer->unnamed);
    g_array_unref(writer->path);
    g_ptr_array_unref(writer->sources);
    for (uint32_t id = 1; id <= writer->shapes.count; id++)
        g_free(((struct shape *)intern_table_entry(&writer->shapes, id))->steps);
    intern_table_clear(&writer->shapes);
    for (int list = 0; list < DELAY_LIST_COUNT; list++)
        g_clear_pointer(&writer->delays[list], g_array_unref);
    g_clear_pointer(&writer->delay_rests, g_array_unref);
    g_free(writer);
}

uint32_t chunk_writer_unnamed(const struct chunk_writer *writer)
{
    return writer->unnamed->len;
}

static int64_t common_divisor(int64_t divisor, int64_t value)
{
    while (divisor) {
        int64_t rest = value % divisor;
        value = divisor;
        divisor = rest;
    }
    return value;
}

static void encode_samples(Profd__Chunk *chunk, GArray *rows)
{
    if (!rows->len)
        return;
    struct sample *samples = (struct sample *)rows->data;
    int64_t base_ns = samples[0].time_ns;
    int64_t time_unit_ns = 0;
    int64_t weight_unit_ns = 0;
    for (guint i = 0; i < rows->len; i++) {
        time_unit_ns = common_divisor(time_unit_ns, llabs(samples[i].time_ns - base_ns));
        weight_unit_ns = common_divisor(weight_unit_ns, samples[i].weight_ns);
    }
    time_unit_ns = MAX(time_unit_ns, 1);
    weight_unit_ns = MAX(weight_unit_ns, 1);
    for (guint i = 0; i < rows->len; i++) {
        samples[i].time_ns = (samples[i].time_ns - base_ns) / time_unit_ns;
        samples[i].weight_ns /= weight_unit_ns;
    }
    chunk_table_encode(chunk, TABLE_SAMPLES, 0, samples, rows->len);
    chunk->samples->base_ns = base_ns;
    chunk->samples->time_unit_ns = time_unit_ns;
    chunk->samples->weight_unit_ns = weight_unit_ns;
}

static void encode_strings(Profd__Chunk *chunk, uint32_t first_id, const GArray *text)
{
    if (!text->len)
        return;
    chunk->strings = g_new(Profd__Strings, 1);
    profd__strings__init(chunk->strings);
    chunk->strings->first_id = first_id;
    chunk->strings->text = (ProtobufCBinaryData){text->len, g_memdup2(text->data, text->len)};
}

static ProtobufCBinaryData steal_bytes(GArray *array)
{
    ProtobufCBinaryData bytes;
    bytes.data = g_array_steal(array, &bytes.len);
    return bytes;
}

static void complete_lives(Profd__Chunk *chunk, struct chunk_writer *writer)
{
    if (chunk->steps)
        chunk->steps->first_id = writer->first_shape;
    Profd__Lives *lives = chunk->lives;
    if (!lives)
        return;
    lives->time_unit_ns = LIFE_TIME_UNIT_NS;
    lives->entry_delays = steal_bytes(writer->delays[DELAYS_OF_ENTRIES]);
    lives->load_delays = steal_bytes(writer->delays[DELAYS_OF_LOADS]);
    lives->other_delays = steal_bytes(writer->delays[DELAYS_OF_OTHERS]);
    lives->delay_rests = g_array_steal(writer->delay_rests, &lives->n_delay_rests);
}

/* The chunk's `numbering` is a hash of its content, not a random number, so that the same profile
 * always gives the same bytes. */
static uint32_t hash_chunk(const Profd__Chunk *chunk)
{
    GByteArray *packed = g_byte_array_new();
    framing_append(packed, &chunk->base);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(packed);
    return g_bytes_hash(bytes);
}

static void flush(struct chunk_writer *writer)
{
    Profd__Chunk *chunk = g_new(Profd__Chunk, 1);
    profd__chunk__init(chunk);
    for (int table = 0; table < TABLE_COUNT; table++) {
        GArray *rows = writer->rows[table];
        uint32_t first_id = table < ENTRY_KIND_COUNT ? writer->first_ids[table] : 0;
        if (table == ENTRY_STRING)
            encode_strings(chunk, first_id, rows);
        else if (table == TABLE_SAMPLES)
            encode_samples(chunk, rows);
        else
            chunk_table_encode(chunk, table, first_id, rows->data, rows->len);
        g_array_set_size(rows, 0);
    }
    complete_lives(chunk, writer);
    chunk->sources = (Profd__SourceText **)g_ptr_array_steal(writer->sources, &chunk->n_sources);

    chunk->restart = !writer->started;
    if (chunk->restart)
        writer->numbering = hash_chunk(chunk);
    chunk->numbering = writer->numbering;
    writer->started = true;
    writer->max_bytes = 0;

    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_CHUNK;
    record.chunk = chunk;
    framing_append(writer->out, &record.base);
    profd__chunk__free_unpacked(chunk, NULL);
}

static void count_bytes(struct chunk_writer *writer, size_t max_bytes)
{
    writer->max_bytes += max_bytes;
    if (writer->max_bytes >= CHUNK_FULL_BYTES)
        flush(writer);
}

static void add_row(struct chunk_writer *writer, unsigned table, const void *row)
{
    g_array_append_vals(writer->rows[table], row, 1);
    count_bytes(writer, chunk_table_packed_row_bytes(table));
}

static uint32_t stream_id(const struct chunk_writer *writer, enum entry_kind kind, uint32_t id)
{
    const GArray *ids = writer->stream_ids[kind];
    return id < ids->len ? g_array_index(ids, uint32_t, id) : 0;
}

static bool is_unwritten(const struct chunk_writer *writer, enum entry_kind kind, uint32_t id)
{
    return id && !stream_id(writer, kind, id);
}

/* Call this just before adding the entry's row. */
static void assign_id(struct chunk_writer *writer, enum entry_kind kind, uint32_t id)
{
    GArray *ids = writer->stream_ids[kind];
    if (id >= ids->len)
        g_array_set_size(ids, dictionary_count(writer->dictionary, kind) + 1);
    g_array_index(ids, uint32_t, id) = ++writer->last_ids[kind];
    if (!writer->rows[kind]->len)
        writer->first_ids[kind] = writer->last_ids[kind];
}

static void add_entry(struct chunk_writer *writer, enum entry_kind kind, uint32_t id,
                      const void *row)
{
    assign_id(writer, kind, id);
    add_row(writer, kind, row);
}

static int64_t write_time(const struct chunk_writer *writer, int64_t time_ns)
{
    return chunk_table_time(time_ns, writer->shift_ns);
}

/* An entry must have the same times in Processes as in Lives, or a reader would see two entries. */
static int64_t write_process_time(const struct chunk_writer *writer, int64_t time_ns)
{
    time_ns = write_time(writer, time_ns);
    return writer->is_compact ? life_time_in_units(time_ns) * LIFE_TIME_UNIT_NS : time_ns;
}

static int64_t write_duration(int64_t duration_ns)
{
    return CLAMP(duration_ns, 0, TIME_MAX_NS);
}

/* Each write function for an entry takes the dictionary's id, and returns the stream's id. */
static uint32_t write_string(struct chunk_writer *writer, uint32_t id)
{
    if (is_unwritten(writer, ENTRY_STRING, id)) {
        const char *text = dictionary_string(writer->dictionary, id);
        size_t size = strlen(text) + 1;
        assign_id(writer, ENTRY_STRING, id);
        g_array_append_vals(writer->rows[ENTRY_STRING], text, size);
        /* Each string counts four extra bytes, so that a chunk is full before it has TABLE_MAX_ROWS
         * strings. */
        count_bytes(writer, size + sizeof(uint32_t));
    }
    return stream_id(writer, ENTRY_STRING, id);
}

static uint32_t write_module(struct chunk_writer *writer, uint32_t id)
{
    if (is_unwritten(writer, ENTRY_MODULE, id)) {
        struct module_entry row = *dictionary_module(writer->dictionary, id);
        row.path = write_string(writer, row.path);
        row.build_id = write_string(writer, row.build_id);
        row.segments = write_string(writer, row.segments);
        row.unread_reason = write_string(writer, row.unread_reason);
        add_entry(writer, ENTRY_MODULE, id, &row);
    }
    return stream_id(writer, ENTRY_MODULE, id);
}

static uint32_t write_function(struct chunk_writer *writer, uint32_t id)
{
    if (is_unwritten(writer, ENTRY_FUNCTION, id)) {
        struct function_entry row = *dictionary_function(writer->dictionary, id);
        row.module = write_module(writer, row.module);
        row.name = write_string(writer, row.name);
        row.file = write_string(writer, row.file);
        row.signature = write_string(writer, row.signature);
        add_entry(writer, ENTRY_FUNCTION, id, &row);
    }
    return stream_id(writer, ENTRY_FUNCTION, id);
}

/* Returns false if the location has no name yet. */
static bool write_name(struct chunk_writer *writer, uint32_t location)
{
    size_t count;
    const struct source_frame *frames = dictionary_frames(writer->dictionary, location, &count);
    if (!count)
        return false;

    struct frame_row rows[INLINE_MAX_DEPTH];
    for (size_t i = 0; i < count; i++) {
        const struct function_entry *function =
            dictionary_function(writer->dictionary, frames[i].function);
        rows[i].function = write_function(writer, frames[i].function);
        rows[i].file =
            frames[i].file == function->file ? 0 : write_string(writer, frames[i].file) + 1;
        rows[i].line = (int64_t)frames[i].line - function->line;
    }
    /* A name and its frames must be in the same chunk. */
    g_array_append_vals(writer->rows[TABLE_FRAMES], rows, count);
    writer->max_bytes += count * chunk_table_packed_row_bytes(TABLE_FRAMES);
    struct name_row name = {
        stream_id(writer, ENTRY_LOCATION, location), count,
        writer->is_compact ? 0 : dictionary_name_quality(writer->dictionary, location)};
    add_row(writer, TABLE_NAMES, &name);
    return true;
}

static uint32_t write_location(struct chunk_writer *writer, uint32_t id)
{
    if (is_unwritten(writer, ENTRY_LOCATION, id)) {
        struct location_entry row = *dictionary_location(writer->dictionary, id);
        row.module = write_module(writer, row.module);
        add_entry(writer, ENTRY_LOCATION, id, &row);
        if (!write_name(writer, id))
            g_array_append_val(writer->unnamed, id);
    }
    return stream_id(writer, ENTRY_LOCATION, id);
}

static uint32_t write_stack(struct chunk_writer *writer, uint32_t leaf)
{
    for (uint32_t id = leaf; is_unwritten(writer, ENTRY_STACK, id);
         id = dictionary_stack(writer->dictionary, id)->parent)
        g_array_append_val(writer->path, id);

    for (guint i = writer->path->len; i > 0; i--) {
        uint32_t id = g_array_index(writer->path, uint32_t, i - 1);
        struct stack_entry row = *dictionary_stack(writer->dictionary, id);
        row.parent = stream_id(writer, ENTRY_STACK, row.parent);
        row.location = write_location(writer, row.location);
        add_entry(writer, ENTRY_STACK, id, &row);
    }
    g_array_set_size(writer->path, 0);
    return stream_id(writer, ENTRY_STACK, leaf);
}

static uint32_t write_process(struct chunk_writer *writer, uint32_t process)
{
    for (uint32_t id = process; is_unwritten(writer, ENTRY_PROCESS, id);
         id = dictionary_process(writer->dictionary, id)->parent)
        g_array_append_val(writer->path, id);

    for (guint i = writer->path->len; i > 0; i--) {
        uint32_t id = g_array_index(writer->path, uint32_t, i - 1);
        struct process_entry row = *dictionary_process(writer->dictionary, id);
        row.start_ns = row.pool ? 0 : write_process_time(writer, row.start_ns);
        row.since_ns = row.pool ? 0 : write_process_time(writer, row.since_ns);
        row.parent = stream_id(writer, ENTRY_PROCESS, row.parent);
        row.name = write_string(writer, row.name);
        row.cgroup = write_string(writer, row.cgroup);
        row.label = write_string(writer, row.label);
        row.container = write_string(writer, row.container);
        row.host_name = write_string(writer, row.host_name);
        add_entry(writer, ENTRY_PROCESS, id, &row);
    }
    g_array_set_size(writer->path, 0);
    return stream_id(writer, ENTRY_PROCESS, process);
}

static uint32_t write_thread(struct chunk_writer *writer, uint32_t id)
{
    if (is_unwritten(writer, ENTRY_THREAD, id)) {
        struct thread_entry row = *dictionary_thread(writer->dictionary, id);
        row.process = write_process(writer, row.process);
        row.name = write_string(writer, row.name);
        add_entry(writer, ENTRY_THREAD, id, &row);
    }
    return stream_id(writer, ENTRY_THREAD, id);
}

static void write_sample(struct chunk_writer *writer, struct sample row)
{
    row.time_ns = write_time(writer, row.time_ns);
    row.weight_ns = write_duration(row.weight_ns);
    row.thread = write_thread(writer, row.thread);
    row.stack = write_stack(writer, row.stack);
    row.flags &= SAMPLE_STREAM_FLAGS;
    add_row(writer, TABLE_SAMPLES, &row);
}

/* A large dictionary does not fit the CPU's cache. So this fetches the stream's id for the stack
 * PREFETCH_ROWS ahead, and what is needed to write the stack halfway there. */
static void prefetch_stacks(const struct chunk_writer *writer, const struct sample *samples)
{
    const GArray *ids = writer->stream_ids[ENTRY_STACK];
    uint32_t far = samples[PREFETCH_ROWS].stack;
    uint32_t near = samples[PREFETCH_ROWS / 2].stack;
    if (far < ids->len)
        __builtin_prefetch(&g_array_index(ids, uint32_t, far));
    dictionary_prefetch_entry(writer->dictionary, ENTRY_STACK, far);
    if (!is_unwritten(writer, ENTRY_STACK, near))
        return;
    const struct stack_entry *node = dictionary_stack(writer->dictionary, near);
    dictionary_prefetch_entry(writer->dictionary, ENTRY_LOCATION, node->location);
    /* The nodes that are new with a stack lie just before it in the dictionary. */
    for (; near > 1 && node->parent == near - 1 && is_unwritten(writer, ENTRY_STACK, near - 1);
         near--)
        node--;
    if (node->parent < ids->len)
        __builtin_prefetch(&g_array_index(ids, uint32_t, node->parent));
}

static void write_samples(struct chunk_writer *writer, const GArray *samples)
{
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        if (samples->len - i > PREFETCH_ROWS)
            prefetch_stacks(writer, sample);
        write_sample(writer, *sample);
    }
}

static void write_event(struct chunk_writer *writer, struct event row)
{
    row.time_ns = write_time(writer, row.time_ns);
    row.duration_ns = write_duration(row.duration_ns);
    row.process = write_process(writer, row.process);
    row.thread = write_thread(writer, row.thread);
    row.name = write_string(writer, row.name);
    add_row(writer, TABLE_EVENTS, &row);
}

static bool shape_equals(const void *entry, const void *key, size_t key_bytes)
{
    const struct shape *shape = entry;
    return shape->bytes == key_bytes && memcmp(shape->steps, key, key_bytes) == 0;
}

static uint32_t write_shape(struct chunk_writer *writer, const struct life *life)
{
    size_t bytes = life->step_count * sizeof *life->steps;
    uint32_t hash = intern_table_hash(&writer->shapes, life->steps, bytes);
    uint32_t id = intern_table_find(&writer->shapes, life->steps, bytes, hash, shape_equals);
    if (id)
        return id;

    struct step_row rows[LIFE_MAX_STEPS];
    for (size_t i = 0; i < life->step_count; i++) {
        struct step_row *row = &rows[i];
        *row = life->steps[i];
        row->is_last = i + 1 == life->step_count;
        row->name = write_string(writer, row->name);
        row->cgroup = write_string(writer, row->cgroup);
        row->label = write_string(writer, row->label);
        row->container = write_string(writer, row->container);
        row->host_name = write_string(writer, row->host_name);
    }
    struct shape shape = {g_memdup2(life->steps, bytes), bytes};
    id = intern_table_insert(&writer->shapes, &shape, hash);
    if (!writer->rows[TABLE_STEPS]->len)
        writer->first_shape = id;
    g_array_append_vals(writer->rows[TABLE_STEPS], rows, life->step_count);
    count_bytes(writer, life->step_count * chunk_table_packed_row_bytes(TABLE_STEPS));
    return id;
}

static void write_delay(struct chunk_writer *writer, enum delay_list list, uint64_t delay)
{
    uint8_t byte = MIN(delay, UINT8_MAX);
    uint64_t rest = delay - byte;
    g_array_append_val(writer->delays[list], byte);
    if (byte == UINT8_MAX)
        g_array_append_val(writer->delay_rests, rest);
}

static void write_life(struct chunk_writer *writer, const struct life *life)
{
    struct life_row row = life->row;
    row.parent = write_process(writer, row.parent);
    row.shape = write_shape(writer, life);
    for (size_t i = 0; i < life->step_count; i++)
        if (life->steps[i].timing != STEP_AT_ONCE)
            write_delay(writer, step_delay_list(&life->steps[i]), life->delays[i]);
    /* Every step counts as a delay, so that a chunk is full before it has TABLE_MAX_ROWS steps. */
    writer->max_bytes += life->step_count * VARINT_MAX_BYTES;
    add_row(writer, TABLE_LIVES, &row);
}

static void write_events(struct chunk_writer *writer, const GArray *events)
{
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (!writer->is_compact || !life_can_hold(writer->dictionary, event))
            write_event(writer, *event);
    }
    if (!writer->is_compact)
        return;
    scoped(life_list) lives = life_list_new(writer->dictionary, events, writer->shift_ns);
    for (const struct life *life; (life = life_list_next(lives));)
        write_life(writer, life);
}

static void write_source_piece(struct chunk_writer *writer, const struct source_text *source,
                               uint32_t first_line, const char *text, size_t size)
{
    Profd__SourceText *piece = g_new(Profd__SourceText, 1);
    profd__source_text__init(piece);
    piece->module = write_module(writer, source->module);
    piece->file = write_string(writer, source->file);
    piece->first_line = first_line;
    piece->newer_than_module = source->newer_than_module;
    piece->text = (ProtobufCBinaryData){size, g_memdup2(text, size)};
    g_ptr_array_add(writer->sources, piece);
    count_bytes(writer, size + SOURCE_FIELDS_MAX_BYTES);
}

/* Splits a long text into pieces of whole lines. A line that is longer than a piece is
 * truncated. */
static void write_source(struct chunk_writer *writer, const struct source_text *source)
{
    size_t size;
    const char *text = g_bytes_get_data(source->text, &size);
    uint32_t line = source->first_line;
    while (text && size > SOURCE_PIECE_MAX_BYTES) {
        const char *newline = memrchr(text, '\n', SOURCE_PIECE_MAX_BYTES);
        if (!newline)
            newline = memchr(text, '\n', size);
        size_t taken = newline ? (size_t)(newline + 1 - text) : size;
        write_source_piece(writer, source, line, text, MIN(taken, SOURCE_PIECE_MAX_BYTES));
        if (taken == size)
            return;
        for (size_t i = 0; i < taken; i++)
            line += text[i] == '\n';
        text += taken;
        size -= taken;
    }
    write_source_piece(writer, source, line, text, size);
}

static void write_late_names(struct chunk_writer *writer)
{
    size_t count;
    const uint32_t *renamed = dictionary_renamed(writer->dictionary, &count);
    for (; writer->renamed < count; writer->renamed++)
        if (stream_id(writer, ENTRY_LOCATION, renamed[writer->renamed]))
            write_name(writer, renamed[writer->renamed]);

    guint kept = 0;
    for (guint i = 0; i < writer->unnamed->len; i++) {
        uint32_t location = g_array_index(writer->unnamed, uint32_t, i);
        if (!write_name(writer, location))
            g_array_index(writer->unnamed, uint32_t, kept++) = location;
    }
    g_array_set_size(writer->unnamed, kept);
}

void chunk_writer_write(struct chunk_writer *writer, const struct dictionary *dictionary,
                        const struct batch *batch, GByteArray *out)
{
    writer->dictionary = dictionary;
    writer->out = out;
    write_late_names(writer);
    if (batch) {
        write_samples(writer, batch->samples);
        write_events(writer, batch->events);
        for (guint i = 0; i < batch->sources->len; i++)
            write_source(writer, &g_array_index(batch->sources, struct source_text, i));
    }
    if (writer->max_bytes)
        flush(writer);
}
