#include "worker/elf/frame-index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>

#include "common/byte-cursor.h"
#include "common/search.h"

/* The largest programs have under a million functions. */
#define SCANNED_FUNCTIONS_MAX (4u << 20)

#define TABLE_VERSION 1
#define TABLE_ROW_BYTES 8
#define FORMAT_MASK 0x0f

struct bounds {
    uint64_t start;
    uint64_t end;
};

struct frame_index {
    const unsigned char *ident;
    struct frame_section table;
    struct frame_section frames;
    size_t first_row; /* the offset of the first row in the table */
    size_t count;
    GArray *scanned; /* sorted struct bounds if the table is unusable; otherwise NULL */
};

static uint64_t read_number(struct byte_cursor *cursor, const unsigned char *ident,
                            unsigned encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return byte_cursor_unsigned(cursor, ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
    case DW_EH_PE_uleb128:
        return byte_cursor_varint(cursor);
    case DW_EH_PE_udata2:
        return byte_cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return byte_cursor_signed(cursor, 2);
    case DW_EH_PE_udata4:
        return byte_cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return byte_cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return byte_cursor_unsigned(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* `base` is the address of the cursor's first byte. */
static uint64_t read_pointer(struct byte_cursor *cursor, const unsigned char *ident,
                             unsigned encoding, uint64_t base)
{
    uint64_t here = base + cursor->position;
    uint64_t number = read_number(cursor, ident, encoding);
    if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
        return here + number;
    cursor->failed |= (encoding & ~FORMAT_MASK) != DW_EH_PE_absptr;
    return number;
}

struct table_header {
    uint64_t frames_address;
    size_t first_row;
    size_t count; /* 0 if the rows are missing, or are not in the usual encoding */
};

static bool read_table_header(const unsigned char *ident, struct frame_section table,
                              struct table_header *header)
{
    struct byte_cursor cursor = {.bytes = table.bytes, .size = table.size};
    unsigned version = byte_cursor_unsigned(&cursor, 1);
    unsigned pointer_encoding = byte_cursor_unsigned(&cursor, 1);
    unsigned count_encoding = byte_cursor_unsigned(&cursor, 1);
    unsigned row_encoding = byte_cursor_unsigned(&cursor, 1);
    header->frames_address = read_pointer(&cursor, ident, pointer_encoding, table.address);
    if (cursor.failed || version != TABLE_VERSION)
        return false;

    uint64_t count = read_number(&cursor, ident, count_encoding);
    bool usable = !cursor.failed && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
                  count <= (table.size - cursor.position) / TABLE_ROW_BYTES;
    header->first_row = cursor.position;
    header->count = usable ? count : 0;
    return true;
}

bool frame_table_target(const unsigned char *ident, struct frame_section table, uint64_t *address)
{
    struct table_header header;
    if (!read_table_header(ident, table, &header))
        return false;
    *address = header.frames_address;
    return true;
}

/* Sets *next to the offset of the following entry, unless the rest of the section is unreadable. */
static bool read_entry(const struct frame_index *index, Dwarf_Off offset, Dwarf_Off *next,
                       Dwarf_CFI_Entry *entry)
{
    Elf_Data data = {.d_buf = (void *)index->frames.bytes, .d_size = index->frames.size};
    return offset < data.d_size &&
           dwarf_next_cfi(index->ident, &data, true, offset, next, entry) == 0;
}

/* Returns the encoding of the addresses in the FDEs that use `cie`. */
static unsigned address_encoding(const struct frame_index *index, const Dwarf_CIE *cie)
{
    struct byte_cursor data = {.bytes = cie->augmentation_data,
                               .size = cie->augmentation_data_size};
    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;

    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return byte_cursor_unsigned(&data, 1);
        if (*letter == 'L')
            byte_cursor_unsigned(&data, 1);
        else if (*letter == 'P')
            read_number(&data, index->ident, byte_cursor_unsigned(&data, 1));
    }
    return DW_EH_PE_absptr;
}

static bool read_bounds(const struct frame_index *index, Dwarf_Off offset, Dwarf_Off *next,
                        struct bounds *bounds)
{
    Dwarf_CFI_Entry entry;
    Dwarf_CFI_Entry common;
    Dwarf_Off after_common;
    if (!read_entry(index, offset, next, &entry) || dwarf_cfi_cie_p(&entry) ||
        !read_entry(index, entry.fde.CIE_pointer, &after_common, &common) ||
        !dwarf_cfi_cie_p(&common))
        return false;

    unsigned encoding = address_encoding(index, &common.cie);
    struct byte_cursor cursor = {.bytes = index->frames.bytes,
                                 .size = entry.fde.end - index->frames.bytes,
                                 .position = entry.fde.start - index->frames.bytes};
    bounds->start = read_pointer(&cursor, index->ident, encoding, index->frames.address);
    bounds->end = bounds->start + read_number(&cursor, index->ident, encoding);
    return !cursor.failed && bounds->start < bounds->end;
}

static int compare_bounds(const void *left, const void *right)
{
    const struct bounds *a = left;
    const struct bounds *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static GArray *scan_frames(const struct frame_index *index)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct bounds));
    for (Dwarf_Off offset = 0; all->len < SCANNED_FUNCTIONS_MAX;) {
        Dwarf_Off next = offset;
        struct bounds bounds;
        if (read_bounds(index, offset, &next, &bounds))
            g_array_append_val(all, bounds);
        if (next <= offset)
            break;
        offset = next;
    }
    g_array_sort(all, compare_bounds);
    return all;
}

