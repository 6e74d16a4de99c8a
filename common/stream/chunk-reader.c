/*
 * Tables are decoded into rows. Each row is checked, and its ids are translated, before it is added
 * to the dictionary. So a chunk that fails halfway leaves only valid entries behind.
 */
#include "common/stream/chunk-reader.h"

#include <string.h>

#include "common/error.h"
#include "common/stream/chunk-table.h"
#include "common/stream/id-map.h"
#include "common/stream/life-list.h"

#define HELD_MAX_BYTES ((size_t)2 << 30)

struct chunk_reader {
    struct dictionary *dictionary;
    int64_t shift_ns;
    uint32_t numbering;
    struct id_map maps[ENTRY_KIND_COUNT];
    uint32_t lost[ENTRY_KIND_COUNT]; /* the dictionary's "[lost]" entries; 0 until needed */
    struct id_map shapes;            /* a target's `id` is an index in `steps` */
    GArray *steps;                   /* struct step_row, with the dictionary's ids */

    /* These fields are valid only during chunk_reader_read(). */
    const Profd__Chunk *chunk;
    const char *fault; /* the first thing that is wrong with the chunk, or NULL */
};

struct chunk_reader *chunk_reader_new(struct dictionary *dictionary, int64_t shift_ns)
{
    struct chunk_reader *reader = g_new0(struct chunk_reader, 1);
    reader->dictionary = dictionary;
    reader->shift_ns = shift_ns;
    reader->steps = g_array_new(FALSE, FALSE, sizeof(struct step_row));
    return reader;
}

static void forget_ids(struct chunk_reader *reader)
{
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        id_map_clear(&reader->maps[kind]);
    id_map_clear(&reader->shapes);
    g_array_set_size(reader->steps, 0);
}

void chunk_reader_free(struct chunk_reader *reader)
{
    if (!reader)
        return;
    forget_ids(reader);
    g_array_unref(reader->steps);
    g_free(reader);
}

/* Records `fault` unless the condition holds. Returns true while the chunk has no fault. */
static bool require(struct chunk_reader *reader, bool holds, const char *fault)
{
    if (G_UNLIKELY(!holds) && !reader->fault)
        reader->fault = fault;
    return !reader->fault;
}

static uint32_t lost_entry(struct chunk_reader *reader, enum entry_kind kind)
{
    struct dictionary *dictionary = reader->dictionary;
    uint32_t *lost = reader->lost;
    if (lost[kind])
        return lost[kind];

    size_t count;
    lost[ENTRY_LOCATION] = dictionary_add_pseudo_location(dictionary, MODULE_LOST);
    lost[ENTRY_STRING] = dictionary_add_string(dictionary, "[lost]");
    lost[ENTRY_MODULE] = dictionary_location(dictionary, lost[ENTRY_LOCATION])->module;
    lost[ENTRY_FUNCTION] = dictionary_frames(dictionary, lost[ENTRY_LOCATION], &count)->function;
    lost[ENTRY_STACK] = dictionary_add_stack(dictionary, 0, lost[ENTRY_LOCATION]);
    if (kind == ENTRY_PROCESS || kind == ENTRY_THREAD) {
        struct process_entry process = {.name = lost[ENTRY_STRING], .uid = UID_UNKNOWN};
        lost[ENTRY_PROCESS] = dictionary_add_process(dictionary, &process);
        struct thread_entry thread = {.process = lost[ENTRY_PROCESS], .name = lost[ENTRY_STRING]};
        lost[ENTRY_THREAD] = dictionary_add_thread(dictionary, &thread);
    }
    return lost[kind];
}

static struct id_target resolve_missing(struct chunk_reader *reader, enum entry_kind kind,
                                        uint32_t id)
{
    /* An unknown id is allowed if a missing chunk could have defined it, which means that it is
     * below the first id that this chunk defines. */
    uint32_t first_id = chunk_table_first_id(reader->chunk, kind);
    if (!id || !require(reader, !first_id || id < first_id, "an entry is used before it is added"))
        return (struct id_target){0};
    return (struct id_target){.id = lost_entry(reader, kind), .depth = 1};
}

