/*
 * Adds source files, lines and inlined frames from DWARF to a function that was found by its
 * symbol.
 */
#pragma once

#include "worker/names/language-name.h"
#include "worker/names/name-reader.h"
#include "worker/names/unit-table.h"

struct frame_list {
    struct read_frame frames[INLINE_MAX_DEPTH];
    size_t count;
    GPtrArray *names; /* owns the strings that were allocated for these frames */
};

/* Sets the name and bounds of the first frame, for a function that has no symbol. */
bool dwarf_frames_identify(struct unit_table *units, uint64_t address, struct frame_list *list);

/* Completes the first frame, and appends the inlined frames. Returns false for code that has no
 * DWARF. */
bool dwarf_frames_add(struct unit_table *units, uint64_t address, struct frame_list *list);

/* Returns the symbol name of the function that DWARF describes at `address`, or NULL. */
const char *dwarf_frames_symbol_at(struct unit_table *units, uint64_t address);

/* Returns the language of the function that DWARF describes at `address`. */
enum source_language dwarf_frames_language_at(struct unit_table *units, uint64_t address);
