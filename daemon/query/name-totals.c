#include "daemon/query/name-totals.h"

#include "common/stream/intern-table.h"

struct sum {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t name;
    uint64_t index; /* of the merged event; not part of the key */
};

void name_totals_merge(struct dictionary *dictionary, GArray *events)
{
    const size_t key_bytes = offsetof(struct sum, index);
    struct intern_table sums;
    intern_table_init(&sums, sizeof(struct sum));
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (event.kind == EVENT_TOTAL) {
            uint32_t name = dictionary_process(dictionary, event.process)->name;
            struct sum key = {event.time_ns, event.duration_ns, name, kept};
            uint32_t hash = intern_table_hash(&sums, &key, key_bytes);
            uint32_t id = intern_table_find(&sums, &key, key_bytes, hash, intern_table_starts_with);
            if (id) {
                const struct sum *sum = intern_table_entry(&sums, id);
                event_add_to_total(&g_array_index(events, struct event, sum->index), event.value,
                                   event.stolen_us);
                continue;
            }
            intern_table_insert(&sums, &key, hash);
            struct process_entry named = {.name = name, .uid = UID_UNKNOWN};
            event.process = dictionary_add_process(dictionary, &named);
        }
        g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);
    intern_table_clear(&sums);
}
