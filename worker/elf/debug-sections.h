/*
 * Reads a file's DWARF sections, and decompresses them. libdw is not left to do that: it would
 * decompress every section that it knows, and before version 0.189 it cannot read zstd.
 */
#pragma once

#include "common/byte-cursor.h"
#include "worker/elf/elf-file.h"

enum debug_section {
    DEBUG_SECTION_INFO,
    DEBUG_SECTION_TYPES,
    DEBUG_SECTION_ABBREV,
    DEBUG_SECTION_LINE,
    DEBUG_SECTION_LINE_STR,
    DEBUG_SECTION_STR,
    DEBUG_SECTION_STR_OFFSETS,
    DEBUG_SECTION_ADDR,
    DEBUG_SECTION_RANGES,
    DEBUG_SECTION_RNGLISTS,
    DEBUG_SECTION_FRAME,
    DEBUG_SECTION_CU_INDEX,
    DEBUG_SECTION_COUNT,
};

enum debug_use {
    DEBUG_USE_NONE,
    DEBUG_USE_FRAMES, /* unwinding */
    DEBUG_USE_LINES,
    DEBUG_USE_SPLIT, /* the sections of a .dwo or .dwp file */
};

struct debug_sections {
    struct byte_cursor bytes[DEBUG_SECTION_COUNT]; /* empty for a section that was not read */
    void *buffers[DEBUG_SECTION_COUNT];            /* private */
};

/* Returns a name such as ".debug_info". */
const char *debug_section_name(enum debug_section section);

/* Says what profd uses the section with this name for. */
enum debug_use debug_section_use(const char *name);

/* The heap that debug_sections_read() takes with the same arguments. */
uint64_t debug_sections_heap_bytes(const struct elf_file *file, enum debug_use use, bool copies);

/* Reads the sections that have this use. Those that are not compressed are borrowed from `file`,
 * unless `copies` is set. Returns NULL if a section is damaged. Aborts if memory runs out. */
struct debug_sections *debug_sections_read(const struct elf_file *file, enum debug_use use,
                                           bool copies);
void debug_sections_free(struct debug_sections *sections);
DEFINE_SCOPED(debug_sections, debug_sections_free)
