/* Where in a function its time went: by source line, and by instruction. */
#pragma once

#include "client/model/view.h"

struct heat {
    int64_t self_ns;
    int64_t total_ns;   /* with inlined and called code. A stack counts once, also in recursion. */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

struct line_heat {
    uint32_t line; /* 0 for code that has none */
    struct heat heat;
};

/* The function's part of one source file, in one build. Ids are the dictionary's. */
struct file_heat {
    uint32_t module;
    uint32_t file;       /* string; 0 for code without debug information */
    GArray *definitions; /* uint32_t: where it begins; a function with versions has several */
    GArray *lines;       /* struct line_heat: those with time, rising */
};

struct location_heat {
    uint32_t location;
    struct source_frame source; /* the function's position there */
    bool inlined;
    struct heat heat;
};

struct function_heat {
    uint32_t function; /* the view's */
    struct heat heat;
    GArray *files;     /* struct file_heat: those that define it, then the others */
    GArray *locations; /* struct location_heat, in no order */
};

/* A struct function_heat * for each of these distinct functions, in one pass over the view. */
GPtrArray *lines_measure(const struct view *view, const uint32_t *functions, size_t count);

/* The heat of a line: zeros when it has no time. */
struct heat lines_heat_at(const struct file_heat *file, uint32_t line);
