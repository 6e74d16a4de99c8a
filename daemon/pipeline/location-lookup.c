#include "daemon/pipeline/location-lookup.h"

#include <string.h>

#include "daemon/modules/symbolizer.h"

/* Of each run of stack bytes, from its leaf end. */
#define SCANNED_MAX_BYTES (64u << 10)

struct lookup {
    const struct raw_sample *raw;
    bool awaits_file;
};

/* NULL while the file is being looked at. */
static struct module *identify(const struct raw_sample *raw, const struct mapping *mapping)
{
    struct file_user user =
        file_user_of(raw->identity, raw->tid, mapping->start, mapping->end, mapping->mapped_ns);
    struct identification found = symbolizer_identify(mapping->module, &user);
    if (found.is_final)
        mapping_replace_placeholder(mapping, found.module);
    return found.module;
}

static bool is_inherited_code(const struct raw_sample *raw, const struct mapping *mapping)
{
    return mapping->is_private_memory && raw->inherited_code &&
           mapping->mapped_ns < raw->identity->start_ns;
}

static struct code find_code(void *context, uint64_t address)
{
    struct lookup *lookup = context;
    const struct mapping *mapping = mapping_table_find(lookup->raw->mappings, address);
    if (!mapping)
        return (struct code){0};
    uint64_t offset = address - mapping->start + mapping->offset;
    bool is_inherited = is_inherited_code(lookup->raw, mapping);
    struct location *location =
        module_location(is_inherited ? lookup->raw->inherited_code : mapping->module, offset);
    if (G_UNLIKELY(!location || !location->symbol_info) && !is_inherited) {
        struct module *module = identify(lookup->raw, mapping);
        lookup->awaits_file |= !module;
        location = module ? module_location(module, offset) : NULL;
    }
    return (struct code){location, location ? location->rule : NULL};
}

enum unwind_result location_lookup_unwind(const struct raw_sample *raw,
                                          struct unwound_frames *frames)
{
    struct lookup lookup = {raw, false};
    enum unwind_result result = unwind(raw->captured.user, find_code, &lookup, frames);
    if (!lookup.awaits_file)
        return result;
    frames->count = 0;
    return UNWIND_WAITING;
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
