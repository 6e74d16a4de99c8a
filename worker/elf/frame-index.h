/* Finds the bounds of the FDE around an address in .eh_frame. libdw has no function for that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros if the file has no such section. */
struct frame_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* Reads the address of .eh_frame from `table`, an .eh_frame_hdr. `ident` is the file's e_ident. */
bool frame_table_target(const unsigned char *ident, struct frame_section table, uint64_t *address);

/* Borrows all three arguments. `table` is .eh_frame_hdr, which the index searches in place. If it
 * is missing or unusable, the index scans all of `frames`, which is .eh_frame. */
struct frame_index *frame_index_new(const unsigned char *ident, struct frame_section table,
                                    struct frame_section frames);
void frame_index_free(struct frame_index *index);

bool frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *start,
                      uint64_t *end);
/* Returns the distance between the starts of the FDEs on either side of `address`, or 0. */
uint64_t frame_index_spacing(const struct frame_index *index, uint64_t address);
