#include "client/output/json/document.h"

#include <math.h>

static void write_patterns(struct json_writer *json, const struct view *view)
{
    json_begin_array(json, "patterns");
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        json_begin_object(json, NULL);
        json_write_string(json, "filter", pattern_effect_name(pattern->effect));
        json_write_string(json, "pattern", pattern->text);
        document_write_colour(json, pattern->colour);
        json_write_bool(json, "matched", view->tallies[i].matched);
        json_write_int(json, "shown_ns", view->tallies[i].shown_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_interpreted(struct json_writer *json, const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct module_samples unread = summary_all_languages(view->summary.interpreted_unread);
    uint32_t reason = dictionary_module(dictionary, unread.module)->unread_reason;
    json_write_uint(json, "interpreted_incomplete",
                    summary_all_languages(view->summary.interpreted_incomplete).samples);
    json_write_uint(json, "interpreted_unread", unread.samples);
    json_write_string(json, "interpreted_unread_reason",
                      reason ? dictionary_string(dictionary, reason) : NULL);
    json_begin_array(json, "unread_runtimes");
    for (unsigned id = 0; id < UNREAD_RUNTIME_COUNT; id++) {
        if (!view->summary.unread_runtimes[id])
            continue;
        json_begin_object(json, NULL);
        json_write_string(json, "runtime", unread_runtime_at(id)->title);
        json_write_uint(json, "samples", view->summary.unread_runtimes[id]);
        json_write_string(json, "advice", unread_runtime_at(id)->advice);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_thinning(struct json_writer *json, const struct summary *summary)
{
    const struct thinning *thinning = &summary->thinning;
    json_write_printf(json, "thinned", "%.9g", thinning_factor(thinning));
    json_write_printf(json, "thinned_error_points", "%.4g",
                      thinning_error_points(thinning, summary->cpu_ns));
    json_write_int(json, "thinned_error_ns",
                   llround(fmin(2 * sqrt(thinning->total_variance), 0x1p62)));
    json_write_int(json, "resolution_ns", thinning->resolution_ns);
    json_write_bool(json, "selection_pooled", thinning->hides_selection);
    json_write_uint(json, "marks_left_out", thinning->marks_left_out);
    json_write_uint(json, "merged_regions", thinning->merged_regions);
}

void document_write_summary(struct json_writer *json, const char *key, const struct view *view,
                            const char *origin)
{
    static const char *const extents[EXTENT_COUNT] = {NULL, "run", "stretch"};
    const struct summary *summary = &view->summary;
    const struct profile *profile = view->profile;
    json_begin_object(json, key);
    json_write_uint(json, "samples", summary->samples);
    json_write_int(json, "cpu_ns", summary->cpu_ns);
    json_write_int(json, "off_cpu_ns", summary->off_cpu_ns);
    json_write_int(json, "idle_ns", summary->idle_ns);
    json_write_int(json, "summed_ns", summary->summed_ns);
    json_write_int(json, "idle_left_out_ns", summary->idle_left_out_ns);
    json_write_int(json, "stolen_ns", summary->stolen_ns);
    write_thinning(json, summary);
    json_write_uint(json, "incomplete", summary->incomplete);
    write_interpreted(json, view);
    json_write_uint(json, "lost", summary->lost);
    json_write_bool(json, "own_processes_only", profile->own_processes_only);
    json_write_string(json, "origin", origin);
    json_write_string(json, "host", profile->host ?: "");
    json_write_int(json, "since_ns", view->range.since_ns);
    json_write_int(json, "until_ns", view->range.until_ns);
    json_write_int(json, "gap_ns", view->range.until_ns - view->range.since_ns - summary->data_ns);
    json_write_int(json, "data_ns", summary->data_ns);
    json_write_string(json, "extent", extents[profile->extent]);
    json_write_uint(json, "suspended_samples", summary->suspended_samples);
    json_write_int(json, "suspended_ns", summary->suspended_ns);
    json_write_uint(json, "hidden_samples", summary->hidden_samples);
    json_write_int(json, "hidden_ns", summary->hidden_ns);
    json_write_int(json, "skipped_ns", summary->skipped_ns);
    json_write_uint(json, "unfocused_samples", summary->unfocused_samples);
    json_write_int(json, "unfocused_ns", summary->unfocused_ns);
    json_write_int(json, "left_out_of_file_ns", profile->left_out_ns);
    write_patterns(json, view);
    json_write_uint(json, "unnamed_locations", profile->unnamed_locations);
    json_write_bool(json, "cut_short", !profile->ended);
    json_begin_object(json, "losses");
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        json_write_uint(json, loss_cause_name(cause), summary->losses[cause]);
    json_end_object(json);
    json_end_object(json);
}

struct document *document_begin(FILE *file, const struct view *view, const char *origin)
{
    struct document *document = g_new(struct document, 1);
    *document = (struct document){
        .json.file = file,
        .view = view,
        .identities = g_new0(char *, (size_t)view_function_count(view) + 1),
    };
    json_begin_object(&document->json, NULL);
    document_write_summary(&document->json, "summary", view, origin);
    return document;
}

void document_end(struct document *document)
{
    json_end_object(&document->json);
    fputc('\n', document->json.file);
    for (uint32_t id = view_function_count(document->view); id > 0; id--)
        g_free(document->identities[id]);
    g_free(document->identities);
    g_free(document);
}

void document_write_identity(struct json_writer *json, const struct function *function)
{
    json_write_string(json, "name", function->name);
    json_write_string(json, "module", function->module);
    json_write_string(json, "file", function->file);
    json_write_int_or_null(json, "line", function->line);
    json_write_string(json, "signature", function->signature);
    json_write_string(json, "language", function_language(function));
    if (function->long_name)
        json_write_string(json, "long_name", function->long_name);
}

static void write_identity(struct json_writer *json, const void *function)
{
    document_write_identity(json, function);
}

void document_write_function(struct document *document, uint32_t function)
{
    char **identity = &document->identities[function];
    if (!*identity)
        *identity = json_to_text(write_identity, view_function(document->view, function));
    json_write_raw(&document->json, NULL, *identity);
}

void document_write_times(struct document *document, int64_t self_ns, int64_t total_ns,
                          int64_t off_cpu_ns)
{
    json_write_int(&document->json, "self_ns", self_ns);
    json_write_int(&document->json, "total_ns", total_ns);
    if (document->view->summary.off_cpu_ns || document->view->profile->wall)
        json_write_int(&document->json, "off_cpu_ns", off_cpu_ns);
}

void document_write_colour(struct json_writer *json, enum colour colour)
{
    if (colour)
        json_write_string(json, "highlight", colour_name(colour));
}
