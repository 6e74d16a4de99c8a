#include "worker/names/line-table.h"

#include <dwarf.h>

#include "common/search.h"
#include "worker/names/range-index.h"

struct line_table {
    GArray *rows;      /* struct line_row, by address within each sequence */
    GArray *sequences; /* a range index; each value is (index of the first row << 32) | row count */
};

struct line_machine {
    const struct line_header *header;
    struct line_table *table;
    struct byte_cursor program;
    uint64_t code_start;
    struct line_row row;
    guint first_row; /* of the sequence that is being read */
};

static struct line_row *row_at(const struct line_table *table, guint position)
{
    return &g_array_index(table->rows, struct line_row, position);
}

/* Keeps only the first and the last row at each address, since lookups return no others. */
static void add_row(struct line_machine *machine)
{
    GArray *rows = machine->table->rows;
    guint count = rows->len - machine->first_row;
    if (count >= 2 && row_at(machine->table, rows->len - 2)->address == machine->row.address)
        *row_at(machine->table, rows->len - 1) = machine->row;
    else
        g_array_append_val(rows, machine->row);
}

static void end_sequence(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    guint count = table->rows->len - machine->first_row;
    uint64_t start = count ? row_at(table, machine->first_row)->address : 0;
    if (count && start >= machine->code_start)
        range_index_add(table->sequences, start, machine->row.address,
                        (uint64_t)machine->first_row << 32 | count);
    else
        g_array_set_size(table->rows, machine->first_row);
    machine->first_row = table->rows->len;
    machine->row = (struct line_row){.file = 1, .line = 1};
}

static void run_extended(struct line_machine *machine)
{
    struct byte_cursor *program = &machine->program;
    uint64_t length = byte_cursor_varint(program);
    if (length == 0)
        return;
    if (length > program->size - program->position) {
        program->failed = true;
        return;
    }
    size_t end = program->position + length;
    unsigned opcode = byte_cursor_unsigned(program, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = byte_cursor_unsigned(program, MIN(length - 1, 8));
    program->position = end;
}

/* Reads a signed LEB128 number, and returns its low 32 bits. */
static uint32_t take_line_step(struct byte_cursor *program)
{
    size_t start = program->position;
    uint64_t value = byte_cursor_varint(program);
    size_t bits = 7 * (program->position - start);
    return bits && bits < 32 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
    const struct line_header *header = machine->header;
    struct byte_cursor *program = &machine->program;
    struct line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += byte_cursor_varint(program) * header->instruction_bytes;
        break;
    case DW_LNS_advance_line:
        row->line += take_line_step(program);
        break;
    case DW_LNS_set_file:
        row->file = byte_cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (UINT8_MAX - header->opcode_base) / header->line_range * header->instruction_bytes;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += byte_cursor_unsigned(program, 2);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            byte_cursor_varint(program);
    }
}

static void run_special(struct line_machine *machine, unsigned opcode)
{
    const struct line_header *header = machine->header;
    unsigned steps = opcode - header->opcode_base;
    machine->row.address += steps / header->line_range * header->instruction_bytes;
    machine->row.line += header->line_base + steps % header->line_range;
    add_row(machine);
}

struct line_table *line_table_read(const struct line_header *header, uint64_t code_start)
{
    struct line_table *table = g_new0(struct line_table, 1);
    table->rows = g_array_new(FALSE, FALSE, sizeof(struct line_row));
    table->sequences = range_index_new();

    struct line_machine machine = {header, table, header->program, code_start,
                                   .row = {.file = 1, .line = 1}};
    while (!machine.program.failed && machine.program.position < machine.program.size) {
        unsigned opcode = byte_cursor_unsigned(&machine.program, 1);
        if (opcode == 0)
            run_extended(&machine);
        else if (opcode < header->opcode_base)
            run_standard(&machine, opcode);
        else
            run_special(&machine, opcode);
    }
    range_index_sort(table->sequences);
    return table;
}

void line_table_free(struct line_table *table)
{
    g_array_unref(table->rows);
    g_array_unref(table->sequences);
    g_free(table);
}

static const struct line_row *last_row_at(const struct line_table *table,
                                          const struct range *sequence, uint64_t address)
{
    const struct line_row *rows = row_at(table, sequence->value >> 32);
    uint32_t count = sequence->value;
    return &rows[LOWER_BOUND(i, count - 1, rows[i + 1].address <= address)];
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = range_index_find(table->sequences, address);
    return sequence ? last_row_at(table, sequence, address) : NULL;
}

const struct line_row *line_table_entry(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = range_index_find(table->sequences, address);
    if (!sequence)
        return NULL;
    const struct line_row *row = last_row_at(table, sequence, address);
    if (row != row_at(table, sequence->value >> 32) && row[-1].address == address)
        row--;
    return row->address == address ? row : NULL;
}