struct frame_index *frame_index_new(const unsigned char *ident, struct frame_section table,
                                    struct frame_section frames)
{
    struct frame_index *index = g_new(struct frame_index, 1);
    *index = (struct frame_index){.ident = ident, .table = table, .frames = frames};

    struct table_header header;
    if (read_table_header(ident, table, &header) && header.count > 0) {
        index->first_row = header.first_row;
        index->count = header.count;
    } else {
        index->scanned = scan_frames(index);
        index->count = index->scanned->len;
    }
    return index;
}

void frame_index_free(struct frame_index *index)
{
    g_clear_pointer(&index->scanned, g_array_unref);
    g_free(index);
}

enum table_column {
    COLUMN_START = 0,
    COLUMN_FDE = 4,
};

static uint64_t table_cell(const struct frame_index *index, size_t row, enum table_column column)
{
    struct byte_cursor cursor = {.bytes = index->table.bytes,
                                 .size = index->table.size,
                                 .position = index->first_row + row * TABLE_ROW_BYTES + column};
    return index->table.address + byte_cursor_signed(&cursor, 4);
}

static uint64_t function_start(const struct frame_index *index, size_t row)
{
    return index->scanned ? g_array_index(index->scanned, struct bounds, row).start
                          : table_cell(index, row, COLUMN_START);
}

bool frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *start,
                      uint64_t *end)
{
    size_t count = LOWER_BOUND(row, index->count, function_start(index, row) <= address);
    if (count == 0)
        return false;

    struct bounds bounds;
    Dwarf_Off next;
    if (index->scanned)
        bounds = g_array_index(index->scanned, struct bounds, count - 1);
    else if (!read_bounds(index, table_cell(index, count - 1, COLUMN_FDE) - index->frames.address,
                          &next, &bounds))
        return false;
    if (address < bounds.start || address >= bounds.end)
        return false;

    *start = bounds.start;
    *end = bounds.end;
    return true;
}

uint64_t frame_index_spacing(const struct frame_index *index, uint64_t address)
{
    size_t count = LOWER_BOUND(row, index->count, function_start(index, row) <= address);
    return count > 0 && count < index->count
               ? function_start(index, count) - function_start(index, count - 1)
               : 0;
}
