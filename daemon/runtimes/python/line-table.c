#include "daemon/runtimes/python/line-table.h"

#include "common/byte-cursor.h"

#define NO_LINE_IN_3_10 (-128)
#define CODE_UNIT_BYTES 2

/* From 3.11 on, an entry's first byte is 1, a form of 4 bits, and a length of 3 bits. The forms
 * below FORM_ONE_LINE stay on the same line. */
enum form {
    FORM_ONE_LINE = 10, /* and the next two: the line moves by 0, 1 or 2 */
    FORM_NO_COLUMNS = 13,
    FORM_LONG,
    FORM_NO_LOCATION,
};

struct decoding {
    struct byte_cursor bytes;
    GArray *ranges;
    uint32_t end;
    int64_t line;
    uint32_t last_line;
};

static uint32_t valid_line(int64_t line)
{
    return line > 0 && line <= INT32_MAX ? line : 0;
}

static bool has_more(const struct decoding *decoding)
{
    return !decoding->bytes.failed && decoding->bytes.position < decoding->bytes.size;
}

static void add_range(struct decoding *decoding, uint32_t bytes, int64_t line)
{
    if (!bytes || decoding->bytes.failed)
        return;
    GArray *ranges = decoding->ranges;
    struct line_range range = {decoding->end += bytes, valid_line(line)};
    if (ranges->len > 1 &&
        g_array_index(ranges, struct line_range, ranges->len - 1).line == range.line)
        g_array_set_size(ranges, ranges->len - 1);
    g_array_append_val(ranges, range);
    decoding->last_line = MAX(decoding->last_line, range.line);
}

/* 3.8 and 3.9: each pair says how far on the next line starts, and how much the line changes. */
static void decode_starts(struct decoding *decoding)
{
    add_range(decoding, BYTE_CURSOR_READ(&decoding->bytes, uint8_t), decoding->line);
    decoding->line += BYTE_CURSOR_READ(&decoding->bytes, int8_t);
}

/* 3.10: each pair says how long a range is, and how its line differs from the previous one. */
static void decode_lengths(struct decoding *decoding)
{
    uint8_t bytes = BYTE_CURSOR_READ(&decoding->bytes, uint8_t);
    int8_t change = BYTE_CURSOR_READ(&decoding->bytes, int8_t);
    decoding->line += change == NO_LINE_IN_3_10 ? 0 : change;
    add_range(decoding, bytes, change == NO_LINE_IN_3_10 ? 0 : decoding->line);
}

/* Six bits in each byte, lowest first. The seventh bit says that another byte follows. */
static uint32_t read_varint(struct byte_cursor *bytes)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        uint8_t byte = BYTE_CURSOR_READ(bytes, uint8_t);
        value |= (byte & 63u) << shift;
        if (!(byte & 64))
            return value;
    }
    bytes->failed = true;
    return 0;
}

static void decode_location(struct decoding *decoding)
{
    struct byte_cursor *bytes = &decoding->bytes;
    uint8_t first = BYTE_CURSOR_READ(bytes, uint8_t);
    unsigned form = first >> 3 & 15;
    bytes->failed |= first < 128;
    if (form < FORM_ONE_LINE) {
        byte_cursor_bytes(bytes, 1);
    } else if (form < FORM_NO_COLUMNS) {
        decoding->line += form - FORM_ONE_LINE;
        byte_cursor_bytes(bytes, 2);
    } else if (form != FORM_NO_LOCATION) {
        uint32_t change = read_varint(bytes);
        decoding->line += change & 1 ? -(int64_t)(change >> 1) : change >> 1;
    }
    if (form == FORM_LONG) {
        uint32_t end_line = valid_line(decoding->line + read_varint(bytes));
        read_varint(bytes); /* the columns */
        read_varint(bytes);
        decoding->last_line = MAX(decoding->last_line, bytes->failed ? 0 : end_line);
    }
    add_range(decoding, ((first & 7) + 1) * CODE_UNIT_BYTES,
              form == FORM_NO_LOCATION ? 0 : decoding->line);
}

GArray *python_lines_decode(const struct encoded_lines *table, uint32_t *last_line)
{
    struct decoding decoding = {
        .bytes = {.bytes = table->bytes, .size = table->size},
        .ranges = g_array_new(FALSE, FALSE, sizeof(struct line_range)),
        .line = table->first_line,
        .last_line = valid_line(table->first_line),
    };
    g_array_append_vals(decoding.ranges, &(struct line_range){0, decoding.last_line}, 1);
    while (has_more(&decoding)) {
        if (table->minor <= 9)
            decode_starts(&decoding);
        else if (table->minor == 10)
            decode_lengths(&decoding);
        else
            decode_location(&decoding);
    }
    /* Only the oldest format leaves the length of its last line open. */
    bool is_open = table->minor <= 9 && !table->is_cut && !decoding.bytes.failed;
    struct line_range rest = {UINT32_MAX, is_open ? valid_line(decoding.line) : 0};
    *last_line = MAX(decoding.last_line, rest.line);
    return g_array_append_val(decoding.ranges, rest);
}

size_t python_lines_find(const struct line_range *ranges, size_t count, int64_t position)
{
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (position < ranges[middle].end)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
