#include "client/output/json/regions-json.h"

#include "client/output/json/document.h"

static void write_group(struct json_writer *json, const struct region_group *group)
{
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "name", group->name);
    json_write_uint(json, "count", group->count);
    json_write_uint(json, "merged", group->merged);
    json_write_int(json, "total_ns", group->total_ns);
    json_write_int(json, "min_ns", group->min_ns);
    json_write_int(json, "median_ns", group->median_ns);
    json_write_int(json, "p99_ns", group->p99_ns);
    json_write_int(json, "max_ns", group->max_ns);
    json_write_uint(json, "slow_count", group->slow_count);
    json_end_object(json);
}

static void write_slow(struct json_writer *json, const struct slow_region *slow)
{
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "name", slow->name);
    json_write_int_or_null(json, "pid", slow->pid);
    json_write_int_or_null(json, "tid", slow->tid);
    json_write_int(json, "start_ns", slow->range.since_ns);
    json_write_int(json, "end_ns", slow->range.until_ns);
    json_write_int(json, "duration_ns", slow->range.until_ns - slow->range.since_ns);
    json_end_object(json);
}

void regions_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct regions *regions)
{
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_array(json, "regions");
    for (guint i = 0; i < regions->groups->len; i++)
        write_group(json, &g_array_index(regions->groups, struct region_group, i));
    json_end_array(json);
    json_new_line(json);
    json_write_uint(json, "straddling", regions->straddling);
    json_begin_array(json, "slow");
    for (guint i = 0; i < regions->slow->len; i++)
        write_slow(json, &g_array_index(regions->slow, struct slow_region, i));
    json_end_array(json);
    document_end(document);
}
