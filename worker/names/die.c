#include "worker/names/die.h"

#include <dwarf.h>

/* The header of .debug_rnglists has its length, and then this many bytes. */
#define LISTS_HEADER_REST_BYTES 8

Dwarf_Die *die_follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
    if (!reference || (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8))
        return dwarf_formref_die(reference, target);

    /* GNU's older form means the same, and has the size of the unit's offsets. */
    Dwarf_Die root;
    uint8_t offset_bytes;
    if (!dwarf_cu_die(reference->cu, &root, NULL, NULL, NULL, &offset_bytes, NULL, NULL) ||
        offset_bytes != (reference->form == DW_FORM_ref_sup4 ? 4 : 8))
        return NULL;
    Dwarf_Attribute older = *reference;
    older.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&older, target);
}

Dwarf_Die *die_origin(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute attribute;
    return die_follow(dwarf_attr(die, DW_AT_abstract_origin, &attribute)
                          ?: dwarf_attr(die, DW_AT_specification, &attribute),
                      origin);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    Dwarf_Die origin;
    for (int i = 0; die && i < DIE_REFERENCES_MAX; i++, die = die_origin(die, &origin))
        if (dwarf_attr(die, name, attribute))
            return attribute;
    return NULL;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(die_attribute(die, name, &attribute));
}

unsigned die_language(Dwarf_Die *die)
{
    Dwarf_Die root;
    Dwarf_Attribute attribute;
    Dwarf_Word language;
    if (!dwarf_diecu(die, &root, NULL, NULL) ||
        dwarf_formudata(dwarf_attr(&root, DW_AT_language, &attribute), &language) != 0)
        return 0;
    return language;
}

/* Returns the position in .debug_rnglists that a DW_AT_ranges refers to, or -1. */
static ptrdiff_t find_list(struct byte_cursor lists, Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    if (dwarf_formudata(attribute, &value) != 0 || value >= lists.size)
        return -1;
    if (attribute->form != DW_FORM_rnglistx)
        return (ptrdiff_t)value;

    unsigned offset_bytes = byte_cursor_unsigned(&lists, 4) == UINT32_MAX ? 8 : 4;
    byte_cursor_bytes(&lists, (offset_bytes == 8 ? 8 : 0) + LISTS_HEADER_REST_BYTES);
    size_t table = lists.position;
    byte_cursor_bytes(&lists, value * offset_bytes);
    uint64_t offset = byte_cursor_unsigned(&lists, offset_bytes);
    return lists.failed || offset >= lists.size ? -1 : (ptrdiff_t)(table + offset);
}

bool die_ranges_next(struct die_ranges *ranges)
{
    const struct range_base *base = ranges->base;
    Dwarf_Attribute list;
    bool needs_base = base && base->address && dwarf_attr(ranges->die, DW_AT_ranges, &list);
    /* libdw takes the caller's base address only when it continues a list. */
    if (needs_base && base->lists.size && !ranges->position) {
        ranges->position = find_list(base->lists, &list);
        ranges->list_base = base->address;
    }
    if (ranges->position < 0)
        return false;
    ranges->position = dwarf_ranges(ranges->die, ranges->position, &ranges->list_base,
                                    &ranges->start, &ranges->end);
    /* A list of DWARF 4 may start at position 0, which libdw cannot continue from. But all of its
     * entries are relative, so the base can be added afterwards. */
    if (needs_base && !ranges->list_base) {
        ranges->start += base->address;
        ranges->end += base->address;
    }
    return ranges->position > 0;
}
