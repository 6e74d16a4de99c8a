#include "daemon/symbolize/worker/rules/go-rules.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum header_position {
    HEADER_FUNCTION_COUNT = 8,
    HEADER_TEXT_START = 24,
    HEADER_NAMES = 32,
    HEADER_PROGRAMS = 56,
    HEADER_FUNCTIONS = 64,
};

enum record_position {
    RECORD_NAME = 4,
    RECORD_FRAME_SIZES = 16,
    RECORD_FLAGS_1_18 = 37,
    RECORD_FLAGS_1_20 = 41,
};

#define INDEX_ROW_BYTES 8
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

static uint64_t number_at(const struct go_rules *table, uint64_t position, unsigned width)
{
    struct byte_cursor cursor = table->bytes;
    cursor.position = position;
    return byte_cursor_unsigned(&cursor, width);
}

struct go_rules go_rules_open(const struct elf_file *file)
{
    struct go_rules table = {0};
    GElf_Shdr section;
    if (!gelf_getshdr(elf_file_section(file, ".gopclntab"), &section) &&
        !gelf_getshdr(elf_file_section(file, ".data.rel.ro.gopclntab"), &section))
        return table;

    table.bytes.bytes = elf_file_bytes(file, section.sh_addr, &table.bytes.size);
    uint64_t magic = number_at(&table, 0, 4);
    table.text_start = number_at(&table, HEADER_TEXT_START, 8);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || !table.text_start)
        return table;

    table.function_count = number_at(&table, HEADER_FUNCTION_COUNT, 8);
    table.names = number_at(&table, HEADER_NAMES, 8);
    table.programs = number_at(&table, HEADER_PROGRAMS, 8);
    table.functions = number_at(&table, HEADER_FUNCTIONS, 8);
    table.flags_position = magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20;
    return table;
}

/* The row after the last function gives the end of the code. */
static uint64_t function_start(const struct go_rules *table, uint64_t row)
{
    return table->text_start + number_at(table, table->functions + row * INDEX_ROW_BYTES, 4);
}

static bool find_row(const struct go_rules *table, uint64_t address, uint64_t *row)
{
    uint64_t high = table->function_count;
    if (high == 0 || address < function_start(table, 0) || address >= function_start(table, high))
        return false;
    for (*row = 0; high - *row > 1;) {
        uint64_t middle = *row + (high - *row) / 2;
        if (function_start(table, middle) <= address)
            *row = middle;
        else
            high = middle;
    }
    return true;
}

static bool is_named(const struct go_rules *table, uint64_t record, const char *name)
{
    uint64_t position = table->names + number_at(table, record + RECORD_NAME, 4);
    size_t size = strlen(name) + 1;
    return position < table->bytes.size && size <= table->bytes.size - position &&
           memcmp(table->bytes.bytes + position, name, size) == 0;
}

static Profd__Rule__Kind function_kind(const struct go_rules *table, uint64_t record)
{
    /* mcall leaves its goroutine for good, and runs the scheduler on an empty stack. */
    static const char *const roots[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go",
                                        "runtime.mcall"};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
        if (is_named(table, record, roots[i]))
            return PROFD__RULE__KIND__ROOT;
    if (number_at(table, record + table->flags_position, 1) & (FLAG_TOP_FRAME | FLAG_WRITES_SP))
        return PROFD__RULE__KIND__STOP;
    /* A signal handler makes up the call to these, from whatever it interrupted. */
    if (is_named(table, record, "runtime.asyncPreempt") ||
        is_named(table, record, "runtime.sigpanic"))
        return PROFD__RULE__KIND__SIGNAL;
    return PROFD__RULE__KIND__CALL;
}

static void draft_frame(struct rule_draft *draft, Profd__Rule__Kind kind, int32_t frame_bytes)
{
    rule_draft_init_call(draft, REGISTER_SP, (int64_t)frame_bytes + 8);
    draft->rule.kind = kind;
    /* Go keeps no register for its caller, and its frames need none. */
    for (unsigned number = 0; number < REGISTER_IP; number++)
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number))
            rule_draft_add(draft, number, PROFD__RECOVERY__METHOD__LOST, 0, 0);
}

bool go_rules_add(const struct go_rules *table, uint64_t address, struct rule_reply *reply)
{
    uint64_t row;
    if (!find_row(table, address, &row))
        return false;
    uint64_t record =
        table->functions + number_at(table, table->functions + row * INDEX_ROW_BYTES + 4, 4);
    uint64_t frame_sizes = number_at(table, record + RECORD_FRAME_SIZES, 4);
    if (!frame_sizes)
        return false;

    uint64_t start = function_start(table, row);
    uint64_t end = function_start(table, row + 1);
    Profd__Rule__Kind kind = function_kind(table, record);
    struct rule_draft draft;
    if (kind < PROFD__RULE__KIND__CALL) {
        rule_draft_init(&draft, kind);
        rule_reply_add_addresses(reply, start, end, &draft);
        return true;
    }

    /* Pairs of a zigzag change in the frame's size, and the bytes of code that have that size. */
    struct byte_cursor program = table->bytes;
    program.position = table->programs + frame_sizes;
    uint32_t frame_bytes = UINT32_MAX;
    while (start < end && (start <= address || rule_reply_has_room(reply))) {
        uint32_t change = byte_cursor_varint(&program);
        uint32_t code_bytes = byte_cursor_varint(&program);
        if (change == 0 || code_bytes == 0)
            break;
        frame_bytes += (change >> 1) ^ -(change & 1);
        draft_frame(&draft, kind, (int32_t)frame_bytes);
        if (start + code_bytes > address || rule_reply_has_room(reply))
            rule_reply_add_addresses(reply, start, MIN(start + code_bytes, end), &draft);
        start += code_bytes;
    }
    return true;
}
