#include "client/output/json/functions-json.h"

#include "client/output/json/document.h"

void functions_json_print(FILE *file, const struct view *view, const char *origin,
                          double min_percent)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    guint count = functions_count_above(view, ranked, min_percent);
    struct document *document = document_begin(file, view, origin);
    fputs(",\n\"functions\":[", file);
    for (guint i = 0; i < count; i++) {
        const struct function_time *time = &g_array_index(ranked, struct function_time, i);
        fputs(i ? ",\n{" : "\n{", file);
        document_write_function(document, time->function, time->self_ns, time->total_ns,
                                time->off_cpu_ns);
        document_write_colour(document, time->colour);
        fputc('}', file);
    }
    fputc(']', file);
    document_end(document);
}
