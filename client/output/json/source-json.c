#include "client/output/json/source-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_text(FILE *file, const char *before, const char *text)
{
    g_autofree char *quoted = text ? document_quote(text) : NULL;
    fprintf(file, "%s%s", before, quoted ?: "null");
}

static void write_heat(FILE *file, const struct view *view, struct heat heat)
{
    fprintf(file, "\"self_ns\":%" PRId64 ",\"total_ns\":%" PRId64, heat.self_ns, heat.total_ns);
    if (view->summary.off_cpu_ns || view->profile->wall)
        fprintf(file, ",\"off_cpu_ns\":%" PRId64, heat.off_cpu_ns);
}

static void write_file(FILE *file, const struct view *view, const struct listing_file *listed)
{
    write_text(file, "\n{\"path\":", listed->path);
    write_text(file, ",\"read_from\":", listed->source->path);
    write_text(file, ",\"problem\":", listed->source->problem);
    fprintf(file, ",\"newer_than_binary\":%s,\"lines\":[",
            listed->source->newer_than_module ? "true" : "false");
    for (guint i = 0; i < listed->rows->len; i++) {
        const struct listing_row *row = &g_array_index(listed->rows, struct listing_row, i);
        fprintf(file, "%s\n{\"line\":%u,", i ? "," : "", row->line);
        write_heat(file, view, row->heat);
        write_text(file, ",\"text\":", row->text);
        fputc('}', file);
    }
    fputs("]}", file);
}

static void write_instruction(FILE *file, const struct view *view,
                              const struct instruction *instruction)
{
    fprintf(file, "\n{\"address\":\"0x%" PRIx64 "\",", instruction->address);
    write_heat(file, view, instruction->heat);
    write_text(file, ",\"text\":", instruction->text);
    write_text(file, ",\"target\":", instruction->target);
    if (instruction->line) {
        write_text(file,
                   ",\"path\":", dictionary_string(view->profile->dictionary, instruction->file));
        fprintf(file, ",\"line\":%u}", instruction->line);
    } else {
        fputs(",\"path\":null,\"line\":null}", file);
    }
}

static void write_names(FILE *file, const struct function *function)
{
    g_autofree char *identity = document_identity(function);
    write_text(file, ",\n\"function\":", function->name);
    fprintf(file, ",%s", identity);
}

static void write_listing(FILE *file, const struct view *view, const struct listing *listing)
{
    write_names(file, view_function(view, listing->function->function));
    fputc(',', file);
    write_heat(file, view, listing->function->heat);
    fputs(",\"without_line\":{", file);
    write_heat(file, view, listing->unplaced);
    fputs("},\n\"files\":[", file);
    for (guint i = 0; i < listing->files->len; i++) {
        fputs(i ? "," : "", file);
        write_file(file, view, &g_array_index(listing->files, struct listing_file, i));
    }
    fputs("],\n\"instructions\":[", file);
    for (guint i = 0; i < listing->instructions->len; i++) {
        fputs(i ? "," : "", file);
        write_instruction(file, view, &g_array_index(listing->instructions, struct instruction, i));
    }
    fputc(']', file);
}

void source_json_print(FILE *file, const struct view *view, const char *origin, const char *typed,
                       const struct listing *listing)
{
    struct document *document = document_begin(file, view, origin);
    if (listing) {
        write_listing(file, view, listing);
    } else {
        write_names(file, &(struct function){.name = typed});
        fputs(",\"self_ns\":0,\"total_ns\":0,\"without_line\":{\"self_ns\":0,\"total_ns\":0},"
              "\"files\":[],\"instructions\":[]",
              file);
    }
    document_end(document);
}
