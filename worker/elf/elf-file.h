/* An ELF file that the worker has been given. Nothing in the file can be trusted. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

#include "common/scoped.h"

struct elf_file {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
    char *build_id;   /* in hexadecimal; "" when it has none */
    GArray *segments; /* GElf_Phdr of type PT_LOAD */
    /* A separate debug file keeps its binary's headers, but none of the bytes that they describe.
     * Its segments have a p_filesz of 0 here, whatever the file says. */
    bool is_debug_file;
    bool is_cut_short; /* the file ends before its section headers do */
    /* Where an embedded image begins in its file, or 0. All other offsets count from there. */
    uint64_t start;
    char *mapping; /* of an embedded image, up to the end of its file */
    size_t mapped_bytes;

    struct frame_index *frames; /* private; created on first use */
};

/* Takes ownership of `fd`, even on failure. */
struct elf_file *elf_file_open(int fd, GError **error);
/* The same, for the image that begins at `start`, which is a multiple of the page size. */
struct elf_file *elf_file_open_at(int fd, uint64_t start, GError **error);
void elf_file_free(struct elf_file *file);
DEFINE_SCOPED(elf_file, elf_file_free)

/* Removes the file's pages from the worker's resident memory. They stay in the page cache, so
 * reading one again costs only a minor fault. */
void elf_file_release_pages(const struct elf_file *file);

/* These convert between file offsets and link-time addresses. They return false outside the loaded
 * segments. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Copies the bytes at `address`. Returns false unless all of them are in the file. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

/* Returns the bytes from `address` to the end of its segment, and sets *size. Returns NULL if the
 * file has no bytes at that address. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *size);

/* Returns NULL if the section has no name. */
const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section);
/* Returns NULL if there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
/* Returns a section's symbols or relocations. Returns NULL if there are over eleven million: a
 * sparse file can claim more than an int can count, and than the machine's memory holds. */
Elf_Data *elf_file_table(Elf_Scn *section);
/* False too if the section has no bytes in the file. */
bool elf_file_has_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);

/* Finds the bounds of the function around `address` in .eh_frame, which even a stripped file has.
 * Returns false if no FDE covers the address. */
bool elf_file_function_bounds(struct elf_file *file, uint64_t address, uint64_t *start,
                              uint64_t *end);
/* See frame_index_spacing(). */
uint64_t elf_file_function_spacing(struct elf_file *file, uint64_t address);
