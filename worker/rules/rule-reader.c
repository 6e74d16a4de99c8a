#include "worker/rules/rule-reader.h"

#include "worker/arch/arch.h"
#include "worker/arch/generated.h"
#include "worker/elf/jit-file.h"
#include "worker/rules/cfi-row.h"
#include "worker/rules/debug-frame.h"
#include "worker/rules/python-rules.h"

/* V8's builtins are one block of about 2 MB that has no CFI. A stripped file has no symbol for it,
 * but no other code without CFI is nearly this large. */
#define V8_BUILTINS_MIN_BYTES (512u << 10)

struct rule_reader {
    struct elf_file *file;
    debug_file_finder *find;
    void *context;
    struct rule_reply *reply;
    struct function_finder *finder;

    bool is_open;
    Dwarf_CFI *eh_frame;
    struct go_table *go;         /* NULL without Go code */
    struct python_rules *python; /* NULL without CPython */
    bool has_v8;

    bool has_sought_debug_frame;
    struct debug_frame debug_frame;
};

struct rule_reader *rule_reader_new(struct elf_file *file, debug_file_finder *find, void *context)
{
    struct rule_reader *reader = g_new(struct rule_reader, 1);
    *reader = (struct rule_reader){.file = file, .find = find, .context = context};
    reader->finder = function_finder_new(file);
    return reader;
}

void rule_reader_free(struct rule_reader *reader)
{
    g_clear_pointer(&reader->reply, rule_reply_free);
    g_clear_pointer(&reader->eh_frame, dwarf_cfi_end);
    g_clear_pointer(&reader->go, go_table_free);
    g_clear_pointer(&reader->python, python_rules_free);
    debug_frame_close(&reader->debug_frame);
    function_finder_free(reader->finder);
    g_free(reader);
}

/* Adds only the row at `address`. One row covers most of a function, and the other rows are rarely
 * sampled. */
static bool add_row(struct rule_reply *reply, Dwarf_CFI *cfi, uint64_t address)
{
    struct rule_builder builder;
    uint64_t start;
    uint64_t end;
    if (!cfi_row_read(cfi, address, &builder, &start, &end))
        return false;
    rule_reply_add_addresses(reply, start, end, &builder);
    return true;
}

static void add_ocaml_rule(struct rule_reader *reader, struct cfi_row *row, uint64_t address)
{
    struct cfa_correction correction;
    Profd__Recovery *cfa = &row->builder.recoveries[0];
    if (arch_correct_ocaml_cfa(reader->file, row, address, &correction) &&
        cfi_row_read(reader->eh_frame, correction.row_address, &row->builder, &row->row_start,
                     &row->row_end) &&
        row->builder.rule.n_recoveries && !cfa->n_opcodes && cfa->source == REGISTER_SP) {
        cfa->source = correction.source;
        cfa->offset += correction.added_bytes;
    } else {
        rule_builder_init(&row->builder, PROFD__RULE__KIND__STOP);
    }
    rule_reply_add_addresses(reader->reply, address, address + 1, &row->builder);
}

/* Returns false if .eh_frame has no FDE for the address. A broken FDE adds no rule. */
static bool add_eh_frame_rules(struct rule_reader *reader, uint64_t address)
{
    struct cfi_row row;
    if (!elf_file_function_bounds(reader->file, address, &row.function_start, &row.function_end))
        return false;
    if (!cfi_row_read(reader->eh_frame, address, &row.builder, &row.row_start, &row.row_end))
        return true;
    if (reader->python)
        python_rules_mark(reader->python, address, &row);
    if (arch_replace_bad_cfi(reader->finder, &row, address, reader->reply))
        return true;
    if (arch_is_ocaml_row(reader->file, &row))
        add_ocaml_rule(reader, &row, address);
    else
        rule_reply_add_addresses(reader->reply, row.row_start, row.row_end, &row.builder);
    return true;
}

static bool add_debug_frame_rules(struct rule_reader *reader, uint64_t address)
{
    if (!reader->has_sought_debug_frame)
        reader->debug_frame = debug_frame_open(reader->file, reader->find, reader->context);
    reader->has_sought_debug_frame = true;
    return add_row(reader->reply, reader->debug_frame.cfi, address);
}

static bool add_v8_rules(struct rule_reader *reader, uint64_t address)
{
    if (!reader->has_v8 || elf_file_function_spacing(reader->file, address) < V8_BUILTINS_MIN_BYTES)
        return false;
    arch_add_v8_builtin_rule(reader->file, address, reader->reply);
    return true;
}

static void add_rules(struct rule_reader *reader, uint64_t address)
{
    if (!reader->is_open) {
        reader->eh_frame = dwarf_getcfi_elf(reader->file->elf);
        reader->go = go_table_open(reader->file);
        reader->python = python_rules_new(reader->file);
        reader->has_v8 = jit_file_runtime(reader->file) == RUNTIME_V8;
        reader->is_open = true;
    }
    if (!(reader->go && arch_add_go_rules(reader->go, address, reader->reply)) &&
        !arch_add_context_rules(reader->file, address, reader->reply) &&
        !add_eh_frame_rules(reader, address) && !add_v8_rules(reader, address) &&
        !add_debug_frame_rules(reader, address))
        arch_add_no_cfi_rule(reader->finder, address, reader->reply);
}

static int compare_offsets(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

const Profd__Rules *rule_reader_read(struct rule_reader *reader, const uint64_t *offsets,
                                     size_t count)
{
    g_clear_pointer(&reader->reply, rule_reply_free);
    reader->reply = rule_reply_new(reader->file);
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof *offsets);
    g_array_sort(g_array_append_vals(sorted, offsets, count), compare_offsets);

    bool is_native = arch_is_native(reader->file);
    struct rule_builder stop;
    rule_builder_init(&stop, PROFD__RULE__KIND__STOP);
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = g_array_index(sorted, uint64_t, i);
        uint64_t address;
        if (is_native && offset >= rule_reply_end(reader->reply) &&
            elf_file_address(reader->file, offset, &address))
            add_rules(reader, address);
        /* This STOP rule is dropped if another rule already covers the offset. */
        rule_reply_add_offsets(reader->reply, offset, offset + 1, &stop);
    }
    return rule_reply_message(reader->reply);
}