static inline struct id_target resolve_target(struct chunk_reader *reader, enum entry_kind kind,
                                              uint32_t id)
{
    const struct id_target *target = id_map_find(&reader->maps[kind], id);
    return target ? *target : resolve_missing(reader, kind, id);
}

/* Translates the stream's id to the dictionary's. */
static inline uint32_t resolve(struct chunk_reader *reader, enum entry_kind kind, uint32_t id)
{
    return resolve_target(reader, kind, id).id;
}

static bool is_missing(const struct chunk_reader *reader, enum entry_kind kind, uint32_t id)
{
    return id && !id_map_find(&reader->maps[kind], id);
}

static int64_t read_time(struct chunk_reader *reader, __int128 time_ns)
{
    time_ns += reader->shift_ns;
    require(reader, time_ns >= -TIME_MAX_NS && time_ns <= TIME_MAX_NS, "a time is out of range");
    return (int64_t)time_ns;
}

static int64_t read_duration(struct chunk_reader *reader, __int128 duration_ns)
{
    require(reader, duration_ns >= 0 && duration_ns <= TIME_MAX_NS, "a duration is out of range");
    return (int64_t)duration_ns;
}

/* An enum value from a later release reads as 0. */
static uint32_t read_enum(uint32_t value, uint32_t highest)
{
    return value <= highest ? value : 0;
}

static bool check_count(struct chunk_reader *reader, size_t count)
{
    return require(reader, count <= TABLE_MAX_ROWS, "a table has too many rows");
}

static bool check_ids(struct chunk_reader *reader, enum entry_kind kind, size_t count)
{
    uint32_t first_id = chunk_table_first_id(reader->chunk, kind);
    return require(reader,
                   first_id > reader->maps[kind].last_id && count - 1 <= UINT32_MAX - first_id,
                   "ids are repeated or out of range");
}

static bool decode_into(struct chunk_reader *reader, unsigned table, void *rows)
{
    return require(reader, chunk_table_decode(reader->chunk, table, rows),
                   "a column is too long or a value too large");
}

/* The caller frees the result with g_free(). Sets *count to 0 if the chunk has a fault. */
static void *decode_table(struct chunk_reader *reader, unsigned table, size_t *count)
{
    size_t claimed = chunk_table_count_rows(reader->chunk, table);
    *count = 0;
    if (!check_count(reader, claimed))
        return NULL;
    void *rows = g_malloc_n(claimed, chunk_table_row_bytes(table));
    if (decode_into(reader, table, rows))
        *count = claimed;
    return rows;
}

static void read_strings(struct chunk_reader *reader)
{
    const Profd__Strings *strings = reader->chunk->strings;
    if (!strings || !strings->text.len)
        return;
    const char *text = (const char *)strings->text.data;
    const char *end = text + strings->text.len;
    size_t count = 0;
    for (const char *at = text; at < end; at++)
        count += !*at;
    if (!require(reader, !end[-1], "a string has no end") || !check_count(reader, count) ||
        !check_ids(reader, ENTRY_STRING, count))
        return;

    for (uint32_t id = strings->first_id; text < end; id++) {
        size_t size = strlen(text);
        if (!require(reader, size <= STRING_MAX_BYTES, "a string is too long"))
            return;
        struct id_target target = {.id = dictionary_add_string(reader->dictionary, text)};
        id_map_add(&reader->maps[ENTRY_STRING], id, target);
        text += size + 1;
    }
}

static struct id_target add_entry(struct chunk_reader *reader, enum entry_kind kind,
                                  const void *entry)
{
    return (struct id_target){
        .id = reader->fault ? 0 : dictionary_add(reader->dictionary, kind, entry)};
}

/* A module with a missing string becomes "[lost]". Otherwise two such modules could be merged, and
 * get each other's names. */
