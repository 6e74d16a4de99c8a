/*
 * Converts a chunk's tables between rows (structs that hold the stream's ids) and the coded columns
 * of chunk.proto. Encoding and decoding use one description of each table, so they cannot drift
 * apart.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* How far ahead of its current row a reader or writer asks the CPU for memory. */
#define PREFETCH_ROWS 48
#define VARINT_MAX_BYTES 10
#define TABLE_MAX_ROWS (1u << 20)
/* The largest magnitude of a time or a duration, so that the sum or difference of any two fits. */
#define TIME_MAX_NS ((INT64_C(1) << 62) - 1)

/* Every entry_kind except ENTRY_STRING is a table too, whose rows are entries of that kind. */
enum table {
    TABLE_NAMES = ENTRY_KIND_COUNT,
    TABLE_FRAMES,
    TABLE_SAMPLES, /* struct sample, in the chunk's units */
    TABLE_EVENTS,  /* struct event */
    TABLE_STEPS,
    TABLE_LIVES,
    TABLE_COUNT,
};

struct name_row {
    uint32_t location;
    uint32_t frame_count;
    /* An enum name_quality. chunk-reader.c ignores it and derives the quality from the frames,
     * because old streams lack this column. */
    uint32_t quality;
};

struct frame_row {
    int64_t line; /* relative to the function's line */
    uint32_t function;
    uint32_t file; /* 0 for the function's file, or else the string's id plus one */
};

/* The `kind` of a step that is not an event. */
#define STEP_NEW_ENTRY EVENT_UNKNOWN

enum step_timing {
    STEP_AT_ONCE,
    STEP_LATER,
    STEP_EARLIER,
};

struct step_row {
    uint32_t kind; /* enum event_kind, or STEP_NEW_ENTRY */
    uint32_t is_last;
    uint32_t timing; /* enum step_timing */
    uint32_t name;
    uint32_t value;
    /* The rest are as in struct process_entry. */
    uint32_t cgroup;
    uint32_t uid;
    uint32_t dumpable;
    uint32_t label;
    uint32_t container;
    uint32_t host_name;
};

struct life_row {
    int64_t start; /* in the table's unit */
    uint32_t shape;
    uint32_t pid;
    uint32_t parent;
    struct nested_id nested[NESTED_NAMESPACES_MAX];
};

/* The lists of delays in Lives. */
enum delay_list {
    DELAYS_OF_ENTRIES,
    DELAYS_OF_LOADS,
    DELAYS_OF_OTHERS,
    DELAY_LIST_COUNT,
};

static inline enum delay_list step_delay_list(const struct step_row *step)
{
    return step->kind == STEP_NEW_ENTRY ? DELAYS_OF_ENTRIES
           : step->kind == EVENT_LOAD   ? DELAYS_OF_LOADS
                                        : DELAYS_OF_OTHERS;
}

/* Shifts a time, and clamps it to the format's range, because one absurd time would make readers
 * refuse the whole chunk. */
static inline int64_t chunk_table_time(int64_t time_ns, int64_t shift_ns)
{
    __int128 shifted_ns = (__int128)time_ns + shift_ns;
    return (int64_t)CLAMP(shifted_ns, -TIME_MAX_NS, TIME_MAX_NS);
}

size_t chunk_table_row_bytes(unsigned table);
/* The most bytes that one row can add to an encoded chunk. */
size_t chunk_table_packed_row_bytes(unsigned table);

/* Returns 0 if the chunk adds no entry of that kind. */
uint32_t chunk_table_first_id(const Profd__Chunk *chunk, enum entry_kind kind);
size_t chunk_table_count_rows(const Profd__Chunk *chunk, unsigned table);

/* Adds a table to the chunk. The tables that it refers to must have been added already. Freeing the
 * chunk with protobuf_c_message_free_unpacked() frees the table. `first_id` matters only for a
 * table of entries. */
void chunk_table_encode(Profd__Chunk *chunk, unsigned table, uint32_t first_id, const void *rows,
                        size_t count);

/* Decodes all of the table's rows. Returns false if a column is too long or a value too large. */
bool chunk_table_decode(const Profd__Chunk *chunk, unsigned table, void *rows);
