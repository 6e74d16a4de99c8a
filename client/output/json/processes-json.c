#include "client/output/json/processes-json.h"

#include "client/output/json/document.h"

static void write_process(struct json_writer *json, const struct process *process)
{
    json_begin_object(json, NULL);
    if (process->is_pool)
        json_write_null(json, "pid");
    else
        json_write_uint(json, "pid", process->pid);
    json_write_bool(json, "pool", process->is_pool);
    json_write_int_or_null(json, "count", (int64_t)process->count);
    json_write_int_or_null(json, "ppid", process->parent ? process->parent->pid : 0);
    json_write_string(json, "name", process->name);
    json_write_string(json, "label", process->label);
    json_write_string(json, "container", process->container);
    json_write_string(json, "container_id", process->container_id);
    json_write_int_or_null(json, "start_ns", process->start_ns);
    json_write_int_or_null(json, "end_ns", process->end_ns);
    json_write_int(json, "cpu_ns", process->cpu_ns);
    json_write_int(json, "off_cpu_ns", process->off_cpu_ns);

    json_begin_array(json, "execs");
    for (guint i = 0; i < process->execs->len; i++) {
        const struct process_exec *exec = &g_array_index(process->execs, struct process_exec, i);
        json_begin_object(json, NULL);
        json_write_string(json, "name", exec->name);
        json_write_string(json, "label", exec->label);
        json_write_int_or_null(json, "time_ns", exec->time_ns);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "ancestors");
    for (const struct process *ancestor = process->parent; ancestor; ancestor = ancestor->parent) {
        json_begin_object(json, NULL);
        json_write_uint(json, "pid", ancestor->pid);
        json_write_string(json, "name", ancestor->name);
        json_write_string(json, "label", ancestor->label);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "libraries");
    for (guint i = 0; i < process->libraries->len; i++) {
        const struct process_library *library =
            &g_array_index(process->libraries, struct process_library, i);
        json_begin_object(json, NULL);
        json_write_string(json, "path", library->path);
        json_write_int_or_null(json, "loaded_ns", library->loaded_ns);
        json_write_int_or_null(json, "first_sample_ns", library->first_sample_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void processes_json_print(FILE *file, const struct view *view, const char *origin,
                          const struct process_tree *process_tree)
{
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_array(json, "processes");
    for (guint i = 0; i < process_tree->listed->len; i++) {
        json_new_line(json);
        write_process(json, process_tree->listed->pdata[i]);
    }
    json_end_array(json);
    document_end(document);
}
