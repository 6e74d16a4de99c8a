#include "client/output/json/processes-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_text(FILE *file, const char *before, const char *text)
{
    g_autofree char *quoted = document_quote(text);
    fprintf(file, "%s%s", before, quoted);
}

/* 0 stands for unknown. */
static void write_known(FILE *file, const char *key, int64_t value)
{
    if (value)
        fprintf(file, ",\"%s\":%" PRId64, key, value);
    else
        fprintf(file, ",\"%s\":null", key);
}

static void write_process(FILE *file, const struct process *process)
{
    fprintf(file, "{\"pid\":%" PRIu32, process->pid);
    write_known(file, "ppid", process->parent ? process->parent->pid : 0);
    write_text(file, ",\"name\":", process->name);
    write_known(file, "start_ns", process->start_ns);
    write_known(file, "end_ns", process->end_ns);
    fprintf(file, ",\"cpu_ns\":%" PRId64 ",\"off_cpu_ns\":%" PRId64, process->cpu_ns,
            process->off_cpu_ns);
    fputs(",\"execs\":[", file);
    for (guint i = 0; i < process->execs->len; i++) {
        const struct process_exec *exec = &g_array_index(process->execs, struct process_exec, i);
        write_text(file, i ? ",{\"name\":" : "{\"name\":", exec->name);
        write_known(file, "time_ns", exec->time_ns);
        fputc('}', file);
    }
    fputs("],\"ancestors\":[", file);
    for (const struct process *ancestor = process->parent; ancestor; ancestor = ancestor->parent) {
        fprintf(file, "{\"pid\":%" PRIu32, ancestor->pid);
        write_text(file, ",\"name\":", ancestor->name);
        fputs(ancestor->parent ? "}," : "}", file);
    }
    fputs("],\"libraries\":[", file);
    for (guint i = 0; i < process->libraries->len; i++) {
        const struct process_library *library =
            &g_array_index(process->libraries, struct process_library, i);
        write_text(file, i ? ",{\"path\":" : "{\"path\":", library->path);
        write_known(file, "loaded_ns", library->loaded_ns);
        write_known(file, "first_sample_ns", library->first_sample_ns);
        fputc('}', file);
    }
    fputs("]}", file);
}

void processes_json_print(FILE *file, const struct view *view, const char *origin,
                          const struct process_tree *process_tree)
{
    struct document *document = document_begin(file, view, origin);
    fputs(",\n\"processes\":[", file);
    for (guint i = 0; i < process_tree->listed->len; i++) {
        fputs(i ? ",\n" : "\n", file);
        write_process(file, process_tree->listed->pdata[i]);
    }
    fputc(']', file);
    document_end(document);
}
