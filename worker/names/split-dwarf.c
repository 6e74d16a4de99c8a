#include "worker/names/split-dwarf.h"

#include <dwarf.h>

#define CANDIDATES_MAX 12
/* The limit on the sections that are copied from one .dwo file. */
#define COPY_MAX_BYTES (32u << 20)

/* The columns of a package's index. */
enum column {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8, /* only in version 5 */
};

struct split_dwarf {
    const struct debug_data *debug;
    debug_file_finder *find;
    void *context;

    bool has_sought_package;
    enum debug_info package_missing; /* why a unit is not in the package */
    struct elf_file *package;
    struct debug_sections *package_sections;
};

struct split_dwarf *split_dwarf_new(const struct debug_data *debug, debug_file_finder *find,
                                    void *context)
{
    struct split_dwarf *split = g_new(struct split_dwarf, 1);
    *split = (struct split_dwarf){.debug = debug, .find = find, .context = context};
    return split;
}

void split_dwarf_free(struct split_dwarf *split)
{
    g_clear_pointer(&split->package_sections, debug_sections_free);
    g_clear_pointer(&split->package, elf_file_free);
    g_free(split);
}

void split_dwarf_release_pages(const struct split_dwarf *split)
{
    if (split->package)
        elf_file_release_pages(split->package);
}

void split_unit_free(struct split_unit *unit)
{
    g_clear_pointer(&unit->view, dwarf_view_free);
    g_clear_pointer(&unit->copied, debug_sections_free);
    g_free(unit);
}

/* Finds an attribute of DWARF 5, or else the extension that GNU had for it in DWARF 4. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned older_name,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, older_name, attribute);
}

bool split_dwarf_is_skeleton(Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    return either(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute);
}

static uint64_t id_of(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static struct byte_cursor slice(struct byte_cursor whole, uint64_t offset, uint64_t size)
{
    if (!whole.bytes || offset > whole.size)
        return (struct byte_cursor){0};
    return (struct byte_cursor){.bytes = whole.bytes + offset,
                                .size = MIN(size, whole.size - offset)};
}

/* Returns the part of one of the program's sections that begins where `base` says. */
static struct byte_cursor program_part(const struct split_dwarf *split, enum debug_section section,
                                       Dwarf_Attribute *base)
{
    Dwarf_Word offset = 0;
    if (base && dwarf_formudata(base, &offset) != 0)
        return (struct byte_cursor){0};
    return slice(split->debug->main.sections->bytes[section], offset, UINT64_MAX);
}

/* Joins a unit's own sections with the addresses that the linker has put in the program. */
static struct split_unit *join(const struct split_dwarf *split, Dwarf_Die *skeleton,
                               struct debug_sections own, enum debug_info *missing)
{
    Dwarf_Attribute attribute;
    own.bytes[DEBUG_SECTION_ADDR] =
        program_part(split, DEBUG_SECTION_ADDR,
                     either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));
    own.bytes[DEBUG_SECTION_RANGES] = program_part(
        split, DEBUG_SECTION_RANGES, dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));

    scoped(split_unit) unit = g_new0(struct split_unit, 1);
    unit->base.lists = own.bytes[DEBUG_SECTION_RNGLISTS];
    dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &unit->base.address);
    unit->view = dwarf_view_new(own.bytes, split->debug->holder->header.e_machine);
    *missing = DEBUG_INFO_INLINES_UNREADABLE;
    Dwarf_CU *handle = NULL;
    uint8_t type;
    while (unit->view && dwarf_get_units(unit->view->dwarf, handle, &handle, NULL, &type,
                                         &unit->root, NULL) == 0) {
        if (type != DW_UT_split_compile || !unit->root.addr)
            continue;
        if (id_of(handle) == id_of(skeleton->cu))
            return g_steal_pointer(&unit);
        *missing = DEBUG_INFO_INLINES_STALE;
    }
    return NULL;
}

static uint64_t index_entry(struct byte_cursor index, uint64_t table, uint64_t position,
                            unsigned width)
{
    index.position = table + position * width;
    return byte_cursor_unsigned(&index, width);
}

/* Narrows a package's sections to the unit with this id. Returns false if it has no such unit.
 *
 * The index has a hash table of ids, and the row number for each of its slots. Then follow the
 * headings of the columns, a table of offsets, and a table of sizes. */
