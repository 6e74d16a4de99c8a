/*
 * Reads what a DWARF entry (a DIE) refers to. Use these functions in place of libdw's. Some
 * versions of libdw look in the wrong file for a reference to a supplementary file, and none knows
 * the base address of a split unit that it has not opened by itself.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/byte-cursor.h"

/* This limit ends a search if damaged entries refer to each other in a cycle. */
#define DIE_REFERENCES_MAX 16

/* Like dwarf_formref_die(). */
Dwarf_Die *die_follow(Dwarf_Attribute *reference, Dwarf_Die *target);

/* Finds the entry that `die` is an instance or the definition of. Returns NULL if there is none.
 * `origin` and `die` may be the same pointer. */
Dwarf_Die *die_origin(Dwarf_Die *die, Dwarf_Die *origin);

/* Finds an attribute of `die` or else of its origins, like dwarf_attr_integrate(). */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

/* The text of die_attribute(), or NULL. */
const char *die_string(Dwarf_Die *die, unsigned name);

/* The DW_LANG_* of the unit that holds `die`, or 0 if the unit names none. */
unsigned die_language(Dwarf_Die *die);

/* What a split unit's lists of ranges need. */
struct range_base {
    uint64_t address;         /* the skeleton's DW_AT_low_pc */
    struct byte_cursor lists; /* the unit's .debug_rnglists */
};

/* An iterator over the code of an entry. Set the first two fields, and zero the rest. */
struct die_ranges {
    Dwarf_Die *die;
    const struct range_base *base; /* NULL outside a split unit */
    Dwarf_Addr start;
    Dwarf_Addr end;

    /* Private. */
    ptrdiff_t position;
    Dwarf_Addr list_base;
};

bool die_ranges_next(struct die_ranges *ranges);
