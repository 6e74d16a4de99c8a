/*
 * Converts a chunk's tables between rows (structs that hold the stream's ids) and the coded columns
 * of chunk.proto. Encoding and decoding use one description of each table, so they cannot drift
 * apart.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

#define TABLE_MAX_ROWS (1u << 20)
/* The largest magnitude of a time or a duration, so that the sum or difference of any two fits. */
#define TIME_MAX_NS ((INT64_C(1) << 62) - 1)

/* Every entry_kind except ENTRY_STRING is a table too, whose rows are entries of that kind. */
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
    /* An enum name_quality. chunk-reader.c ignores it and derives the quality from the frames,
     * because old streams lack this column. */
    uint32_t quality;
};

struct frame_row {
    int64_t line; /* relative to the function's line */
    uint32_t function;
    uint32_t file; /* 0 for the function's file, or else the string's id plus one */
};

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
