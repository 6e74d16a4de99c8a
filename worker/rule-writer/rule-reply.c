#include "worker/rule-writer/rule-reply.h"

#define OPTIONAL_RANGES_MAX_BYTES (256u << 10)
#define RANGE_WIRE_BYTES 8

struct rule_reply {
    const struct elf_file *file;
    GPtrArray *rules;
    GHashTable *indexes; /* maps a packed rule to its index in `rules` */
    size_t rule_bytes;
    GArray *starts;
    GArray *sizes;
    GArray *rule_indexes;
    uint64_t end;
    Profd__Rules message;
};

static void free_rule(void *rule)
{
    profd__rule__free_unpacked(rule, NULL);
}

struct rule_reply *rule_reply_new(const struct elf_file *file)
{
    struct rule_reply *reply = g_new0(struct rule_reply, 1);
    reply->file = file;
    reply->rules = g_ptr_array_new_with_free_func(free_rule);
    reply->indexes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    reply->starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    reply->sizes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    reply->rule_indexes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return reply;
}

void rule_reply_free(struct rule_reply *reply)
{
    g_ptr_array_unref(reply->rules);
    g_hash_table_unref(reply->indexes);
    g_array_unref(reply->starts);
    g_array_unref(reply->sizes);
    g_array_unref(reply->rule_indexes);
    g_free(reply);
}

uint32_t rule_reply_intern(struct rule_reply *reply, const struct rule_builder *builder)
{
    uint8_t *packed = g_malloc(profd__rule__get_packed_size(&builder->rule) + 1);
    size_t size = profd__rule__pack(&builder->rule, packed);
    g_autoptr(GBytes) key = g_bytes_new_take(packed, size);
    void *index;
    if (g_hash_table_lookup_extended(reply->indexes, key, NULL, &index))
        return GPOINTER_TO_UINT(index);

    g_hash_table_insert(reply->indexes, g_bytes_ref(key), GUINT_TO_POINTER(reply->rules->len));
    g_ptr_array_add(reply->rules, profd__rule__unpack(NULL, size, packed));
    reply->rule_bytes += size;
    return reply->rules->len - 1;
}

void rule_reply_add_offsets(struct rule_reply *reply, uint64_t start, uint64_t end,
                            const struct rule_builder *builder)
{
    start = MAX(start, reply->end);
    if (start >= end)
        return;
    uint32_t size = MIN(end - start, UINT32_MAX);
    uint32_t index = rule_reply_intern(reply, builder);
    g_array_append_val(reply->starts, start);
    g_array_append_val(reply->sizes, size);
    g_array_append_val(reply->rule_indexes, index);
    reply->end = start + size;
}

void rule_reply_add_addresses(struct rule_reply *reply, uint64_t start, uint64_t end,
                              const struct rule_builder *builder)
{
    size_t available;
    uint64_t offset;
    if (start < end && elf_file_bytes(reply->file, start, &available) &&
        elf_file_offset(reply->file, start, &offset))
        rule_reply_add_offsets(reply, offset, offset + MIN(end - start, available), builder);
}

uint64_t rule_reply_end(const struct rule_reply *reply)
{
    return reply->end;
}

bool rule_reply_has_room(const struct rule_reply *reply)
{
    return reply->rule_bytes + (size_t)reply->starts->len * RANGE_WIRE_BYTES <
           OPTIONAL_RANGES_MAX_BYTES;
}

const Profd__Rules *rule_reply_message(struct rule_reply *reply)
{
    Profd__Rules *message = &reply->message;
    profd__rules__init(message);
    message->n_rules = reply->rules->len;
    message->rules = (Profd__Rule **)reply->rules->pdata;
    message->n_starts = message->n_sizes = message->n_rule_indexes = reply->starts->len;
    message->starts = (uint64_t *)reply->starts->data;
    message->sizes = (uint32_t *)reply->sizes->data;
    message->rule_indexes = (uint32_t *)reply->rule_indexes->data;
    return message;
}
