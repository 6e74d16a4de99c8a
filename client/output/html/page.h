/*
 * The page around a report's data, and the forms that the data takes: JSON for words, and columns
 * for the millions of numbers. Neither ever holds a "<", so nothing in them can end their element.
 * page/data.js reads both.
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

/* Writes the function as the next element of an array. */
void page_write_function(struct json_writer *json, const struct function *function);
/* Writes the member "summary": how much data the view has, and what is missing from it. */
void page_write_summary(struct json_writer *json, const struct view *view);

/* Each number is stored as its difference from the one before, five bits to a character. */
struct column {
    GString *text;
    int64_t last;
    size_t count;
};

/* Start with {0}. */
void column_add(struct column *column, int64_t value);
/* Also frees what the column holds. */
void column_write(struct column *column, FILE *file, const char *id);