static struct id_target read_module(struct chunk_reader *reader, void *row)
{
    struct module_entry *module = row;
    bool partial = is_missing(reader, ENTRY_STRING, module->path) ||
                   is_missing(reader, ENTRY_STRING, module->build_id) ||
                   is_missing(reader, ENTRY_STRING, module->segments);
    module->kind = read_enum(module->kind, MODULE_SCRIPT);
    module->language = read_enum(module->language, LANGUAGE_COUNT - 1);
    module->path = resolve(reader, ENTRY_STRING, module->path);
    module->build_id = resolve(reader, ENTRY_STRING, module->build_id);
    module->segments = resolve(reader, ENTRY_STRING, module->segments);
    module->unread_reason = resolve(reader, ENTRY_STRING, module->unread_reason);
    if (partial)
        return (struct id_target){.id = lost_entry(reader, ENTRY_MODULE)};
    return add_entry(reader, ENTRY_MODULE, module);
}

static struct id_target read_function(struct chunk_reader *reader, void *row)
{
    struct function_entry *function = row;
    function->module = resolve(reader, ENTRY_MODULE, function->module);
    function->name = resolve(reader, ENTRY_STRING, function->name);
    function->file = resolve(reader, ENTRY_STRING, function->file);
    function->signature = resolve(reader, ENTRY_STRING, function->signature);
    function->debug_info = read_enum(function->debug_info, DEBUG_INFO_COUNT - 1);
    return add_entry(reader, ENTRY_FUNCTION, function);
}

static struct id_target read_location(struct chunk_reader *reader, void *row)
{
    struct location_entry *location = row;
    location->module = resolve(reader, ENTRY_MODULE, location->module);
    /* An offset in an unknown module identifies nothing. */
    if (location->module && location->module == reader->lost[ENTRY_MODULE])
        return (struct id_target){.id = reader->lost[ENTRY_LOCATION]};
    return add_entry(reader, ENTRY_LOCATION, location);
}

static struct id_target read_stack(struct chunk_reader *reader, void *row)
{
    const struct stack_entry *stack = row;
    struct id_target parent = resolve_target(reader, ENTRY_STACK, stack->parent);
    uint32_t location = resolve(reader, ENTRY_LOCATION, stack->location);
    if (!require(reader, parent.depth < STREAM_MAX_DEPTH, "a stack is too deep"))
        return parent;
    return (struct id_target){
        .id = dictionary_add_stack(reader->dictionary, parent.id, location),
        .depth = parent.depth + 1,
    };
}

static struct id_target resolve_parent_process(struct chunk_reader *reader, uint32_t id)
{
    struct id_target parent = resolve_target(reader, ENTRY_PROCESS, id);
    /* Any program can fork a chain of processes this long, so the chain is cut here and the chunk
     * does not count as damaged. */
    if (parent.depth >= STREAM_MAX_DEPTH)
        parent = (struct id_target){.id = lost_entry(reader, ENTRY_PROCESS), .depth = 1};
    return parent;
}

static struct id_target read_process(struct chunk_reader *reader, void *row)
{
    struct process_entry *process = row;
    struct id_target parent = resolve_parent_process(reader, process->parent);
    process->parent = parent.id;
    process->start_ns = read_time(reader, process->start_ns);
    process->since_ns = read_time(reader, process->since_ns);
    process->name = resolve(reader, ENTRY_STRING, process->name);
    process->cgroup = resolve(reader, ENTRY_STRING, process->cgroup);
    process->label = resolve(reader, ENTRY_STRING, process->label);
    process->container = resolve(reader, ENTRY_STRING, process->container);
    process->host_name = resolve(reader, ENTRY_STRING, process->host_name);
    process->pool = read_enum(process->pool, POOL_OF_LABELS);
    if (process->pool)
        process->start_ns = process->since_ns = 0;
    process->dumpable = read_enum(process->dumpable, 1);
    struct id_target target = add_entry(reader, ENTRY_PROCESS, process);
    target.depth = parent.depth + 1;
    return target;
}

static struct id_target read_thread(struct chunk_reader *reader, void *row)
{
    struct thread_entry *thread = row;
    require(reader, thread->process, "a thread has no process");
    thread->process = resolve(reader, ENTRY_PROCESS, thread->process);
    thread->name = resolve(reader, ENTRY_STRING, thread->name);
    return add_entry(reader, ENTRY_THREAD, thread);
}

