#include "daemon/query/merged-totals.h"

#include "common/stream/intern-table.h"

struct sum {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t process; /* the entry that the merged event refers to */
    uint64_t index;   /* of the merged event; not part of the key */
};

static uint32_t add_key_entry(struct dictionary *dictionary, uint32_t process, enum totals_key key)
{
    struct process_entry whole = *dictionary_process(dictionary, process);
    struct process_entry kept = {.name = whole.name, .uid = UID_UNKNOWN};
    if (key == TOTALS_KEY_LABEL) {
        kept.label = whole.label;
    } else if (key == TOTALS_KEY_OWNER) {
        kept = (struct process_entry){.cgroup = whole.cgroup,
                                      .uid = whole.uid,
                                      .container = whole.container,
                                      .host_name = whole.host_name};
    } else if (key == TOTALS_KEY_PROCESS) {
        kept = whole;
        kept.parent = 0;
    }
    return dictionary_add_process(dictionary, &kept);
}

void totals_merge(struct dictionary *dictionary, GArray *events, enum totals_key shared)
{
    const size_t key_bytes = offsetof(struct sum, index);
    struct intern_table sums;
    intern_table_init(&sums, sizeof(struct sum));
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (event.kind == EVENT_TOTAL) {
            event.process = add_key_entry(dictionary, event.process, shared);
            struct sum key = {event.time_ns, event.duration_ns, event.process, kept};
            uint32_t hash = intern_table_hash(&sums, &key, key_bytes);
            uint32_t id = intern_table_find(&sums, &key, key_bytes, hash, intern_table_starts_with);
            if (id) {
                const struct sum *sum = intern_table_entry(&sums, id);
                event_add_to_total(&g_array_index(events, struct event, sum->index), event.value,
                                   event.stolen_us);
                continue;
            }
            intern_table_insert(&sums, &key, hash);
        }
        g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);
    intern_table_clear(&sums);
}
