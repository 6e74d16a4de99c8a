/*
 * Finds ELF images that begin inside another file: a library that is stored in an archive, or
 * appended to a program. An image can be mapped only if it begins on a page boundary.
 */
#pragma once

#include "worker/elf/elf-file.h"

/* All are offsets in the outer file. */
struct embedded_image {
    uint64_t start;
    uint64_t end;
    uint64_t code_start; /* of one executable segment */
    uint64_t code_end;
};

/* True if one of the file's own executable segments holds `offset`. `file` may be NULL. */
bool embedded_images_is_own_code(const struct elf_file *file, uint64_t offset);

/* Returns an array of struct embedded_image, for those `offsets` that lie in an image's code.
 * `file` is the outer file, or NULL if that is not ELF. */
GArray *embedded_images_find(int fd, const struct elf_file *file, const uint64_t *offsets,
                             size_t count);
