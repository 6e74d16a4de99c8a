/* Finds and checks the debug data of a file, wherever its build put it. */
#pragma once

#include <elfutils/libdw.h>

#include "common/stream/dictionary.h"
#include "worker/elf/elf-file.h"
#include "worker/protocol/debug-file.h"

/* Any of the pointers may be NULL. */
struct debug_data {
    Dwarf *dwarf;
    enum debug_info missing;       /* what to say of code that `dwarf` does not describe */
    struct elf_file *separate;     /* found by build-id or .gnu_debuglink */
    struct elf_file *shared;       /* what dwz moved out of several files */
    const struct elf_file *holder; /* of `dwarf`: the file itself, or `separate` */
    Elf *mini;                     /* MiniDebugInfo: symbols only */

    /* Private. */
    GByteArray *mini_image;
    Dwarf *shared_dwarf;
};

/* Borrows `file`. Without `reads_dwarf`, `missing` is DEBUG_INFO_NOT_READ if there is any to read.
 */
struct debug_data *debug_data_open(const struct elf_file *file, bool reads_dwarf,
                                   debug_file_finder *find, void *context);
void debug_data_free(struct debug_data *data);