/* Returns 0 for an id that is not known yet. */
static inline uint32_t peek(const struct chunk_reader *reader, enum entry_kind kind, uint32_t id)
{
    const struct id_target *target = id_map_find(&reader->maps[kind], id);
    return target ? target->id : 0;
}

/* A large dictionary does not fit the CPU's cache, and waiting for memory would take most of the
 * time. So this fetches the ids for the row PREFETCH_ROWS ahead, and the dictionary's slots for
 * the row halfway there. */
static inline void prefetch_entries(const struct chunk_reader *reader, enum entry_kind kind,
                                    const void *row)
{
    if (kind == ENTRY_STACK) {
        const struct stack_entry *far = (const struct stack_entry *)row + PREFETCH_ROWS;
        const struct stack_entry *near = far - PREFETCH_ROWS / 2;
        __builtin_prefetch(id_map_find(&reader->maps[ENTRY_STACK], far->parent));
        __builtin_prefetch(id_map_find(&reader->maps[ENTRY_LOCATION], far->location));
        uint32_t parent = peek(reader, ENTRY_STACK, near->parent);
        if (parent)
            dictionary_prefetch_stack(reader->dictionary, parent,
                                      peek(reader, ENTRY_LOCATION, near->location));
    } else if (kind == ENTRY_LOCATION) {
        const struct location_entry *near = (const struct location_entry *)row + PREFETCH_ROWS / 2;
        dictionary_prefetch_location(reader->dictionary, peek(reader, ENTRY_MODULE, near->module),
                                     near->offset);
    }
}

G_ALWAYS_INLINE static inline void
read_entries(struct chunk_reader *reader, enum entry_kind kind,
             struct id_target (*read_row)(struct chunk_reader *reader, void *row))
{
    size_t count;
    g_autofree char *rows = decode_table(reader, kind, &count);
    if (!count || !check_ids(reader, kind, count))
        return;
    uint32_t first_id = chunk_table_first_id(reader->chunk, kind);
    size_t row_bytes = chunk_table_row_bytes(kind);
    for (uint32_t i = 0; i < count; i++) {
        if (count - i > PREFETCH_ROWS)
            prefetch_entries(reader, kind, rows + i * row_bytes);
        struct id_target target = read_row(reader, rows + i * row_bytes);
        if (reader->fault)
            return;
        id_map_add(&reader->maps[kind], first_id + i, target);
    }
}

static struct source_frame read_frame(struct chunk_reader *reader, const struct frame_row *row)
{
    struct source_frame frame = {.function = resolve(reader, ENTRY_FUNCTION, row->function)};
    if (is_missing(reader, ENTRY_FUNCTION, row->function))
        return frame;

    struct function_entry function = *dictionary_function(reader->dictionary, frame.function);
    frame.file = row->file ? resolve(reader, ENTRY_STRING, row->file - 1) : function.file;
    require(reader, !__builtin_add_overflow(row->line, function.line, &frame.line),
            "a line is out of range");
    return frame;
}

static void read_names(struct chunk_reader *reader)
{
    size_t name_count;
    size_t row_count;
    g_autofree struct name_row *names = decode_table(reader, TABLE_NAMES, &name_count);
    g_autofree struct frame_row *rows = decode_table(reader, TABLE_FRAMES, &row_count);
    struct source_frame frames[INLINE_MAX_DEPTH];
    size_t taken = 0;
    for (size_t i = 0; i < name_count; i++) {
        size_t count = names[i].frame_count;
        if (!require(reader, count && count <= MIN(INLINE_MAX_DEPTH, row_count - taken),
                     "a name has a wrong number of frames"))
            return;
        if (row_count - taken > PREFETCH_ROWS)
            dictionary_prefetch_entry(
                reader->dictionary, ENTRY_FUNCTION,
                peek(reader, ENTRY_FUNCTION, rows[taken + PREFETCH_ROWS].function));
        for (size_t depth = 0; depth < count; depth++)
            frames[depth] = read_frame(reader, &rows[taken++]);
        uint32_t location = resolve(reader, ENTRY_LOCATION, names[i].location);
        if (!reader->fault && location != reader->lost[ENTRY_LOCATION])
            dictionary_name_location(reader->dictionary, location, frames, count);
    }
    require(reader, taken == row_count, "a frame belongs to no name");
}

