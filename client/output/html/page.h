/*
 * The page around a report's data, and the forms that the data takes: JSON for words, and columns
 * for the millions of numbers. Neither ever holds a "<", so nothing in them can end their element.
 * page/data.js reads both.
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

void page_begin(FILE *file);
void page_finish(FILE *file);

/* Between these, the caller writes the members of one JSON object. */
void page_begin_json(FILE *file, const char *id);
void page_end_json(FILE *file);

/* Writes `before`, and then any bytes as a JSON string. */
void page_write_string(FILE *file, const char *before, const char *text);
void page_write_function(FILE *file, const char *before, const struct function *function);
/* An object that says what a view rests on, and what is missing from it. */
void page_write_summary(FILE *file, const struct view *view);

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
