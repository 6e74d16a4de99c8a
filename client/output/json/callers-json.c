#include "client/output/json/callers-json.h"

#include "client/output/json/document.h"

static void write_sites(struct json_writer *json, const struct view *view, const GArray *sites)
{
    json_begin_array(json, "sites");
    for (guint i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        const char *path = dictionary_string(view->profile->dictionary, site->file);
        json_begin_object(json, NULL);
        json_write_string(json, "path", site->file ? path : NULL);
        json_write_int_or_null(json, "line", site->line);
        json_write_int(json, "ns", site->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_neighbours(struct document *document, const struct view *view, const char *key,
                             const GArray *neighbours, double min_ns)
{
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_array(json, key);
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        if ((double)neighbour->total_ns < min_ns)
            break;
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_function(document, neighbour->function);
        json_write_int(json, "ns", neighbour->total_ns);
        json_write_int(json, "off_cpu_ns", neighbour->off_cpu_ns);
        document_write_colour(json, neighbour->colour);
        write_sites(json, view, neighbour->sites);
        json_end_object(json);
    }
    json_end_array(json);
}

void callers_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct callers *callers, double min_percent)
{
    const struct function_time *time = &callers->time;
    double min_ns = (double)time->total_ns * min_percent / 100;
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_write_string(json, "function", view_function(view, time->function)->name);
    document_write_function(document, time->function);
    document_write_times(document, time->self_ns, time->total_ns, time->off_cpu_ns);
    document_write_colour(json, time->colour);
    json_write_int(json, "recursive_ns", callers->recursive_ns);
    write_neighbours(document, view, "callers", callers->callers, min_ns);
    write_neighbours(document, view, "callees", callers->callees, min_ns);

    json_new_line(json);
    json_begin_object(json, "heaviest_path");
    json_write_int(json, "ns", callers->heaviest_ns);
    json_begin_array(json, "frames");
    for (guint i = 0; i < callers->heaviest_path->len; i++) {
        json_begin_object(json, NULL);
        document_write_function(document, g_array_index(callers->heaviest_path, uint32_t, i));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    document_end(document);
}

void callers_json_print_none(FILE *file, const struct view *view, const char *origin,
                             const char *typed)
{
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_write_string(json, "function", typed);
    document_write_identity(json, &(struct function){.name = typed});
    json_write_int(json, "self_ns", 0);
    json_write_int(json, "total_ns", 0);
    json_write_int(json, "recursive_ns", 0);
    json_write_raw(json, "callers", "[]");
    json_write_raw(json, "callees", "[]");
    json_write_null(json, "heaviest_path");
    document_end(document);
}
