/* How much of an ELF file a job reads. Each part includes those before it. */
#pragma once

enum file_part {
    PART_NOTHING,
    PART_SYMBOLS, /* headers, symbol tables, unwind tables: enough for names */
    PART_CODE,    /* enough for unwind rules too */
    PART_DEBUG,   /* enough for lines too */
};

/* The most ranges of bytes that a worker lists for all the parts of one file. */
#define PART_RANGES_MAX 1024
/* The most executable segments that a worker lists for one file. Linkers write one or two. */
#define CODE_SEGMENTS_MAX 16
