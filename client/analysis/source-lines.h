/* Holds the known lines of one source file, by line number, as UTF-8. It reads no files. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The lines that are known of one source file. Past either limit, the rest is left out. */
#define SOURCE_MAX_LINES 500000
#define SOURCE_LINE_MAX_BYTES 4096

struct source_lines {
    GHashTable *texts; /* by number: UTF-8 without its line end, which may hold controls */
    char *path;        /* where it was read; NULL when the profile carries it */
    char *problem;     /* why there is no text, and what to do; else NULL */
    bool newer_than_module;
};

struct source_lines *source_lines_new(void);
void source_lines_free(struct source_lines *lines);
/* Takes a file's bytes, with any line ends and BOM. A line that is not UTF-8 is read as Latin-1. */
void source_lines_add(struct source_lines *lines, uint32_t first_line, GBytes *bytes);
/* NULL when that line is not known. */
const char *source_lines_text(const struct source_lines *lines, uint32_t line);
