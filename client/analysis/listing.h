/* A listing shows a function's source lines beside their times. The caller supplies the text, which
 * client/source reads from disk. */
#pragma once

#include "client/analysis/lines.h"
#include "client/analysis/source-lines.h"

struct listing_row {
    uint32_t line;
    struct heat heat;
    const char *text; /* borrowed from the source_lines; NULL if missing */
};

enum listing_purpose {
    LISTING_TO_SHOW,
    /* For a file that others may get. A script's top-level code is always hot and often holds keys,
     * so a script's lines get no context. */
    LISTING_TO_SAVE,
};

/* Returns a new array of struct listing_row, in line order. It covers the whole of each definition,
 * and every other line that has time, with some context. */
GArray *listing_rows(const struct file_heat *file, const struct source_lines *source,
                     enum listing_purpose purpose);

struct listing_file {
    const struct file_heat *heat; /* of the first of `modules` */
    GArray *modules;  /* uint32_t: dictionary ids; several if copies of a script are merged */
    const char *path; /* as given in the debug information */
    const struct source_lines *source;
    GArray *rows;
};

struct instruction {
    uint64_t address; /* as objdump shows it */
    char *text;
    char *target; /* the name of a call or jump target outside the function, or NULL */
    struct heat heat;
    uint32_t module;
    uint32_t file; /* dictionary string id */
    uint32_t line; /* in this function, even for inlined code; 0 if unknown */
    bool after_gap;
};

struct listing {
    const struct function_heat *function;
    enum listing_purpose purpose;
    GArray *files;        /* struct listing_file */
    struct heat unplaced; /* the time of code without line information */
    GArray *instructions; /* struct instruction; empty unless requested */
};

/* The listing borrows `function`, and each `source` that is added. */
struct listing *listing_new(const struct function_heat *function, enum listing_purpose purpose);
/* A script is a separate module for each user and container that ran it. Those whose text agrees
 * are listed as one file. */
void listing_add_file(struct listing *listing, const struct file_heat *heat, const char *path,
                      const struct source_lines *source);
void listing_free(struct listing *listing);
DEFINE_SCOPED(listing, listing_free)
