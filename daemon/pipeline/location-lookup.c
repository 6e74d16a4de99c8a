#include "daemon/pipeline/location-lookup.h"

#include <string.h>

/* Of each run of stack bytes, from its leaf end. */
#define SCANNED_MAX_BYTES (64u << 10)

struct lookup {
    const struct raw_sample *raw;
    bool awaits_file;
};

/* NULL while the file is being looked at. */
static struct binary *identify(const struct raw_sample *raw, const struct mapping *mapping)
{
    struct file_user user = identity_as_file_user(raw->identity, raw->tid);
    user.start = mapping->start;
    user.end = mapping->end;
    user.mapped_ns = mapping->mapped_ns;
    struct identification found = symbolizer_identify(mapping->binary, &user);
    if (found.is_final)
        mapping_replace_placeholder(mapping, found.binary);
    return found.binary;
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
    struct site *site =
        binary_site(is_inherited ? lookup->raw->inherited_code : mapping->binary, offset);
    if (G_UNLIKELY(!site || !site->naming) && !is_inherited) {
        struct binary *binary = identify(lookup->raw, mapping);
        lookup->awaits_file |= !binary;
        site = binary ? binary_site(binary, offset) : NULL;
    }
    return (struct code){site, site ? site->rule : NULL};
}

enum unwind_result site_lookup_unwind(const struct raw_sample *raw, struct unwound_frames *frames)
{
    struct lookup lookup = {raw, false};
    enum unwind_result result = unwind(raw->observed.user, find_code, &lookup, frames);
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
        if (binary_is_placeholder(mappings[i].binary))
            return true;
    return false;
}

void site_lookup_identify_ahead(const struct raw_sample *raw)
{
    const struct user_state *user = raw->observed.user;
    if (!has_placeholders(raw->mappings))
        return;
    for (const struct stack_run *run = user->runs; run < user->runs + user->run_count; run++) {
        uint64_t word;
        size_t size = MIN(run->size, SCANNED_MAX_BYTES);
        for (size_t at = -run->address % sizeof word; at + sizeof word <= size; at += sizeof word) {
            memcpy(&word, run->bytes + at, sizeof word);
            const struct mapping *mapping = mapping_table_find(raw->mappings, word);
            if (mapping && binary_is_placeholder(mapping->binary))
                identify(raw, mapping);
        }
    }
}
