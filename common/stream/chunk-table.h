/*
 * A chunk's tables, between rows (structs that hold the stream's ids) and the coded columns of
 * chunk.proto. One description of each table serves both ways, so the two cannot drift apart.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

#define TABLE_MAX_ROWS (1u << 20)
/* Of a moment's or a duration's magnitude: the sum or difference of any two fits. */
#define TIME_MAX_NS ((INT64_C(1) << 62) - 1)

/* An entry_kind other than ENTRY_STRING is a table too, and its rows are that kind's entries. */
enum table {
    TABLE_NAMES = ENTRY_KIND_COUNT,
    TABLE_FRAMES,
    TABLE_SAMPLES, /* struct sample, in the chunk's units */
    TABLE_EVENTS,  /* struct event */
    TABLE_COUNT,
};

struct name_row {
    uint32_t location;
    uint32_t frame_count;
    uint32_t quality; /* enum name_quality. Readers derive it, which serves for every stream */
};

struct frame_row {
    int64_t line; /* less the function's */
    uint32_t function;
    uint32_t file; /* 0 for the function's, or else the string's id plus one */
};

size_t chunk_table_row_bytes(unsigned table);
/* The most that a row can add to a packed chunk. */
size_t chunk_table_packed_row_bytes(unsigned table);

/* 0 when the chunk adds no entry of that kind. */
uint32_t chunk_table_first_id(const Profd__Chunk *chunk, enum entry_kind kind);
size_t chunk_table_count_rows(const Profd__Chunk *chunk, unsigned table);

/* Adds a table, after those that it refers to, for protobuf_c_message_free_unpacked() to free.
 * `first_id` matters only to a table of entries. */
void chunk_table_encode(Profd__Chunk *chunk, unsigned table, uint32_t first_id, const void *rows,
                        size_t count);

/* Fills in all of its rows. False when a column is too long or a value too large. */
bool chunk_table_decode(const Profd__Chunk *chunk, unsigned table, void *rows);
