#include "client/output/json/source-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_heat(struct document *document, struct heat heat)
{
    document_write_times(document, heat.self_ns, heat.total_ns, heat.off_cpu_ns);
}

static void write_file(struct document *document, const struct listing_file *listed)
{
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "path", listed->path);
    json_write_string(json, "read_from", listed->source->path);
    json_write_string(json, "problem", listed->source->problem);
    json_write_bool(json, "newer_than_binary", listed->source->newer_than_module);
    json_begin_array(json, "lines");
    for (guint i = 0; i < listed->rows->len; i++) {
        const struct listing_row *row = &g_array_index(listed->rows, struct listing_row, i);
        json_new_line(json);
        json_begin_object(json, NULL);
        json_write_uint(json, "line", row->line);
        write_heat(document, row->heat);
        json_write_string(json, "text", row->text);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_instruction(struct document *document, const struct view *view,
                              const struct instruction *instruction)
{
    struct json_writer *json = &document->json;
    const char *path = dictionary_string(view->profile->dictionary, instruction->file);
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_printf(json, "address", "\"0x%" PRIx64 "\"", instruction->address);
    write_heat(document, instruction->heat);
    json_write_string(json, "text", instruction->text);
    json_write_string(json, "target", instruction->target);
    json_write_string(json, "path", instruction->line ? path : NULL);
    json_write_int_or_null(json, "line", instruction->line);
    json_end_object(json);
}

static void write_names(struct json_writer *json, const struct function *function)
{
    json_new_line(json);
    json_write_string(json, "function", function->name);
    document_write_identity(json, function);
}

static void write_listing(struct document *document, const struct view *view,
                          const struct listing *listing)
{
    struct json_writer *json = &document->json;
    write_names(json, view_function(view, listing->function->function));
    write_heat(document, listing->function->heat);
    json_begin_object(json, "without_line");
    write_heat(document, listing->unplaced);
    json_end_object(json);

    json_new_line(json);
    json_begin_array(json, "files");
    for (guint i = 0; i < listing->files->len; i++)
        write_file(document, &g_array_index(listing->files, struct listing_file, i));
    json_end_array(json);

    json_new_line(json);
    json_begin_array(json, "instructions");
    for (guint i = 0; i < listing->instructions->len; i++)
        write_instruction(document, view,
                          &g_array_index(listing->instructions, struct instruction, i));
    json_end_array(json);
}

void source_json_print(FILE *file, const struct view *view, const char *origin, const char *typed,
                       const struct listing *listing)
{
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    if (listing) {
        write_listing(document, view, listing);
    } else {
        write_names(json, &(struct function){.name = typed});
        json_write_int(json, "self_ns", 0);
        json_write_int(json, "total_ns", 0);
        json_begin_object(json, "without_line");
        json_write_int(json, "self_ns", 0);
        json_write_int(json, "total_ns", 0);
        json_end_object(json);
        json_write_raw(json, "files", "[]");
        json_write_raw(json, "instructions", "[]");
    }
    document_end(document);
}
