#include "worker/rules/python-rules.h"

#include "common/runtime-id.h"
#include "worker/elf/python-file.h"

/* The compiler moves a function's rare paths to a cold part, and an optimizer may make more. */
#define PARTS_MAX 8
/* The eval loop has up to 300 KB. */
#define PART_MAX_BYTES (2u << 20)
/* In this much of its start, the eval loop links its frame to the thread. */
#define START_BYTES 256

struct part {
    uint64_t start;
    uint64_t end;
};

struct python_rules {
    size_t count;
    struct part parts[PARTS_MAX]; /* the first is where the function starts */
};

static bool is_in_eval_loop(const struct python_rules *rules, uint64_t address)
{
    for (size_t i = 0; i < rules->count; i++)
        if (address >= rules->parts[i].start && address < rules->parts[i].end)
            return true;
    return false;
}

/* In a stripped file, other parts have no symbol. They are the code that a part jumps into the
 * middle of. A jump to the start of a function may be a tail call. */
static void add_parts_reached_from(struct python_rules *rules, struct elf_file *file,
                                   struct part from)
{
    g_autoptr(GArray) targets =
        arch_list_jumps_out(file, from.start, MIN(from.end - from.start, PART_MAX_BYTES));
    for (guint i = 0; i < targets->len && rules->count < PARTS_MAX; i++) {
        uint64_t target = g_array_index(targets, uint64_t, i);
        struct part part;
        if (!is_in_eval_loop(rules, target) &&
            elf_file_function_bounds(file, target, &part.start, &part.end) && target != part.start)
            rules->parts[rules->count++] = part;
    }
}

struct python_rules *python_rules_new(struct elf_file *file)
{
    struct python_file python;
    if (!python_file_read(file, &python) || !python.eval_size)
        return NULL;
    struct python_rules *rules = g_new(struct python_rules, 1);
    rules->parts[0] = (struct part){python.eval_address, python.eval_address + python.eval_size};
    rules->count = 1;
    for (size_t i = 0; i < rules->count; i++)
        add_parts_reached_from(rules, file, rules->parts[i]);
    return rules;
}

void python_rules_free(struct python_rules *rules)
{
    g_free(rules);
}

void python_rules_mark(const struct python_rules *rules, uint64_t address, struct cfi_row *row)
{
    if (!is_in_eval_loop(rules, address))
        return;
    uint64_t start = rules->parts[0].start;
    bool is_starting = address - start < START_BYTES;
    if (is_starting)
        row->row_end = MIN(row->row_end, start + START_BYTES);
    else if (address > start)
        row->row_start = MAX(row->row_start, start + START_BYTES);
    row->builder.rule.runtime = RUNTIME_PYTHON;
    row->builder.rule.runtime_role =
        is_starting ? PROFD__RULE__PYTHON_ROLE__EVAL_START : PROFD__RULE__PYTHON_ROLE__EVAL;
}