/* Decodes a table in place, at the end of `out`. Returns NULL if the table is empty or the chunk
 * has a fault. */
static void *append_table(struct chunk_reader *reader, unsigned table, GArray *out, size_t *count)
{
    size_t start = out->len;
    *count = chunk_table_count_rows(reader->chunk, table);
    if (!check_count(reader, *count) || !*count)
        return NULL;
    g_array_set_size(out, start + *count);
    void *rows = out->data + start * chunk_table_row_bytes(table);
    return decode_into(reader, table, rows) ? rows : NULL;
}

/* Also drops what has no meaning for the sample's kind. */
static void drop_unknown_flags(struct sample *sample)
{
    sample->flags &=
        sample->flags & SAMPLE_OFF_CPU ? SAMPLE_STREAM_FLAGS : SAMPLE_INCOMPLETE | SAMPLE_SUSPENDED;
    if (wait_reason_of(sample->flags) >= WAIT_REASON_COUNT)
        sample->flags &= ~SAMPLE_REASON_BITS;
    if (!(sample->flags & SAMPLE_SUMMED))
        sample->span_ms = 0;
    if ((sample->flags & (SAMPLE_OFF_CPU | SAMPLE_SUMMED)) == SAMPLE_OFF_CPU)
        sample->count = 0;
}

static void read_samples(struct chunk_reader *reader, GArray *out)
{
    size_t count;
    struct sample *samples = append_table(reader, TABLE_SAMPLES, out, &count);
    if (!samples)
        return;
    int64_t base_ns = reader->chunk->samples->base_ns;
    int64_t time_unit_ns = (int64_t)reader->chunk->samples->time_unit_ns;
    int64_t weight_unit_ns = (int64_t)reader->chunk->samples->weight_unit_ns;
    require(reader, time_unit_ns > 0 && weight_unit_ns > 0, "a unit is out of range");

    for (struct sample *sample = samples; sample < samples + count; sample++) {
        if (samples + count - sample > PREFETCH_ROWS)
            __builtin_prefetch(
                id_map_find(&reader->maps[ENTRY_STACK], sample[PREFETCH_ROWS].stack));
        require(reader, sample->thread, "a sample has no thread");
        sample->time_ns = read_time(reader, base_ns + (__int128)sample->time_ns * time_unit_ns);
        sample->weight_ns = read_duration(reader, (__int128)sample->weight_ns * weight_unit_ns);
        sample->thread = resolve(reader, ENTRY_THREAD, sample->thread);
        sample->stack = resolve(reader, ENTRY_STACK, sample->stack);
        drop_unknown_flags(sample);
    }
}

static uint32_t count_causes(enum event_kind kind)
{
    if (kind == EVENT_THINNED)
        return THINNED_CAUSE_COUNT;
    return kind == EVENT_GAP ? GAP_CAUSE_COUNT : LOSS_CAUSE_COUNT;
}

static void read_events(struct chunk_reader *reader, GArray *out)
{
    size_t count;
    struct event *events = append_table(reader, TABLE_EVENTS, out, &count);
    if (!events)
        return;
    for (struct event *event = events; event < events + count; event++) {
        event->time_ns = read_time(reader, event->time_ns);
        event->duration_ns = read_duration(reader, event->duration_ns);
        event->kind = read_enum(event->kind, EVENT_KIND_COUNT - 1);
        event->cause = read_enum(event->cause, count_causes(event->kind) - 1);
        event->process = resolve(reader, ENTRY_PROCESS, event->process);
        event->thread = resolve(reader, ENTRY_THREAD, event->thread);
        event->name = resolve(reader, ENTRY_STRING, event->name);
    }
}

