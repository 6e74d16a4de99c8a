#include "client/output/json/functions-json.h"

#include "client/output/json/document.h"

void functions_json_print(FILE *file, const struct view *view, const char *origin,
                          double min_percent)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    guint count = functions_count_above(view, ranked, min_percent);
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_array(json, "functions");
    for (guint i = 0; i < count; i++) {
        const struct function_time *time = &g_array_index(ranked, struct function_time, i);
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_identity(json, view_function(view, time->function));
        document_write_times(document, time->self_ns, time->total_ns, time->off_cpu_ns);
        document_write_colour(json, time->colour);
        json_end_object(json);
    }
    json_end_array(json);
    document_end(document);
}
