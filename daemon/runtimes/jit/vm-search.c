#include "daemon/runtimes/jit/vm-search.h"

/* How much is searched of each run of stack bytes, starting at its root end. */
#define SEARCHED_MAX_BYTES (16u << 10)

/* V8 maps a part of its file a second time, so the largest mapping is the real one. */
static bool find_mapped(const struct mapping_table *table, struct vm_file *file)
{
    *file = (struct vm_file){0};
    uint64_t largest = 0;
    for (; table; table = mapping_table_base(table)) {
        size_t count;
        const struct mapping *mappings = mapping_table_all(table, &count);
        for (const struct mapping *each = mappings; each < mappings + count; each++) {
            const struct module *module = each->module;
            file->is_erlang |= g_str_has_suffix(module->description.path, "/beam.smp");
            if (!module->runtime_symbols || each->end - each->start <= largest)
                continue;
            largest = each->end - each->start;
            file->runtime = module->runtime;
            file->symbols = module->runtime_symbols;
            file->address = each->start - each->offset;
        }
    }
    return file->runtime;
}

static bool is_read(const struct unwinding_sample *sample, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(sample->mappings, address);
    if (!mapping || mapping->module->is_described ||
        mapping->module->description.kind != MODULE_FILE)
        return true;
    struct code code = sample->hooks->find_code(sample->hooks->context, address);
    return code.location ? code.rule != NULL : !code.is_module_pending;
}

bool vm_search(const struct unwinding_sample *sample, const struct user_state *user,
               struct vm_file *file)
{
    if (find_mapped(sample->mappings, file))
        return true;
    bool are_all_read = true;
    for (const struct stack_run *run = user->runs; run < user->runs + user->run_count; run++) {
        uint64_t word;
        size_t at = run->size - MIN(run->size, SEARCHED_MAX_BYTES);
        for (at += -(run->address + at) % sizeof word; at + sizeof word <= run->size;
             at += sizeof word) {
            memcpy(&word, run->bytes + at, sizeof word);
            are_all_read &= is_read(sample, word - 1);
        }
    }
    return find_mapped(sample->mappings, file) || are_all_read;
}
