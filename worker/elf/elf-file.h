/* An ELF file that a worker was handed. Nothing in it can be trusted. */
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

    struct frame_index *frames; /* private: made on first use */
};

/* Takes `fd`, also when it fails. */
struct elf_file *elf_file_open(int fd, GError **error);
void elf_file_free(struct elf_file *file);
DEFINE_SCOPED(elf_file, elf_file_free)

/* The mapping is read-only and the page cache keeps the pages, so getting one back costs a minor
 * fault. */
void elf_file_release_pages(const struct elf_file *file);

/* Between file offsets and the addresses that the file was linked at. False outside segments. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Copies what a segment holds at `address`. False unless all of it is in the file. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

/* The file's bytes from `address` to the end of its segment, and how many. NULL when it has none.
 */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *size);

/* The first program header of `type`. */
bool elf_file_program_header(const struct elf_file *file, uint32_t type, GElf_Phdr *header);

/* NULL when it has none. */
const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section);
/* NULL when there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/* The bounds of the function around `address`, by the unwind tables: the only ones that a
 * stripped file has. False when no table covers it. */
bool elf_file_function_bounds(struct elf_file *file, uint64_t address, uint64_t *start,
                              uint64_t *end);
