#include "client/output/json/regions-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_group(FILE *file, const struct region_group *group)
{
    g_autofree char *name = document_quote(group->name);
    fprintf(file,
            "{\"name\":%s,\"count\":%" PRIu64 ",\"total_ns\":%" PRId64 ",\"min_ns\":%" PRId64
            ",\"median_ns\":%" PRId64 ",\"p99_ns\":%" PRId64 ",\"max_ns\":%" PRId64
            ",\"slow_count\":%" PRIu64 "}",
            name, group->count, group->total_ns, group->min_ns, group->median_ns, group->p99_ns,
            group->max_ns, group->slow_count);
}

static void write_slow(FILE *file, const struct slow_region *slow)
{
    g_autofree char *name = document_quote(slow->name);
    fprintf(file,
            "{\"name\":%s,\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"start_ns\":%" PRId64
            ",\"end_ns\":%" PRId64 ",\"duration_ns\":%" PRId64 "}",
            name, slow->pid, slow->tid, slow->range.since_ns, slow->range.until_ns,
            slow->range.until_ns - slow->range.since_ns);
}

void regions_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct regions *regions)
{
    struct document *document = document_begin(file, view, origin);
    fputs(",\n\"regions\":[", file);
    for (guint i = 0; i < regions->groups->len; i++) {
        fputs(i ? ",\n" : "\n", file);
        write_group(file, &g_array_index(regions->groups, struct region_group, i));
    }
    fprintf(file, "],\n\"straddling\":%" PRIu64 ",\"slow\":[", regions->straddling);
    for (guint i = 0; i < regions->slow->len; i++) {
        fputs(i ? ",\n" : "\n", file);
        write_slow(file, &g_array_index(regions->slow, struct slow_region, i));
    }
    fputc(']', file);
    document_end(document);
}
