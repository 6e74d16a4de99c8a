/*
 * Finds a file's debug data, in the file itself or in separate files, and checks that it is from
 * the same build.
 */
#pragma once

#include "common/stream/dictionary.h"
#include "worker/elf/dwarf-view.h"
#include "worker/protocol/debug-file.h"

struct dwarf_policy {
    bool reads_dwarf;
    /* The limit on a file's debug sections once they are decompressed. Uncompressed sections are
     * mapped, and do not count. */
    uint64_t inflated_max_bytes;
};

/* One file's DWARF. `view` is NULL if it was not read. */
struct dwarf_data {
    struct debug_sections *sections;
    struct dwarf_view *view;
};

/* Any of the pointers may be NULL. */
struct debug_data {
    struct dwarf_data main;
    struct dwarf_data shared; /* what dwz has moved out of several files */
    enum debug_info missing;  /* the reason to report for code that has no DWARF */
    enum debug_info present;  /* what to report for code that has: it says if `shared` is lacking */
    struct elf_file *separate;     /* found by build-id or .gnu_debuglink */
    const struct elf_file *holder; /* the file that has `main`: the original, or `separate` */
    struct elf_file *shared_file;
    Elf *mini; /* MiniDebugInfo: symbols only */

    /* Private. */
    uint64_t inflated_max_bytes;
    GByteArray *mini_image;
};

/* Borrows `file`. If the file has DWARF but `reads_dwarf` is false, `missing` is
 * DEBUG_INFO_NOT_READ. */
struct debug_data *debug_data_open(const struct elf_file *file, struct dwarf_policy policy,
                                   debug_file_finder *find, void *context);
void debug_data_free(struct debug_data *data);

/* Whether the policy forbids decompressing these sections of `file`. */
bool debug_data_is_too_large(const struct debug_data *data, const struct elf_file *file,
                             enum debug_use use);
