/* A function's source beside its heat. The text is handed in: client/source finds it. */
#pragma once

#include "client/analysis/lines.h"
#include "client/analysis/source-lines.h"

struct listing_row {
    uint32_t line;
    struct heat heat;
    const char *text; /* borrowed from the source; NULL when it is missing */
};

/* struct listing_row, rising: the whole of each definition, and every other line that has time. */
GArray *listing_rows(const struct file_heat *file, const struct source_lines *source);

struct listing_file {
    const struct file_heat *heat;
    const char *path; /* as the debug information has it */
    const struct source_lines *source;
    GArray *rows;
};

struct instruction {
    uint64_t address; /* as objdump shows it */
    char *text;
    char *target; /* the name of what it calls or jumps to, outside the function; or NULL */
    struct heat heat;
    uint32_t module;
    uint32_t file; /* string */
    uint32_t line; /* in the function itself, also for inlined code; 0 when unknown */
    bool after_gap;
};

struct listing {
    const struct function_heat *function;
    GArray *files;        /* struct listing_file */
    struct heat unplaced; /* of code that has no line */
    GArray *instructions; /* struct instruction; empty unless they were asked for */
};

/* Borrows `function`, and each source that is added. */
struct listing *listing_new(const struct function_heat *function);
void listing_add_file(struct listing *listing, const struct file_heat *heat, const char *path,
                      const struct source_lines *source);
void listing_free(struct listing *listing);
DEFINE_SCOPED(listing, listing_free)
