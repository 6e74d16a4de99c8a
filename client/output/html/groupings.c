#include "client/output/html/groupings.h"

#include "client/model/thread-groups.h"
#include "client/output/html/page.h"

/* Writes the names of the groups, and adds each thread's index among them to `indexes`. */
static void write_names(struct json_writer *json, const struct profile *profile,
                        const GArray *threads, enum grouping by, struct column *indexes)
{
    g_autofree uint32_t *groups = thread_groups_new(profile, by);
    g_autofree uint32_t *numbers =
        g_new0(uint32_t, (size_t)dictionary_count(profile->dictionary, ENTRY_STRING) + 1);
    json_new_line(json);
    json_begin_array(json, grouping_name(by));
    for (guint i = 0, count = 0; i < threads->len; i++) {
        uint32_t name = groups[g_array_index(threads, uint32_t, i)];
        if (!numbers[name]) {
            numbers[name] = ++count;
            const char *text = dictionary_string(profile->dictionary, name);
            json_write_string(json, NULL, *text ? text : "[unknown]");
        }
        column_add(indexes, numbers[name] - 1);
    }
    json_end_array(json);
}

void groupings_write(FILE *file, const struct profile *profile, const GArray *threads)
{
    struct column indexes[GROUPING_COUNT] = {0};
    struct json_writer json = page_begin_json(file, "groups");
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        write_names(&json, profile, threads, by, &indexes[by]);
    page_end_json(&json);
    for (enum grouping by = 0; by < GROUPING_COUNT; by++) {
        g_autofree char *id = g_strconcat("group-", grouping_name(by), NULL);
        column_write(&indexes[by], file, id);
    }
}
