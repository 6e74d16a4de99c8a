/*
 * Reads pointers in a 64-bit file's data. In position-independent code, the loader sets each from a
 * relocation. GNU ld also writes the value into the data, but lld leaves zeros there.
 */
#pragma once

#include "worker/elf/elf-file.h"

/* An iterator over the pointers that relocations set to addresses in the file itself. Set `file`,
 * and zero the rest. */
struct elf_pointers {
    const struct elf_file *file;
    uint64_t address; /* where the pointer is */
    uint64_t value;

    /* Private. */
    Elf_Scn *section;
    Elf_Data *relocations;
    Elf_Data *symbols;
    int index;
};

bool elf_pointers_next(struct elf_pointers *pointers);

/* Reads `count` words at `address`, as they would be if the file were loaded at its link-time
 * addresses. Words that are not in the file are 0. It goes through all of the relocations. */
void elf_pointers_read(const struct elf_file *file, uint64_t address, uint64_t *words,
                       size_t count);
