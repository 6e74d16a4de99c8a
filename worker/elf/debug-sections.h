/* libdw inflates every compressed section that it knows as it opens a file. This opens a file with
 * only the sections that profd reads, and says beforehand how much memory they take. */
#pragma once

#include <elfutils/libdw.h>

#include "worker/elf/elf-file.h"

enum debug_use {
    DEBUG_USE_NONE,
    DEBUG_USE_FRAMES, /* unwinding */
    DEBUG_USE_LINES,
};

/* What profd reads the section of that name for. */
enum debug_use debug_section_use(const char *name);

/* The size of the file's compressed sections of that use, once inflated. */
uint64_t debug_sections_inflated_bytes(const struct elf_file *file, enum debug_use use);

/* Hides the other debug sections for good. NULL when libdw cannot read the file. Aborts when memory
 * runs out. */
Dwarf *debug_sections_open(const struct elf_file *file, enum debug_use use);
