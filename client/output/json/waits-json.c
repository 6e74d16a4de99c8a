#include "client/output/json/waits-json.h"

#include "client/output/json/document.h"

static void write_longest(struct json_writer *json, const struct dictionary *dictionary,
                          const struct stall *longest)
{
    const struct thread_entry *thread = dictionary_thread(dictionary, longest->thread);
    json_write_int(json, "longest_ns", longest->length_ns);
    json_write_int_or_null(json, "longest_start_ns", longest->start_ns);
    json_write_int_or_null(json, "longest_pid",
                           dictionary_process(dictionary, thread->process)->pid);
    json_write_int_or_null(json, "longest_tid", thread->tid);
    json_write_bool(json, "longest_began_earlier", longest->began_earlier);
    json_write_bool(json, "longest_ongoing", longest->is_ongoing);
}

static void write_place(struct document *document, const struct view *view,
                        const struct wait_place *place)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct json_writer *json = &document->json;
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "function", view_function(view, place->function)->name);
    json_write_string(json, "reason", wait_reason_name(place->reason));
    json_write_int(json, "total_ns", place->total_ns);
    json_write_uint(json, "count", place->count);
    write_longest(json, dictionary, &place->longest);
    json_write_uint(json, "threads", place->threads);
    json_write_bool(json, "idle", place->is_idle);
    json_write_int(json, "summed_ns", place->summed_ns);
    json_write_string(json, "group", dictionary_string(dictionary, place->group));
    json_write_string(json, "call_file",
                      place->call.file ? dictionary_string(dictionary, place->call.file) : NULL);
    json_write_int_or_null(json, "call_line", place->call.line);
    document_write_function(document, place->function);
    json_end_object(json);
}

void waits_json_print(FILE *file, const struct view *view, const char *origin,
                      const struct wait_places *places, double min_percent)
{
    struct document *document = document_begin(file, view, origin);
    json_new_line(&document->json);
    json_begin_array(&document->json, "waits");
    for (guint i = 0; i < places->places->len; i++) {
        const struct wait_place *place = &g_array_index(places->places, struct wait_place, i);
        if (wait_place_percent(view, place) >= min_percent)
            write_place(document, view, place);
    }
    json_end_array(&document->json);
    document_end(document);
}
