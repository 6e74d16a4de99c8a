/*
 * When libdw opens a file, it decompresses every debug section that it knows. These functions open
 * a file with only the sections that profd reads, and say beforehand how much memory those sections
 * will take.
 */
#pragma once

#include <elfutils/libdw.h>

#include "worker/elf/elf-file.h"

enum debug_use {
    DEBUG_USE_NONE,
    DEBUG_USE_FRAMES, /* unwinding */
    DEBUG_USE_LINES,
};

/* Says what profd uses the section with this name for. */
enum debug_use debug_section_use(const char *name);

/* The total size, once decompressed, of the file's compressed sections that have this use. */
uint64_t debug_sections_inflated_bytes(const struct elf_file *file, enum debug_use use);

/* Opens the sections that have this use, and permanently hides the file's other debug sections.
 * Returns NULL if libdw cannot read the file. Aborts if memory runs out. */
Dwarf *debug_sections_open(const struct elf_file *file, enum debug_use use);
