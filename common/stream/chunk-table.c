#include "common/stream/chunk-table.h"

#include <string.h>

#define COLUMNS_MAX 14

/* Rows hold these enums with the stream's values. Add a new value last, both in C and in
 * chunk.proto. */
G_STATIC_ASSERT((int)MODULE_SCRIPT == PROFD__MODULE_KIND__MODULE_KIND_SCRIPT);
G_STATIC_ASSERT((int)LANGUAGE_JAVASCRIPT == PROFD__LANGUAGE__LANGUAGE_JAVASCRIPT);
G_STATIC_ASSERT((int)DEBUG_INFO_INLINES_UNKNOWN_GO ==
                PROFD__DEBUG_INFO__DEBUG_INFO_INLINES_UNKNOWN_GO);
G_STATIC_ASSERT((int)NAME_QUALITY_LINES == PROFD__NAME_QUALITY__NAME_QUALITY_LINES);
G_STATIC_ASSERT((int)SAMPLE_HELD == PROFD__SAMPLE_FLAG__SAMPLE_FLAG_HELD);
G_STATIC_ASSERT((int)WAIT_CPU == PROFD__WAIT_REASON__WAIT_REASON_CPU);
G_STATIC_ASSERT((int)EVENT_THINNED == PROFD__EVENT_KIND__EVENT_KIND_THINNED);
G_STATIC_ASSERT((int)THINNED_MARKS == PROFD__THINNED_CAUSE__THINNED_CAUSE_MARKS);
G_STATIC_ASSERT((int)POOL_OF_LABELS == PROFD__POOL__POOL_OF_LABELS);
G_STATIC_ASSERT((int)GAP_NEWER_FORMAT == PROFD__GAP_CAUSE__GAP_CAUSE_NEWER_FORMAT);
G_STATIC_ASSERT((int)STEP_EARLIER == PROFD__STEP_TIMING__STEP_TIMING_EARLIER);

enum coding {
    PLAIN,
    DELTA,
    ID,
    PARENT
};

struct column {
    size_t count_offset; /* in the table's message */
    size_t values_offset;
    size_t cell_offset; /* in a row */
    size_t cell_bytes;  /* 0 past the last column */
    /* If the column has a cell for each level of PID namespace, `level_bytes` is the distance
     * between those cells. Otherwise it is 0. */
    size_t level_bytes;
    enum coding coding;
    enum entry_kind target; /* what an ID or PARENT column refers to */
};

struct layout {
    const ProtobufCMessageDescriptor *descriptor;
    size_t chunk_offset;
    size_t row_bytes;
    struct column columns[COLUMNS_MAX];
};

#define TABLE(field, row) \
    &profd__##field##__descriptor, offsetof(Profd__Chunk, field), sizeof(struct row)

