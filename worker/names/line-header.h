/*
 * Reads the header of a DWARF line program, versions 2 to 5: its parameters and its source files.
 */
#pragma once

#include <glib.h>

#include "common/byte-cursor.h"

struct line_sections {
    struct byte_cursor programs;     /* .debug_line */
    struct byte_cursor line_strings; /* .debug_line_str */
    struct byte_cursor strings;      /* .debug_str */
};

struct line_header {
    struct byte_cursor program;    /* empty when the header is damaged */
    const uint8_t *operand_counts; /* for each opcode from 1 to `opcode_base` - 1 */
    uint8_t instruction_bytes;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;

    /* Private. */
    const char *build_directory;
    GArray *directories;
    GArray *files;
};

/* Borrows the sections' bytes and `build_directory`, which may be NULL. */
struct line_header *line_header_read(const struct line_sections *sections, uint64_t offset,
                                     const char *build_directory);
void line_header_free(struct line_header *header);

/* Returns the path of file number `file`, with "." and ".." resolved, or NULL. The header owns the
 * string. */
const char *line_header_path(struct line_header *header, uint64_t file);
