/*
 * Lists the bytes of an ELF file that workers read, so that the daemon can copy only those bytes.
 */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/protocol/file-part.h"

struct part_range {
    uint64_t offset;
    uint64_t size;
    enum file_part part; /* the smallest file_part that needs these bytes */
};

/* Returns up to PART_RANGES_MAX of struct part_range, unsorted. They may overlap, and in a damaged
 * file they may extend past the end. */
GArray *part_ranges_list(const struct elf_file *file);
