/*
 * With split DWARF, a program holds only the line table and a skeleton of each unit. The unit's
 * functions and inlined calls are in a .dwo file, or in one package (.dwp) for the whole program.
 * libdw would open those files by their paths, which a worker cannot, and before version 0.191 it
 * reads no packages.
 */
#pragma once

#include "worker/names/debug-data.h"
#include "worker/names/die.h"

struct split_unit {
    Dwarf_Die root;
    struct range_base base;
    uint64_t heap_bytes;

    /* Private. */
    struct debug_sections *copied; /* NULL for a unit of the package */
    struct dwarf_view *view;
};

/* Borrows `debug`, which has DWARF, and `context`. It asks for no file until a unit is opened. */
struct split_dwarf *split_dwarf_new(const struct debug_data *debug, debug_file_finder *find,
                                    void *context);
/* Free the units first. */
void split_dwarf_free(struct split_dwarf *split);
void split_dwarf_release_pages(const struct split_dwarf *split);

/* Whether the root of a unit refers to a split unit. */
bool split_dwarf_is_skeleton(Dwarf_Die *root);

/* An iterator over the units that have a skeleton's id. Set `skeleton`, and zero the rest. */
struct split_search {
    Dwarf_Die *skeleton;
    enum debug_info missing; /* one of DEBUG_INFO_INLINES_*: why no unit was found */

    /* Private. */
    bool has_tried_package;
    unsigned next_file;
};

/* Returns NULL when there are no more. */
struct split_unit *split_dwarf_next_unit(struct split_dwarf *split, struct split_search *search);
void split_unit_free(struct split_unit *unit);
DEFINE_SCOPED(split_unit, split_unit_free)
