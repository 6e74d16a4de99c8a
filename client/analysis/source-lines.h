/* Holds the known lines of one source file, by line number, as UTF-8. It reads no files. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A file's lines beyond SOURCE_MAX_LINES are dropped, and a line is cut at
 * SOURCE_LINE_MAX_BYTES. */
#define SOURCE_MAX_LINES 500000
#define SOURCE_LINE_MAX_BYTES 4096

struct source_lines {
    GHashTable *texts; /* by line number: UTF-8, no newline; may hold control characters */
    char *path;        /* where the file was read; NULL if the text comes from the profile */
    char *problem;     /* why there is no text and what the user can do, or NULL */
    /* The file changed after the binary was built, or after a process that ran the script
     * started. */
    bool newer_than_module;
};

struct source_lines *source_lines_new(void);
void source_lines_free(struct source_lines *lines);
/* Splits `bytes` into lines, numbered from `first_line`. Accepts any style of line ending, and a
 * byte order mark. A line that is not valid UTF-8 is read as Latin-1. */
void source_lines_add(struct source_lines *lines, uint32_t first_line, GBytes *bytes);
/* Returns NULL if the line is not known. */
const char *source_lines_text(const struct source_lines *lines, uint32_t line);
