#include "daemon/pipeline/location-lookup.h"

#include <string.h>

#include "daemon/process/moved-code.h"

/* How much of each run of stack bytes is searched for addresses, starting at its leaf end. */
#define SCANNED_MAX_BYTES (64u << 10)

struct lookup {
    const struct raw_sample *raw;
    const struct runtimes *runtimes;
    struct unwinding_sample sample;
};

static struct file_mapper mapper_of(const struct raw_sample *raw, const struct mapping *mapping)
{
    return file_mapper_of(raw->identity, raw->tid, mapping->start, mapping->end,
                          mapping->mapped_ns);
}

/* Returns NULL while the mapping's file is still being examined. */
static struct module *identify(const struct raw_sample *raw, const struct mapping *mapping)
{
    struct file_mapper mapper = mapper_of(raw, mapping);
    struct identification found = symbolizer_identify(mapping->module, &mapper);
    if (found.is_final)
        mapping_replace_placeholder(mapping, found.module);
    return found.module;
}

/* Stands for a location in generated code until a runtime has had the chance to name the frame. */
static struct location generated_code;

/* If such a file is not ELF, it is unwound like generated code. .NET's precompiled code is one. */
static bool may_be_plain_code(const struct module *module)
{
    const char *path = module->description.path;
    return g_str_has_suffix(path, ".dll") || g_str_has_prefix(path, "/memfd:");
}

static struct code find_in_mapping(const struct lookup *lookup, const struct mapping *mapping,
                                   uint64_t address)
{
    if (mapping->module->description.kind == MODULE_ANONYMOUS &&
        !lookup->raw->captured.user->is_32_bit)
        return (struct code){&generated_code, unwind_rule_absent(), false};
    uint64_t offset = address - mapping->start + mapping->offset;
    struct location *location =
        mapping->module->needs_identifying ? NULL : module_location(mapping->module, offset);
    if (G_UNLIKELY(!location || !location->symbol_info)) {
        struct module *module = identify(lookup->raw, mapping);
        struct file_mapper mapper = mapper_of(lookup->raw, mapping);
        module = module ? symbolizer_identify_image(module, &mapper, &offset) : NULL;
        if (!module)
            return (struct code){.is_module_pending = true};
        location = module_location(module, offset);
    }
    if (G_UNLIKELY(location && location->rule == unwind_rule_unreadable() &&
                   may_be_plain_code(location->module)))
        return (struct code){location, unwind_rule_absent(), false};
    return (struct code){location, location ? location->rule : NULL, false};
}

static struct code find_in_moved_code(const struct lookup *lookup, const struct mapping *mapping,
                                      uint64_t address)
{
    const struct raw_sample *raw = lookup->raw;
    struct moved_code *moved = mapping->moved;
    /* A file that is ELF stands for itself, unless it is a copy of the other's header too. */
    struct code own = find_in_mapping(lookup, mapping, address);
    bool is_elf = mapping->is_file && own.location && own.location->module->is_described;
    if (!own.location || !own.rule || (is_elf && !(moved->may_have_header && !mapping->offset)))
        return own;

    if (!moved->is_final && !moved_code_is_equal(moved, address)) {
        struct module *file = identify(raw, &moved->file);
        if (!file || symbolizer_compare_moved(runtimes_symbolizer(lookup->runtimes), moved, file,
                                              raw->identity, address))
            return (struct code){.is_module_pending = true};
    }
    bool has_header = moved->start - moved->file.start + moved->file.offset == 0 &&
                      moved_code_is_equal(moved, moved->start);
    bool is_leaf = address == raw->captured.user->registers[REGISTER_IP];
    return moved_code_is_equal(moved, address) && (!is_elf || has_header) &&
                   moved_code_holds_for(moved, raw->time_ns, is_leaf)
               ? find_in_mapping(lookup, &moved->file, address)
               : own;
}

static struct code find_code(void *context, uint64_t address)
{
    const struct lookup *lookup = context;
    const struct mapping *mapping = mapping_table_find(lookup->raw->mappings, address);
    if (!mapping)
        return (struct code){0};
    return G_UNLIKELY(mapping->moved) ? find_in_moved_code(lookup, mapping, address)
                                      : find_in_mapping(lookup, mapping, address);
}

static enum runtime_step step_runtime(void *context, const struct unwind_rule *rule,
                                      struct unwind_cursor *cursor)
{
    const struct lookup *lookup = context;
    return runtimes_step(lookup->runtimes, rule, &lookup->sample, cursor);
}

static struct location *generated_location(const struct raw_sample *raw, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(raw->mappings, address);
    bool is_inherited = mapping->is_private_memory && raw->inherited_code &&
                        mapping->mapped_ns < raw->identity->start_ns;
    return module_location(is_inherited ? raw->inherited_code : mapping->module, address);
}

static enum runtime_step step_generated(void *context, struct unwind_cursor *cursor)
{
    const struct lookup *lookup = context;
    uint64_t address = cursor->registers.values[REGISTER_IP] - cursor->is_return_address;
    size_t count = cursor->list->count;
    enum runtime_step step = runtimes_step_generated(lookup->runtimes, &lookup->sample, cursor);
    struct frame *frame = &cursor->list->frames[count - 1];
    if (step != RUNTIME_STEP_PENDING && cursor->list->count >= count &&
        frame->location == &generated_code)
        frame->location = generated_location(lookup->raw, address);
    return step;
}

enum unwind_result location_lookup_unwind(const struct raw_sample *raw,
                                          const struct runtimes *runtimes,
                                          struct unwind_cursor *cursor, struct frame_list *frames)
{
    struct lookup lookup = {.raw = raw, .runtimes = runtimes};
    struct unwind_hooks hooks = {find_code, step_runtime, &lookup, step_generated};
    lookup.sample = (struct unwinding_sample){
        .identity = raw->identity,
        .exec_ns = raw->exec_ns,
        .mappings = raw->mappings,
        .tid = raw->tid,
        .time_ns = raw->time_ns,
        .cpu_ns = raw->captured.weight_ns,
        .section = raw->runtime,
        .hooks = &hooks,
    };
    enum unwind_result result = unwind(raw->captured.user, &hooks, cursor, frames);
    if (result != UNWIND_PENDING)
        runtimes_splice(runtimes, raw->captured.user, &lookup.sample, result == UNWIND_WHOLE,
                        frames);
    return result;
}

static bool has_placeholders(const struct mapping_table *table)
{
    size_t count;
    const struct mapping *mappings = mapping_table_all(table, &count);
    for (size_t i = 0; i < count; i++)
        if (mappings[i].module->is_placeholder)
            return true;
    return false;
}

void location_lookup_identify_ahead(const struct raw_sample *raw)
{
    const struct user_state *user = raw->captured.user;
    if (!has_placeholders(raw->mappings))
        return;
    for (const struct stack_run *run = user->runs; run < user->runs + user->run_count; run++) {
        uint64_t word;
        size_t size = MIN(run->size, SCANNED_MAX_BYTES);
        for (size_t at = -run->address % sizeof word; at + sizeof word <= size; at += sizeof word) {
            memcpy(&word, run->bytes + at, sizeof word);
            const struct mapping *mapping = mapping_table_find(raw->mappings, word);
            if (mapping && mapping->module->is_placeholder)
                identify(raw, mapping);
        }
    }
}
