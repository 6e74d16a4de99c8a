#include "worker/rules/rule-reader.h"

#include "worker/arch/x86-64/bad-cfi.h"
#include "worker/arch/x86-64/go-rules.h"
#include "worker/arch/x86-64/no-cfi.h"
#include "worker/rules/cfi-row.h"
#include "worker/rules/debug-frame.h"

struct rule_reader {
    struct elf_file *file;
    debug_file_finder *find;
    void *context;
    struct rule_reply *reply;
    struct function_finder *finder;

    bool is_open;
    Dwarf_CFI *eh_frame;
    struct go_table *go; /* NULL without Go code */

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
    debug_frame_close(&reader->debug_frame);
    function_finder_free(reader->finder);
    g_free(reader);
}

/* One row is enough: most of a function is in one, and few of the others are ever sampled. */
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

/* As for code without CFI, nothing says whether `address` starts an instruction or ends a call. */
static void add_thrower_rule(struct rule_reply *reply, const struct cfi_row *code, uint64_t address,
                             struct rule_builder *row)
{
    struct rule_builder stop;
    rule_builder_init(&stop, PROFD__RULE__KIND__STOP);
    uint32_t after_call =
        rule_reply_intern(reply, bad_cfi_enters_handler(code, address + 1) ? &stop : row) + 1;
    struct rule_builder *interrupted = bad_cfi_enters_handler(code, address) ? &stop : row;
    interrupted->rule.after_call = after_call;
    rule_reply_add_addresses(reply, address, address + 1, interrupted);
}

/* A coroutine's first function returns to the very start of this one, whose CFI claims a caller. */
static bool add_context_rules(struct rule_reader *reader, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    if (!elf_file_function_bounds(reader->file, address + 1, &start, &end) ||
        !no_cfi_starts_context(reader->file, start))
        return false;
    struct rule_builder builder;
    rule_builder_init(&builder, PROFD__RULE__KIND__ROOT);
    if (address < start) {
        builder.rule.is_trampoline = true;
        uint32_t after_call = rule_reply_intern(reader->reply, &builder) + 1;
        rule_builder_init(&builder, PROFD__RULE__KIND__STOP);
        builder.rule.after_call = after_call;
    }
    rule_reply_add_addresses(reader->reply, address, address < start ? start : end, &builder);
    return true;
}

/* False when .eh_frame has no FDE there. One that is broken leaves the address uncovered. */
static bool add_eh_frame_rules(struct rule_reader *reader, uint64_t address)
{
    struct rule_builder row;
    struct cfi_row code = {.file = reader->file, .rule = &row.rule};
    if (!elf_file_function_bounds(reader->file, address, &code.function_start, &code.function_end))
        return false;
    if (!cfi_row_read(reader->eh_frame, address, &row, &code.row_start, &code.row_end))
        return true;
    if (bad_cfi_is_empty_fde(&code))
        no_cfi_add_rule(reader->finder, address, reader->reply);
    else if (bad_cfi_may_enter_handler(&code))
        add_thrower_rule(reader->reply, &code, address, &row);
    else
        rule_reply_add_addresses(reader->reply, code.row_start, code.row_end, &row);
    return true;
}

static bool add_debug_frame_rules(struct rule_reader *reader, uint64_t address)
{
    if (!reader->has_sought_debug_frame)
        reader->debug_frame = debug_frame_open(reader->file, reader->find, reader->context);
    reader->has_sought_debug_frame = true;
    return add_row(reader->reply, reader->debug_frame.cfi, address);
}

static void add_rules(struct rule_reader *reader, uint64_t address)
{
    if (!reader->is_open) {
        reader->eh_frame = dwarf_getcfi_elf(reader->file->elf);
        reader->go = go_table_open(reader->file);
        reader->is_open = true;
    }
    if (!(reader->go && go_rules_add(reader->go, address, reader->reply)) &&
        !add_context_rules(reader, address) && !add_eh_frame_rules(reader, address) &&
        !add_debug_frame_rules(reader, address))
        no_cfi_add_rule(reader->finder, address, reader->reply);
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

    const GElf_Ehdr *header = &reader->file->header;
    bool is_native = header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64;
    struct rule_builder stop;
    rule_builder_init(&stop, PROFD__RULE__KIND__STOP);
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = g_array_index(sorted, uint64_t, i);
        uint64_t address;
        if (is_native && offset >= rule_reply_end(reader->reply) &&
            elf_file_address(reader->file, offset, &address))
            add_rules(reader, address);
        /* Takes effect only if nothing has covered the offset. */
        rule_reply_add_offsets(reader->reply, offset, offset + 1, &stop);
    }
    return rule_reply_message(reader->reply);
}