#define COLUMN(message, field, row, cell, ...)                                                \
    {                                                                                         \
        .count_offset = offsetof(Profd__##message, n_##field),                                \
        .values_offset = offsetof(Profd__##message, field),                                   \
        .cell_offset = offsetof(struct row, cell), .cell_bytes = sizeof((struct row){}.cell), \
        .coding = __VA_ARGS__                                                                 \
    }
#define ID_OF(kind) ID, .target = ENTRY_##kind
#define PARENT_OF(kind) PARENT, .target = ENTRY_##kind
#define BY_LEVEL(type) PLAIN, .level_bytes = sizeof(type)

// clang-format off
static const struct layout layouts[TABLE_COUNT] = {
    [ENTRY_MODULE] = {TABLE(modules, module_entry), {
        COLUMN(Modules, kind, module_entry, kind, PLAIN),
        COLUMN(Modules, path, module_entry, path, ID_OF(STRING)),
        COLUMN(Modules, build_id, module_entry, build_id, ID_OF(STRING)),
        COLUMN(Modules, file_id, module_entry, file_id, PLAIN),
        COLUMN(Modules, modified_ns, module_entry, modified_ns, PLAIN),
        COLUMN(Modules, owner_uid, module_entry, owner_uid, PLAIN),
        COLUMN(Modules, segments, module_entry, segments, ID_OF(STRING)),
        COLUMN(Modules, language, module_entry, language, PLAIN),
        COLUMN(Modules, unread_reason, module_entry, unread_reason, ID_OF(STRING))}},
    [ENTRY_FUNCTION] = {TABLE(functions, function_entry), {
        COLUMN(Functions, module, function_entry, module, ID_OF(MODULE)),
        COLUMN(Functions, name, function_entry, name, ID_OF(STRING)),
        COLUMN(Functions, file, function_entry, file, ID_OF(STRING)),
        COLUMN(Functions, line, function_entry, line, PLAIN),
        COLUMN(Functions, address, function_entry, address, PLAIN),
        COLUMN(Functions, size, function_entry, size, PLAIN),
        COLUMN(Functions, debug_info, function_entry, debug_info, PLAIN),
        COLUMN(Functions, signature, function_entry, signature, ID_OF(STRING)),
        COLUMN(Functions, is_public, function_entry, is_public, PLAIN),
        COLUMN(Functions, line_count, function_entry, line_count, PLAIN)}},
    [ENTRY_LOCATION] = {TABLE(locations, location_entry), {
        COLUMN(Locations, module, location_entry, module, ID_OF(MODULE)),
        COLUMN(Locations, offset, location_entry, offset, DELTA)}},
    [ENTRY_STACK] = {TABLE(stacks, stack_entry), {
        COLUMN(Stacks, parent, stack_entry, parent, PARENT_OF(STACK)),
        COLUMN(Stacks, location, stack_entry, location, ID_OF(LOCATION))}},
    [ENTRY_PROCESS] = {TABLE(processes, process_entry), {
        COLUMN(Processes, pid, process_entry, pid, DELTA),
        COLUMN(Processes, start_ns, process_entry, start_ns, DELTA),
        COLUMN(Processes, since_ns, process_entry, since_ns, DELTA),
        COLUMN(Processes, parent, process_entry, parent, PARENT_OF(PROCESS)),
        COLUMN(Processes, name, process_entry, name, ID_OF(STRING)),
        COLUMN(Processes, cgroup, process_entry, cgroup, ID_OF(STRING)),
        COLUMN(Processes, uid, process_entry, uid, PLAIN),
        COLUMN(Processes, dumpable, process_entry, dumpable, PLAIN),
        COLUMN(Processes, label, process_entry, label, ID_OF(STRING)),
        COLUMN(Processes, container, process_entry, container, ID_OF(STRING)),
        COLUMN(Processes, host_name, process_entry, host_name, ID_OF(STRING)),
        COLUMN(Processes, pool, process_entry, pool, PLAIN),
        COLUMN(Processes, nested_namespace, process_entry, nested[0].pid_namespace,
               BY_LEVEL(struct nested_id)),
        COLUMN(Processes, nested_pid, process_entry, nested[0].id, BY_LEVEL(struct nested_id))}},
    [ENTRY_THREAD] = {TABLE(threads, thread_entry), {
        COLUMN(Threads, process, thread_entry, process, ID_OF(PROCESS)),
        COLUMN(Threads, tid, thread_entry, tid, DELTA),
        COLUMN(Threads, name, thread_entry, name, ID_OF(STRING)),
        COLUMN(Threads, nested_tid, thread_entry, nested_tids[0], BY_LEVEL(uint32_t))}},
    [TABLE_NAMES] = {TABLE(names, name_row), {
        COLUMN(Names, location, name_row, location, DELTA),
        COLUMN(Names, frame_count, name_row, frame_count, PLAIN),
        COLUMN(Names, quality, name_row, quality, PLAIN)}},
    [TABLE_FRAMES] = {TABLE(frames, frame_row), {
        COLUMN(Frames, function, frame_row, function, ID_OF(FUNCTION)),
        COLUMN(Frames, file, frame_row, file, PLAIN),
        COLUMN(Frames, line, frame_row, line, PLAIN)}},
    [TABLE_SAMPLES] = {TABLE(samples, sample), {
        COLUMN(Samples, time, sample, time_ns, DELTA),
        COLUMN(Samples, weight, sample, weight_ns, DELTA),
        COLUMN(Samples, thread, sample, thread, ID_OF(THREAD)),
        COLUMN(Samples, stack, sample, stack, ID_OF(STACK)),
        COLUMN(Samples, flags, sample, flags, PLAIN),
        COLUMN(Samples, stolen_us, sample, stolen_us, PLAIN),
        COLUMN(Samples, span_ms, sample, span_ms, PLAIN),
        COLUMN(Samples, count, sample, count, PLAIN)}},
    [TABLE_EVENTS] = {TABLE(events, event), {
        COLUMN(Events, kind, event, kind, PLAIN),
        COLUMN(Events, time_ns, event, time_ns, DELTA),
        COLUMN(Events, duration_ns, event, duration_ns, PLAIN),
        COLUMN(Events, value, event, value, PLAIN),
        COLUMN(Events, cause, event, cause, PLAIN),
        COLUMN(Events, process, event, process, ID_OF(PROCESS)),
        COLUMN(Events, thread, event, thread, ID_OF(THREAD)),
        COLUMN(Events, name, event, name, ID_OF(STRING)),
        COLUMN(Events, stolen_us, event, stolen_us, PLAIN)}},
    [TABLE_STEPS] = {TABLE(steps, step_row), {
        COLUMN(Steps, kind, step_row, kind, PLAIN),
        COLUMN(Steps, is_last, step_row, is_last, PLAIN),
        COLUMN(Steps, timing, step_row, timing, PLAIN),
        COLUMN(Steps, name, step_row, name, ID_OF(STRING)),
        COLUMN(Steps, value, step_row, value, PLAIN),
        COLUMN(Steps, cgroup, step_row, cgroup, ID_OF(STRING)),
        COLUMN(Steps, uid, step_row, uid, PLAIN),
        COLUMN(Steps, dumpable, step_row, dumpable, PLAIN),
        COLUMN(Steps, label, step_row, label, ID_OF(STRING)),
        COLUMN(Steps, container, step_row, container, ID_OF(STRING)),
        COLUMN(Steps, host_name, step_row, host_name, ID_OF(STRING))}},
    [TABLE_LIVES] = {TABLE(lives, life_row), {
        COLUMN(Lives, shape, life_row, shape, PLAIN),
        COLUMN(Lives, pid, life_row, pid, DELTA),
        COLUMN(Lives, parent, life_row, parent, DELTA),
        COLUMN(Lives, start, life_row, start, DELTA),
        COLUMN(Lives, nested_namespace, life_row, nested[0].pid_namespace,
               BY_LEVEL(struct nested_id)),
        COLUMN(Lives, nested_pid, life_row, nested[0].id, DELTA,
               .level_bytes = sizeof(struct nested_id))}},
};
// clang-format on

/* Every table of entries has first_id as its first field. */
static size_t first_id_offset(const struct layout *layout)
{
    return layout->descriptor->fields[0].offset;
}

static size_t count_columns(const struct layout *layout)
{
    size_t count = 0;
    while (count < COLUMNS_MAX && layout->columns[count].cell_bytes)
        count++;
    return count;
}

static size_t count_levels(const struct column *column)
{
    return column->level_bytes ? NESTED_NAMESPACES_MAX : 1;
}

static const void *find_message(const Profd__Chunk *chunk, unsigned table)
{
    return G_STRUCT_MEMBER(void *, chunk, layouts[table].chunk_offset);
}

size_t chunk_table_row_bytes(unsigned table)
{
    return layouts[table].row_bytes;
}

size_t chunk_table_packed_row_bytes(unsigned table)
{
    return layouts[table].row_bytes / sizeof(uint32_t) * VARINT_MAX_BYTES;
}

uint32_t chunk_table_first_id(const Profd__Chunk *chunk, enum entry_kind kind)
{
    if (kind == ENTRY_STRING)
        return chunk->strings ? chunk->strings->first_id : 0;
    const void *message = find_message(chunk, kind);
    return message ? G_STRUCT_MEMBER(uint32_t, message, first_id_offset(&layouts[kind])) : 0;
}

size_t chunk_table_count_rows(const Profd__Chunk *chunk, unsigned table)
{
    const void *message = find_message(chunk, table);
    return message ? G_STRUCT_MEMBER(size_t, message, layouts[table].columns[0].count_offset) : 0;
}

/* Returns the value that a column's first row is coded against. */
static uint64_t first_reference(const Profd__Chunk *chunk, const struct column *column)
{
    if (column->coding != ID && column->coding != PARENT)
        return 0;
    /* If the chunk adds no entry of the target kind, this wraps to UINT32_MAX. A value that claims
     * to be a new id then exceeds 32 bits, and decode_column() refuses it. */
    return (uint32_t)(chunk_table_first_id(chunk, column->target) - 1);
}

static uint64_t encode_value(enum coding coding, uint64_t value, uint64_t *reference)
{
    uint64_t before = *reference;
    switch (coding) {
    case DELTA:
        *reference = value;
        return value - before;
    case ID:
        *reference = MAX(value, before);
        return value * 2 - ((before * 2 + 1) & -(uint64_t)(value > before));
    case PARENT:
        ++*reference;
        if (!value)
            return 0;
        return value == before ? 1 : value + 1;
    default:
        return value;
    }
}

static uint64_t decode_value(enum coding coding, uint64_t number, uint64_t *reference)
{
    switch (coding) {
    case DELTA:
        return *reference += number;
    case ID:
        /* Masks, because a branch on odd and even is mispredicted all the time. */
        *reference += (number / 2 + 1) & -(number & 1);
        return (*reference & -(number & 1)) | (number / 2 & ((number & 1) - 1));
    case PARENT:
        ++*reference;
        if (!number)
            return 0;
        return number == 1 ? *reference - 1 : number - 1;
    default:
        return number;
    }
}

/* One level of a column, in the rows. */
struct cells {
    char *first;
    size_t stride;
    size_t count;
    bool is_wide;
};

static struct cells find_cells(const struct layout *layout, const struct column *column,
                               size_t level, const void *rows, size_t count)
{
    return (struct cells){(char *)rows + column->cell_offset + level * column->level_bytes,
                          layout->row_bytes, count, column->cell_bytes == sizeof(uint64_t)};
}

static inline uint64_t get_cell(struct cells cells, size_t row)
{
    const void *cell = cells.first + row * cells.stride;
    return cells.is_wide ? *(const uint64_t *)cell : *(const uint32_t *)cell;
}

/* Calls `function` with a constant coding, so that each coding is compiled to a loop of its own. */
#define FOR_CODING(coding, function, ...)               \
    ((coding) == PLAIN   ? function(PLAIN, __VA_ARGS__) \
     : (coding) == DELTA ? function(DELTA, __VA_ARGS__) \
     : (coding) == ID    ? function(ID, __VA_ARGS__)    \
                         : function(PARENT, __VA_ARGS__))

/* Returns how many numbers there are up to the last one that is not 0. */
G_ALWAYS_INLINE static inline size_t encode_cells(enum coding coding, struct cells cells,
                                                  uint64_t *reference, uint64_t *numbers)
{
    size_t length = 0;
    for (size_t row = 0; row < cells.count; row++) {
        numbers[row] = encode_value(coding, get_cell(cells, row), reference);
        length = numbers[row] ? row + 1 : length;
    }
    return length;
}

/* Treats signed columns as unsigned, because the bits are the same. */
static void encode_column(const Profd__Chunk *chunk, const struct layout *layout,
                          const struct column *column, const char *rows, size_t count,
                          void *message)
{
    uint64_t *numbers = g_new(uint64_t, count * count_levels(column));
    uint64_t reference = first_reference(chunk, column);
    size_t length = 0;
    for (size_t level = 0; level < count_levels(column); level++) {
        struct cells cells = find_cells(layout, column, level, rows, count);
        size_t used =
            FOR_CODING(column->coding, encode_cells, cells, &reference, numbers + level * count);
        length = used ? level * count + used : length;
    }
    G_STRUCT_MEMBER(size_t, message, column->count_offset) =
        column == layout->columns ? count : length;
    G_STRUCT_MEMBER(uint64_t *, message, column->values_offset) = numbers;
}

void chunk_table_encode(Profd__Chunk *chunk, unsigned table, uint32_t first_id, const void *rows,
                        size_t count)
{
    if (!count)
        return;
    const struct layout *layout = &layouts[table];
    void *message = g_malloc(layout->descriptor->sizeof_message);
    protobuf_c_message_init(layout->descriptor, message);
    G_STRUCT_MEMBER(void *, chunk, layout->chunk_offset) = message;
    if (table < ENTRY_KIND_COUNT)
        G_STRUCT_MEMBER(uint32_t, message, first_id_offset(layout)) = first_id;
    for (size_t i = 0; i < count_columns(layout); i++)
        encode_column(chunk, layout, &layout->columns[i], rows, count, message);
}

/* Decodes numbers from `start` on into cells that hold zeros. Returns false if a value does not
 * fit. */
G_ALWAYS_INLINE static inline bool decode_cells(enum coding coding, struct cells cells,
                                                uint64_t *reference, const uint64_t *numbers,
                                                size_t start, size_t length)
{
    size_t stated = MIN(length - MIN(start, length), cells.count);
    /* A missing number stands for 0, except in a delta column. */
    size_t count = coding == DELTA && (stated || *reference) ? cells.count : stated;
    uint64_t bits = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t value = decode_value(coding, row < stated ? numbers[start + row] : 0, reference);
        void *cell = cells.first + row * cells.stride;
        if (cells.is_wide)
            *(uint64_t *)cell = value;
        else
            *(uint32_t *)cell = (uint32_t)value;
        bits |= value;
    }
    return cells.is_wide || bits <= UINT32_MAX;
}

static bool decode_column(const Profd__Chunk *chunk, unsigned table, const struct column *column,
                          char *rows)
{
    const void *message = find_message(chunk, table);
    const uint64_t *numbers = G_STRUCT_MEMBER(uint64_t *, message, column->values_offset);
    size_t length = G_STRUCT_MEMBER(size_t, message, column->count_offset);
    size_t count = chunk_table_count_rows(chunk, table);
    uint64_t reference = first_reference(chunk, column);
    for (size_t level = 0; count && level < count_levels(column); level++) {
        struct cells cells = find_cells(&layouts[table], column, level, rows, count);
        if (!FOR_CODING(column->coding, decode_cells, cells, &reference, numbers, level * count,
                        length))
            return false;
    }
    return length <= count * count_levels(column);
}

bool chunk_table_decode(const Profd__Chunk *chunk, unsigned table, void *rows)
{
    if (!find_message(chunk, table))
        return true;
    size_t count = chunk_table_count_rows(chunk, table);
    if (count)
        memset(rows, 0, count * layouts[table].row_bytes);
    for (size_t i = 0; i < count_columns(&layouts[table]); i++)
        if (!decode_column(chunk, table, &layouts[table].columns[i], rows))
            return false;
    return true;
}
