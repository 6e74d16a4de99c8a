#include "client/output/json/functions-json.h"

#include "client/analysis/ranking.h"
#include "client/output/json/document.h"

void functions_json_print(FILE *file, const struct view *view, const char *origin,
                          double min_percent)
{
    scoped(ranking) ranking = ranking_new(view);
    guint count = ranking_count_above(ranking, min_percent);
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_array(json, "functions");
    for (guint i = 0; i < count; i++) {
        const struct ranked_row *row = &g_array_index(ranking->rows, struct ranked_row, i);
        const struct function_time *time = &row->time;
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_identity(json, row->function);
        document_write_times(document, time->self_ns, time->total_ns, time->off_cpu_ns);
        document_write_colour(json, time->colour);
        json_end_object(json);
    }
    json_end_array(json);
    document_end(document);
}
