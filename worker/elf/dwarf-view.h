/*
 * Opens libdw on sections that may lie anywhere in memory. They may have been decompressed, or be
 * parts of two files, as in split DWARF. libdw then has no reason to open a file by itself.
 */
#pragma once

#include <elfutils/libdw.h>

#include "worker/elf/debug-sections.h"

struct dwarf_view {
    Dwarf *dwarf;

    /* Private. */
    Elf *elf;
    struct view_image *image;
};

/* Borrows the sections' bytes. `machine` is an ELF header's e_machine. Returns NULL if libdw
 * cannot read the sections. Aborts if memory runs out. */
struct dwarf_view *dwarf_view_new(const struct byte_cursor sections[DEBUG_SECTION_COUNT],
                                  uint16_t machine);
void dwarf_view_free(struct dwarf_view *view);
DEFINE_SCOPED(dwarf_view, dwarf_view_free)
