#include "daemon/runtimes/jit/vm-search.h"

#include "daemon/process/moved-code.h"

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
            const struct mapping *source = moved_code_source(each);
            const struct module *module = source->module;
            file->is_erlang |= g_str_has_suffix(module->description.path, "/beam.smp");
            if (!module->runtime_symbols || each->end - each->start <= largest)
                continue;
            largest = each->end - each->start;
            file->runtime = module->runtime;
            file->symbols = module->runtime_symbols;
            file->address = source->start - source->offset;
        }
    }
    return file->runtime;
}

static bool is_read(const struct unwinding_sample *sample, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(sample->mappings, address);
    if (!mapping || (!mapping->moved && (mapping->module->is_described ||
                                         mapping->module->description.kind != MODULE_FILE)))
        return true;
    struct code code = sample->hooks->find_code(sample->hooks->context, address);
    return code.location ? code.rule != NULL : !code.is_module_pending;
}

/* What stays mapped of a file whose code has moved to huge pages may be smaller than V8's second
 * mapping, so moved code that was found in /proc must be compared first. */
static bool is_moved_code_read(const struct unwinding_sample *sample)
{
    bool is_all_read = true;
    for (const struct mapping_table *table = sample->mappings; table;
         table = mapping_table_base(table)) {
        size_t count;
        const struct mapping *mappings = mapping_table_all(table, &count);
        for (const struct mapping *each = mappings; each < mappings + count; each++)
            if (each->moved && !each->moved->mapped_ns && !each->moved->compared_ns)
                is_all_read &= is_read(sample, each->start + (each->end - each->start) / 2);
    }
    return is_all_read;
}

bool vm_search(const struct unwinding_sample *sample, const struct user_state *user,
               struct vm_file *file)
{
    if (!is_moved_code_read(sample))
        return false;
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
