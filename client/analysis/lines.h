/* Splits a function's time by source line and by instruction. "Heat" is the self, total and waiting
 * time of one line, instruction or function. */
#pragma once

#include "client/model/view.h"

struct heat {
    int64_t self_ns;
    int64_t total_ns;   /* includes inlined and called code; a stack counts once */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

struct line_heat {
    uint32_t line; /* 0 for code without line information */
    struct heat heat;
};

struct definition {
    uint32_t line;
    uint32_t line_count; /* as in struct function_entry: only for a script */
};

/* The part of a function that is in one source file of one build. The ids are the dictionary's. */
struct file_heat {
    uint32_t module;
    uint32_t file; /* string id; 0 for code without debug information */
    bool is_script;
    bool is_java;        /* a script of any language on the JVM */
    GArray *definitions; /* struct definition */
    GArray *lines;       /* struct line_heat: the lines that have time, ascending */
};

struct location_heat {
    uint32_t location;
    struct source_frame source; /* the function's file and line at the location */
    bool inlined;
    struct heat heat;
};

struct function_heat {
    uint32_t function; /* for view_function() */
    struct heat heat;
    GArray *files;     /* struct file_heat: the files that define the function come first */
    GArray *locations; /* struct location_heat, not sorted */
};

/* Returns a struct function_heat * for each of `functions`, which must be distinct. Makes one pass
 * over the view's stacks. */
GPtrArray *lines_measure(const struct view *view, const uint32_t *functions, size_t count);

/* Returns the heat of a line, or zeros if the line has no time. */
struct heat lines_heat_at(const struct file_heat *file, uint32_t line);
