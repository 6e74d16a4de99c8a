/*
 * Writes JSON to a stream, one value at a time. All of the client's JSON goes through here. No
 * document is built in memory, because a call tree can have millions of nodes and any depth.
 *
 * In every function, `key` is the name of the member inside an object, and NULL inside an array or
 * at the top level. A key is written as it is, so it must not come from a profiled program.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Initialize a writer with {.file = file}. There is nothing to free. */
struct json_writer {
    FILE *file;
    bool is_indented; /* put each value on its own line */
    bool is_in_html;  /* also escape "<", so that no string can close the <script> element */

    /* private */
    bool needs_comma;
    bool needs_newline;
    int depth;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* Makes the next value start a new line, unless its array or object ends first. */
void json_new_line(struct json_writer *json);

/* `text` may hold any bytes; NULL gives null. Invalid UTF-8 becomes U+FFFD, and the result is safe
 * to print on a terminal. */
void json_write_string(struct json_writer *json, const char *key, const char *text);
/* Writes an array of the strings in `texts`, which ends in NULL. */
void json_write_strings(struct json_writer *json, const char *key, char *const *texts);
void json_write_int(struct json_writer *json, const char *key, int64_t value);
/* Writes null for 0, which stands for "unknown". */
void json_write_int_or_null(struct json_writer *json, const char *key, int64_t value);
void json_write_uint(struct json_writer *json, const char *key, uint64_t value);
void json_write_bool(struct json_writer *json, const char *key, bool value);
void json_write_null(struct json_writer *json, const char *key);

/* These two functions do not escape the text, so it must be JSON already. Usually it is one value.
 * Inside an object, if `key` is NULL, it is one or more "name":value members. */
void json_write_raw(struct json_writer *json, const char *key, const char *text);
void json_write_printf(struct json_writer *json, const char *key, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns the text that `write` produces for `data`. The caller frees it. */
typedef void json_callback(struct json_writer *json, const void *data);
char *json_to_text(json_callback *write, const void *data);
