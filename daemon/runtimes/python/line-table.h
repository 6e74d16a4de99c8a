/* Decodes the table that maps a code object's bytecode to source lines. It is safe on any bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The positions from the previous range's end up to `end` are on `line`, which is 0 for none. */
struct line_range {
    uint32_t end;
    uint32_t line;
};

struct encoded_lines {
    unsigned minor; /* the version of Python, which decides the format */
    int32_t first_line;
    const uint8_t *bytes;
    size_t size;
    bool is_cut; /* the table goes on after `size` bytes */
};

/* Returns struct line_range. The first range is empty, and has the line of a frame that has not
 * started. The last one has no end. Sets *last_line to the code's highest line. */
GArray *python_lines_decode(const struct encoded_lines *table, uint32_t *last_line);

/* Returns the index of the range that holds `position`. */
size_t python_lines_find(const struct line_range *ranges, size_t count, int64_t position);
