#include "client/output/json/callers-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_sites(FILE *file, const struct view *view, const GArray *sites)
{
    fputs(",\"sites\":[", file);
    for (guint i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        g_autofree char *path =
            document_quote(dictionary_string(view->profile->dictionary, site->file));
        g_autofree char *line = g_strdup_printf("%" PRIu32, site->line);
        fprintf(file, "%s{\"path\":%s,\"line\":%s,\"ns\":%" PRId64 "}", i ? "," : "",
                site->file ? path : "null", site->line ? line : "null", site->total_ns);
    }
    fputc(']', file);
}

static void write_neighbours(FILE *file, struct document *document, const struct view *view,
                             const GArray *neighbours, double min_ns)
{
    fputc('[', file);
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        if ((double)neighbour->total_ns < min_ns)
            break;
        fputs(i ? ",\n{" : "\n{", file);
        document_write_identity(document, neighbour->function);
        fprintf(file, ",\"ns\":%" PRId64 ",\"off_cpu_ns\":%" PRId64, neighbour->total_ns,
                neighbour->off_cpu_ns);
        document_write_colour(document, neighbour->colour);
        write_sites(file, view, neighbour->sites);
        fputc('}', file);
    }
    fputc(']', file);
}

void callers_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct callers *callers, double min_percent)
{
    const struct function_time *time = &callers->time;
    double min_ns = (double)time->total_ns * min_percent / 100;
    g_autofree char *name = document_quote(view_function(view, time->function)->name);
    struct document *document = document_begin(file, view, origin);
    fprintf(file, ",\n\"function\":%s,", name);
    document_write_function(document, time->function, time->self_ns, time->total_ns,
                            time->off_cpu_ns);
    document_write_colour(document, time->colour);
    fprintf(file, ",\"recursive_ns\":%" PRId64 ",\n\"callers\":", callers->recursive_ns);
    write_neighbours(file, document, view, callers->callers, min_ns);
    fputs(",\n\"callees\":", file);
    write_neighbours(file, document, view, callers->callees, min_ns);

    fprintf(file, ",\n\"heaviest_path\":{\"ns\":%" PRId64 ",\"frames\":[", callers->heaviest_ns);
    for (guint i = 0; i < callers->heaviest_path->len; i++) {
        fputs(i ? ",{" : "{", file);
        document_write_identity(document, g_array_index(callers->heaviest_path, uint32_t, i));
        fputc('}', file);
    }
    fputs("]}", file);
    document_end(document);
}

void callers_json_print_none(FILE *file, const struct view *view, const char *origin,
                             const char *typed)
{
    g_autofree char *name = document_quote(typed);
    g_autofree char *identity = document_identity(&(struct function){.name = typed});
    struct document *document = document_begin(file, view, origin);
    fprintf(file,
            ",\n\"function\":%s,%s,\"self_ns\":0,\"total_ns\":0,"
            "\"recursive_ns\":0,\"callers\":[],\"callees\":[],\"heaviest_path\":null",
            name, identity);
    document_end(document);
}
