/* How much of an ELF file a lookup reads. Each part includes the parts listed before it. */
#pragma once

enum file_part {
    PART_NOTHING,
    PART_SYMBOLS, /* headers, symbol tables, unwind tables: enough for names */
    PART_CODE,    /* enough for unwind rules too */
    PART_DEBUG,   /* enough for lines too */
};

/* The most byte ranges that a worker lists for one file, over all of its parts. */
#define PART_RANGES_MAX 1024
/* The most executable segments that a worker lists for one file. Linkers write one or two. */
#define CODE_SEGMENTS_MAX 16
