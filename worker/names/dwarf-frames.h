/* Adds what DWARF knows to a function that the symbols found: its source, and what is inlined. */
#pragma once

#include "worker/names/name-reader.h"
#include "worker/names/unit-table.h"

struct frame_list {
    struct read_frame frames[INLINE_MAX_DEPTH];
    size_t count;
    GPtrArray *names; /* owns the names that were made for these frames */
};

/* Sets the name and bounds of the first frame, for a function that has no symbol. */
bool dwarf_frames_identify(struct unit_table *units, uint64_t address, struct frame_list *list);

/* Completes the first frame, and appends the inlined ones. Adds nothing where DWARF is silent. */
void dwarf_frames_add(struct unit_table *units, uint64_t address, struct frame_list *list);

/* The symbol of the function whose file and lines `address` gets, or NULL. */
const char *dwarf_frames_symbol_at(struct unit_table *units, uint64_t address);