static bool narrow_to_unit(struct debug_sections *sections, uint64_t id)
{
    struct byte_cursor index = sections->bytes[DEBUG_SECTION_CU_INDEX];
    uint64_t version = byte_cursor_unsigned(&index, 4);
    uint64_t column_count = byte_cursor_unsigned(&index, 4);
    uint64_t row_count = byte_cursor_unsigned(&index, 4);
    uint64_t slot_count = byte_cursor_unsigned(&index, 4);
    uint64_t ids = index.position, rows = ids + 8 * slot_count, headings = rows + 4 * slot_count;
    if ((version != 2 && version != 5) || headings + 4 * column_count > index.size)
        return false;

    uint64_t row = 0;
    for (uint64_t slot = 0; !row && slot < slot_count; slot++)
        if (index_entry(index, ids, slot, 8) == id)
            row = index_entry(index, rows, slot, 4);
    if (!row || row > row_count)
        return false;

    struct debug_sections unit = {0};
    unit.bytes[DEBUG_SECTION_STR] = sections->bytes[DEBUG_SECTION_STR];
    for (uint64_t column = 0; column < column_count; column++) {
        uint64_t heading = index_entry(index, headings, column, 4);
        enum debug_section section = heading == COLUMN_INFO          ? DEBUG_SECTION_INFO
                                     : heading == COLUMN_ABBREV      ? DEBUG_SECTION_ABBREV
                                     : heading == COLUMN_STR_OFFSETS ? DEBUG_SECTION_STR_OFFSETS
                                     : heading == COLUMN_RNGLISTS && version == 5
                                         ? DEBUG_SECTION_RNGLISTS
                                         : DEBUG_SECTION_COUNT;
        if (section != DEBUG_SECTION_COUNT)
            unit.bytes[section] =
                slice(sections->bytes[section],
                      index_entry(index, headings, row * column_count + column, 4),
                      index_entry(index, headings, (row_count + row) * column_count + column, 4));
    }
    *sections = unit;
    return true;
}

static bool has_any_unit(const struct split_dwarf *split, const struct debug_sections *package)
{
    Dwarf_CU *handle = NULL;
    while (dwarf_get_units(split->debug->main.view->dwarf, handle, &handle, NULL, NULL, NULL,
                           NULL) == 0) {
        struct debug_sections sections = *package;
        if (id_of(handle) && narrow_to_unit(&sections, id_of(handle)))
            return true;
    }
    return false;
}

/* A package has no build-id, so the first that has any of the program's units is taken. */
static void find_package(struct split_dwarf *split)
{
    split->has_sought_package = true;
    split->package_missing = DEBUG_INFO_INLINES_MISSING;
    for (unsigned index = 0; !split->package && index < CANDIDATES_MAX; index++) {
        int fd = split->find(split->context, DEBUG_FILE_PACKAGE, "", index);
        if (fd < 0)
            break;
        scoped(elf_file) file = elf_file_open(fd, NULL);
        if (!file || !elf_file_section(file, debug_section_name(DEBUG_SECTION_CU_INDEX)))
            continue;
        scoped(debug_sections) sections =
            debug_data_is_too_large(split->debug, file, DEBUG_USE_SPLIT)
                ? NULL
                : debug_sections_read(file, DEBUG_USE_SPLIT, false);
        split->package_missing =
            sections ? DEBUG_INFO_INLINES_STALE : DEBUG_INFO_INLINES_UNREADABLE;
        if (sections && has_any_unit(split, sections)) {
            split->package = g_steal_pointer(&file);
            split->package_sections = g_steal_pointer(&sections);
        }
    }
}

/* The sections are copied, because a program can have thousands of these files, and because the
 * next build overwrites them. */
static struct split_unit *read_file(const struct split_dwarf *split, Dwarf_Die *skeleton,
                                    const struct elf_file *file, enum debug_info *missing)
{
    uint64_t size = debug_sections_heap_bytes(file, DEBUG_USE_SPLIT, true);
    if (!size || elf_file_section(file, debug_section_name(DEBUG_SECTION_CU_INDEX)))
        return NULL;
    *missing = DEBUG_INFO_INLINES_UNREADABLE;
    scoped(debug_sections) sections =
        size <= COPY_MAX_BYTES ? debug_sections_read(file, DEBUG_USE_SPLIT, true) : NULL;
    struct split_unit *unit = sections ? join(split, skeleton, *sections, missing) : NULL;
    if (unit) {
        unit->copied = g_steal_pointer(&sections);
        unit->heap_bytes = size;
    }
    return unit;
}

static struct split_unit *find_file(const struct split_dwarf *split, struct split_search *search)
{
    Dwarf_Die *skeleton = search->skeleton;
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    const char *directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    if (!name)
        return NULL;
    g_autofree char *path =
        g_build_filename(directory && !g_path_is_absolute(name) ? directory : "", name, NULL);

    struct split_unit *unit = NULL;
    while (!unit && strlen(path) < PATH_MAX && search->next_file < CANDIDATES_MAX) {
        int fd = split->find(split->context, DEBUG_FILE_SPLIT_UNIT, path, search->next_file++);
        if (fd < 0)
            break;
        scoped(elf_file) file = elf_file_open(fd, NULL);
        unit = file ? read_file(split, skeleton, file, &search->missing) : NULL;
    }
    return unit;
}

static struct split_unit *find_in_package(struct split_dwarf *split, struct split_search *search)
{
    if (!split->has_sought_package)
        find_package(split);
    search->has_tried_package = true;
    search->missing = split->package_missing;
    if (!split->package)
        return NULL;
    struct debug_sections sections = *split->package_sections;
    return narrow_to_unit(&sections, id_of(search->skeleton->cu))
               ? join(split, search->skeleton, sections, &search->missing)
               : NULL;
}

struct split_unit *split_dwarf_next_unit(struct split_dwarf *split, struct split_search *search)
{
    if (!id_of(search->skeleton->cu)) {
        search->missing = DEBUG_INFO_INLINES_UNREADABLE;
        return NULL;
    }
    struct split_unit *unit = search->has_tried_package ? NULL : find_in_package(split, search);
    return unit ? unit : find_file(split, search);
}
