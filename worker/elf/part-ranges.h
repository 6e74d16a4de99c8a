/* Which bytes of an ELF file the workers read, so that the daemon can copy those alone. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/protocol/file-part.h"

struct part_range {
    uint64_t offset;
    uint64_t size;
    enum file_part part; /* the first that needs it */
};

/* Up to PART_RANGES_MAX of struct part_range, in no order. They may overlap, or pass the end of a
 * damaged file. */
GArray *part_ranges_list(const struct elf_file *file);
