/*
 * Finds a file's debug data, in the file itself or in separate files, and checks that it is from
 * the same build.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/stream/dictionary.h"
#include "worker/elf/elf-file.h"
#include "worker/protocol/debug-file.h"

struct dwarf_policy {
    bool reads_dwarf;
    /* The limit on a file's debug sections once they are decompressed. Uncompressed sections are
     * mapped, and do not count. */
    uint64_t inflated_max_bytes;
};

/* Any of the pointers may be NULL. */
struct debug_data {
    Dwarf *dwarf;
    enum debug_info missing;       /* the reason to report for code that has no DWARF */
    struct elf_file *separate;     /* found by build-id or .gnu_debuglink */
    struct elf_file *shared;       /* the DWARF that dwz has moved out of several files */
    const struct elf_file *holder; /* the file that has `dwarf`: the original, or `separate` */
    Elf *mini;                     /* MiniDebugInfo: symbols only */

    /* Private. */
    uint64_t inflated_max_bytes;
    GByteArray *mini_image;
    Dwarf *shared_dwarf;
};

/* Borrows `file`. If the file has DWARF but `reads_dwarf` is false, `missing` is
 * DEBUG_INFO_NOT_READ. */
struct debug_data *debug_data_open(const struct elf_file *file, struct dwarf_policy policy,
                                   debug_file_finder *find, void *context);
void debug_data_free(struct debug_data *data);