static void read_shape(struct chunk_reader *reader, uint32_t id, struct step_row *steps,
                       size_t count)
{
    require(reader, id > reader->shapes.last_id, "ids are repeated or out of range");
    require(reader, count <= LIFE_MAX_STEPS && steps[count - 1].is_last, "a shape is too long");
    require(reader, steps->kind == STEP_NEW_ENTRY, "a shape begins with an event");
    for (struct step_row *step = steps; step < steps + count && !reader->fault; step++) {
        require(reader,
                step->kind != STEP_NEW_ENTRY || (!step->is_last && step[1].kind != STEP_NEW_ENTRY),
                "an entry of a shape has no event");
        step->timing = read_enum(step->timing, STEP_EARLIER);
        step->dumpable = read_enum(step->dumpable, 1);
        step->name = resolve(reader, ENTRY_STRING, step->name);
        step->cgroup = resolve(reader, ENTRY_STRING, step->cgroup);
        step->label = resolve(reader, ENTRY_STRING, step->label);
        step->container = resolve(reader, ENTRY_STRING, step->container);
        step->host_name = resolve(reader, ENTRY_STRING, step->host_name);
    }
    if (reader->fault)
        return;
    id_map_add(&reader->shapes, id, (struct id_target){.id = reader->steps->len, .depth = count});
    g_array_append_vals(reader->steps, steps, count);
}

static void read_shapes(struct chunk_reader *reader)
{
    size_t count;
    g_autofree struct step_row *steps = decode_table(reader, TABLE_STEPS, &count);
    uint32_t id = count ? reader->chunk->steps->first_id : 0;
    for (size_t first = 0, end = 1; end <= count && !reader->fault; end++) {
        if (steps[end - 1].is_last || end == count) {
            read_shape(reader, id++, steps + first, end - first);
            first = end;
        }
    }
}

/* What is left of the delays in Lives. */
struct delays {
    ProtobufCBinaryData lists[DELAY_LIST_COUNT];
    const uint64_t *rests;
    size_t rest_count;
};

static int64_t take_delay_ns(struct chunk_reader *reader, const struct step_row *step,
                             struct delays *delays)
{
    ProtobufCBinaryData *list = &delays->lists[step_delay_list(step)];
    if (step->timing == STEP_AT_ONCE || !require(reader, list->len, "a step has no delay"))
        return 0;
    list->len--;
    __int128 delay = *list->data++;
    if (delay == UINT8_MAX && require(reader, delays->rest_count, "a step has no delay")) {
        delays->rest_count--;
        delay += *delays->rests++;
    }
    delay *= reader->chunk->lives->time_unit_ns;
    if (!require(reader, delay <= INT64_MAX, "a time is out of range"))
        return 0;
    return step->timing == STEP_LATER ? (int64_t)delay : -(int64_t)delay;
}

static void read_life(struct chunk_reader *reader, const struct life_row *row,
                      const struct step_row *step, struct delays *delays, GArray *out)
{
    __int128 time_ns = (__int128)row->start * reader->chunk->lives->time_unit_ns;
    struct process_entry entry = {
        .start_ns = read_time(reader, time_ns),
        .pid = row->pid,
        .parent = resolve_parent_process(reader, row->parent).id,
    };
    memcpy(entry.nested, row->nested, sizeof entry.nested);
    struct event event = {0};
    unsigned rank = 0; /* keeps the order of events within one unit of time */
    for (bool is_done = false; !is_done && !reader->fault; is_done = step++->is_last) {
        int64_t delay_ns = take_delay_ns(reader, step, delays);
        time_ns += delay_ns;
        rank = delay_ns || step->kind == STEP_NEW_ENTRY ? 0 : rank + (step->timing == STEP_LATER);
        event.time_ns = read_time(reader, time_ns + rank);
        if (step->kind == STEP_NEW_ENTRY) {
            entry.since_ns = event.time_ns;
            entry.name = step->name;
            entry.cgroup = step->cgroup;
            entry.uid = step->uid;
            entry.dumpable = step->dumpable;
            entry.label = step->label;
            entry.container = step->container;
            entry.host_name = step->host_name;
            event.process = add_entry(reader, ENTRY_PROCESS, &entry).id;
        } else {
            event.kind = read_enum(step->kind, EVENT_KIND_COUNT - 1);
            event.name = step->name;
            event.value = step->value;
            g_array_append_val(out, event);
        }
    }
}

