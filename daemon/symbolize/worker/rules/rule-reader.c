#include "daemon/symbolize/worker/rules/rule-reader.h"

#include "daemon/symbolize/worker/rules/cfi-row.h"
#include "daemon/symbolize/worker/rules/debug-frame.h"
#include "daemon/symbolize/worker/rules/go-rules.h"
#include "daemon/symbolize/worker/rules/x86-bare-code.h"

struct rule_reader {
    struct elf_file *file;
    debug_file_finder *find;
    void *context;
    struct rule_reply *reply;

    bool is_open;
    Dwarf_CFI *eh_frame;
    struct go_rules go;

    bool has_sought_debug_frame;
    struct debug_frame debug_frame;
};

struct rule_reader *rule_reader_new(struct elf_file *file, debug_file_finder *find, void *context)
{
    struct rule_reader *reader = g_new(struct rule_reader, 1);
    *reader = (struct rule_reader){.file = file, .find = find, .context = context};
    return reader;
}

void rule_reader_free(struct rule_reader *reader)
{
    g_clear_pointer(&reader->reply, rule_reply_free);
    g_clear_pointer(&reader->eh_frame, dwarf_cfi_end);
    debug_frame_close(&reader->debug_frame);
    g_free(reader);
}

/* One row is enough: most of a function is in one, and few of the others are ever sampled. */
static bool add_row(struct rule_reply *reply, Dwarf_CFI *cfi, uint64_t address)
{
    struct rule_draft draft;
    uint64_t start;
    uint64_t end;
    if (!cfi_row_read(cfi, address, &draft, &start, &end))
        return false;
    rule_reply_add_addresses(reply, start, end, &draft);
    return true;
}

/* Assembly that opens an FDE and describes nothing, as some of glibc's does, claims that its return
 * address is always on top of the stack. */
static bool is_hollow(const struct rule_reader *reader, uint64_t start, uint64_t end)
{
    struct rule_draft draft;
    uint64_t row_start;
    uint64_t row_end;
    return bare_code_begins_with_push(reader->file, start, end) &&
           cfi_row_read(reader->eh_frame, start, &draft, &row_start, &row_end) && row_end >= end &&
           draft.rule.kind == PROFD__RULE__KIND__CALL && draft.rule.n_recoveries == 2 &&
           draft.recoveries[0].source == REGISTER_SP && draft.recoveries[0].offset == 8;
}

/* False when .eh_frame has no FDE there. One that is broken leaves the address uncovered. */
static bool add_eh_frame_rules(struct rule_reader *reader, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    if (!elf_file_function_bounds(reader->file, address, &start, &end))
        return false;
    if (is_hollow(reader, start, end))
        bare_code_add_rule(reader->file, address, reader->reply);
    else
        add_row(reader->reply, reader->eh_frame, address);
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
        reader->go = go_rules_open(reader->file);
        reader->is_open = true;
    }
    if (!go_rules_add(&reader->go, address, reader->reply) &&
        !add_eh_frame_rules(reader, address) && !add_debug_frame_rules(reader, address))
        bare_code_add_rule(reader->file, address, reader->reply);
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
    struct rule_draft stop;
    rule_draft_init(&stop, PROFD__RULE__KIND__STOP);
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
