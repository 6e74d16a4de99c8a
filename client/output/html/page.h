/*
 * Writes the fixed HTML of a report, and embeds the report's data in it. Names and metadata are
 * JSON, and the millions of numbers are compact lists (struct column). Neither form ever contains
 * "<", so data cannot close its <script> element. page/data.js reads both.
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"
#include "client/present/json-writer.h"

void page_begin(FILE *file);
void page_finish(FILE *file);

/* Between these two calls, the caller writes the members of one JSON object. */
struct json_writer page_begin_json(FILE *file, const char *id);
void page_end_json(struct json_writer *json);

/* Writes the function as the next element of an array. `is_folded` is from view_folds(). */
void page_write_function(struct json_writer *json, const struct function *function, bool is_folded);
/* Writes the member "summary": how much data the view has, and what is missing from it. */
void page_write_summary(struct json_writer *json, const struct view *view);

/* A list of numbers, encoded as text. Each number is stored as its difference from the previous
 * one, in a zigzag varint with five bits in each character. */
struct column {
    GString *text;
    int64_t last;
    size_t count;
};

/* The column must be initialized with {0}. */
void column_add(struct column *column, int64_t value);
/* Writes the column as a <script> element, and frees its contents. */
void column_write(struct column *column, FILE *file, const char *id);