static void read_lives(struct chunk_reader *reader, GArray *out)
{
    size_t count;
    g_autofree struct life_row *rows = decode_table(reader, TABLE_LIVES, &count);
    if (!count)
        return;
    const Profd__Lives *lives = reader->chunk->lives;
    require(reader, lives->time_unit_ns && lives->time_unit_ns <= TIME_MAX_NS,
            "a unit is out of range");
    struct delays delays = {
        .lists[DELAYS_OF_ENTRIES] = lives->entry_delays,
        .lists[DELAYS_OF_LOADS] = lives->load_delays,
        .lists[DELAYS_OF_OTHERS] = lives->other_delays,
        .rests = lives->delay_rests,
        .rest_count = lives->n_delay_rests,
    };
    size_t step_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct id_target *shape = id_map_find(&reader->shapes, rows[i].shape);
        /* Without the shape, there is no telling which delays belong to the later lives. */
        if (!shape || !check_count(reader, step_count += shape->depth))
            return;
        read_life(reader, &rows[i], &g_array_index(reader->steps, struct step_row, shape->id),
                  &delays, out);
    }
}

static void read_sources(struct chunk_reader *reader, GArray *out)
{
    check_count(reader, reader->chunk->n_sources);
    for (size_t i = 0; i < reader->chunk->n_sources && !reader->fault; i++) {
        const Profd__SourceText *message = reader->chunk->sources[i];
        struct source_text source = {
            .text = g_bytes_new(message->text.data, message->text.len),
            .module = resolve(reader, ENTRY_MODULE, message->module),
            .file = resolve(reader, ENTRY_STRING, message->file),
            .first_line = message->first_line,
            .newer_than_module = message->newer_than_module,
        };
        g_array_append_val(out, source);
    }
}

static size_t held_bytes(const struct chunk_reader *reader)
{
    size_t bytes = dictionary_bytes(reader->dictionary) + id_map_bytes(&reader->shapes) +
                   reader->steps->len * sizeof(struct step_row);
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        bytes += id_map_bytes(&reader->maps[kind]);
    return bytes;
}

static void read_dictionary(struct chunk_reader *reader)
{
    if (reader->chunk->restart || reader->chunk->numbering != reader->numbering)
        forget_ids(reader);
    reader->numbering = reader->chunk->numbering;
    read_strings(reader);
    read_entries(reader, ENTRY_MODULE, read_module);
    read_entries(reader, ENTRY_FUNCTION, read_function);
    read_entries(reader, ENTRY_LOCATION, read_location);
    read_names(reader);
    read_entries(reader, ENTRY_STACK, read_stack);
    read_entries(reader, ENTRY_PROCESS, read_process);
    read_entries(reader, ENTRY_THREAD, read_thread);
    read_shapes(reader);
}

bool chunk_reader_read(struct chunk_reader *reader, const Profd__Chunk *chunk, struct batch *out,
                       GError **error)
{
    if (held_bytes(reader) > HELD_MAX_BYTES)
        return error_set(error, ERROR_DAMAGED,
                         "too large: its stacks and names are over the limit of %zu MiB; "
                         "take a shorter range or fewer processes",
                         HELD_MAX_BYTES >> 20);

    guint sample_count = out->samples->len;
    guint event_count = out->events->len;
    guint source_count = out->sources->len;
    reader->chunk = chunk;
    reader->fault = NULL;
    read_dictionary(reader);
    read_samples(reader, out->samples);
    read_events(reader, out->events);
    read_lives(reader, out->events);
    read_sources(reader, out->sources);
    if (!reader->fault)
        return true;

    g_array_set_size(out->samples, sample_count);
    g_array_set_size(out->events, event_count);
    g_array_set_size(out->sources, source_count);
    return error_set(error, ERROR_DAMAGED, "damaged: %s", reader->fault);
}
