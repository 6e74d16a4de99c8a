/* Finds a file's .debug_frame, in the file itself or in its separate debug file. */
#pragma once

#include "worker/elf/dwarf-view.h"
#include "worker/protocol/debug-file.h"

/* All fields are NULL if no .debug_frame was found. */
struct debug_frame {
    Dwarf_CFI *cfi;
    struct debug_sections *sections;
    struct dwarf_view *view;
    struct elf_file *separate;
};

struct debug_frame debug_frame_open(const struct elf_file *file, debug_file_finder *find,
                                    void *context);
void debug_frame_close(struct debug_frame *frame);
