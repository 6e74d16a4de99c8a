#include "client/output/json/diff-json.h"

#include "client/analysis/diff-waits.h"
#include "client/output/json/document.h"
#include "client/present/diff-description.h"

static void write_change(struct json_writer *json, const char *key, const struct change *change,
                         int64_t noise_ns, bool within_noise)
{
    json_begin_object(json, key);
    json_write_int(json, "old_ns", change->sides[SIDE_OLD].time_ns);
    json_write_int(json, "new_ns", change->sides[SIDE_NEW].time_ns);
    json_write_int(json, "change_ns", change_ns(change));
    json_write_int(json, "noise_ns", noise_ns);
    json_write_bool(json, "within_noise", within_noise);
    json_end_object(json);
}

static void write_row(struct json_writer *json, const struct diff *diff, const char *key,
                      const struct change *change)
{
    write_change(json, key, change, significance_row_noise_ns(&diff->sampling, change),
                 significance_row_is_noise(&diff->sampling, change));
}

static void write_gate(struct json_writer *json, const struct diff *diff, double limit_percent)
{
    static const char *const results[] = {
        [GATE_PASSED] = "passed",       [GATE_PASSED_WITHIN_NOISE] = "within_noise",
        [GATE_FAILED] = "failed",       [GATE_TOO_FEW_SAMPLES] = "too_few_samples",
        [GATE_CUT_SHORT] = "cut_short",
    };
    if (limit_percent < 0) {
        json_write_null(json, "gate");
        return;
    }
    json_begin_object(json, "gate");
    json_write_printf(json, "limit_percent", "%.15g", limit_percent);
    json_write_string(json, "result", results[significance_gate(&diff->sampling, limit_percent)]);
    json_end_object(json);
}

static void write_renamings(struct json_writer *json, const GArray *renamings)
{
    json_new_line(json);
    json_begin_array(json, "renamed");
    for (guint i = 0; i < renamings->len; i++) {
        const struct renaming *renaming = &g_array_index(renamings, struct renaming, i);
        json_begin_object(json, NULL);
        json_write_string(json, "kind", renaming->is_process ? "process" : "module");
        json_write_string(json, "old", renaming->names[SIDE_OLD]);
        json_write_string(json, "new", renaming->names[SIDE_NEW]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_functions(struct json_writer *json, const struct diff *diff, double min_percent)
{
    g_autoptr(GArray) ranked = diff_rank_functions(diff, min_percent);
    json_new_line(json);
    json_begin_array(json, "functions");
    for (guint i = 0; i < ranked->len; i++) {
        const struct diff_function *row = diff_function(diff, g_array_index(ranked, uint32_t, i));
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_identity(json, &row->function);
        write_row(json, diff, "self", &row->self);
        write_row(json, diff, "total", &row->total);
        document_write_colour(json, row->colour);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_name(struct json_writer *json, const void *name)
{
    json_write_string(json, NULL, name);
}

/* `quoted` caches each function's name as JSON, because the same names recur in many paths. */
static void write_names(struct json_writer *json, const struct diff *diff, const GArray *functions,
                        GPtrArray *quoted)
{
    json_begin_array(json, "path");
    for (guint i = 0; i < functions->len; i++) {
        uint32_t id = g_array_index(functions, uint32_t, i);
        if (id >= quoted->len)
            g_ptr_array_set_size(quoted, (int)id + 1);
        if (!quoted->pdata[id])
            quoted->pdata[id] = json_to_text(write_name, diff_function(diff, id)->function.name);
        json_write_raw(json, NULL, quoted->pdata[id]);
    }
    json_end_array(json);
}

/* A path has "long_path" only if one of its functions shares its name with another function. */
static void write_long_names(struct json_writer *json, const struct diff *diff,
                             const GArray *functions)
{
    const uint32_t *ids = (const uint32_t *)functions->data;
    bool has_any = false;
    for (guint i = 0; i < functions->len; i++)
        has_any |= diff_function(diff, ids[i])->function.long_name != NULL;
    if (!has_any)
        return;
    json_begin_array(json, "long_path");
    for (guint i = 0; i < functions->len; i++)
        json_write_string(json, NULL, function_label(&diff_function(diff, ids[i])->function));
    json_end_array(json);
}

static void write_paths(struct json_writer *json, const struct diff *diff, double min_percent)
{
    g_autoptr(GArray) ranked = diff_rank_paths(diff, min_percent);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    json_new_line(json);
    json_begin_array(json, "paths");
    for (guint i = 0; i < ranked->len; i++) {
        uint32_t node = g_array_index(ranked, uint32_t, i);
        diff_path_functions(diff, node, functions);
        json_new_line(json);
        json_begin_object(json, NULL);
        write_names(json, diff, functions, quoted);
        write_long_names(json, diff, functions);
        write_row(json, diff, "self", diff_node_self(diff, node));
        document_write_colour(json, diff_node(diff, node)->colour);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_wait(struct json_writer *json, const struct diff *diff,
                       const struct diff_wait *wait, GPtrArray *quoted)
{
    json_new_line(json);
    json_begin_object(json, NULL);
    document_write_identity(json, &diff_function(diff, wait->function)->function);
    json_write_string(json, "reason", wait_reason_name(wait->reason));
    write_row(json, diff, "total", &wait->change);
    json_write_int(json, "old_waited_ns", wait->waited_ns[SIDE_OLD]);
    json_write_int(json, "new_waited_ns", wait->waited_ns[SIDE_NEW]);
    json_write_int(json, "old_summed_ns", wait->summed_ns[SIDE_OLD]);
    json_write_int(json, "new_summed_ns", wait->summed_ns[SIDE_NEW]);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    diff_path_functions(diff, wait->node, functions);
    write_names(json, diff, functions, quoted);
    write_long_names(json, diff, functions);
    json_end_object(json);
}

static void write_waits(struct json_writer *json, const struct diff *diff, double min_percent)
{
    g_autoptr(GPtrArray) waits = diff_waits_above(diff, min_percent);
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    json_new_line(json);
    write_row(json, diff, "waiting", &diff->waiting);
    write_row(json, diff, "idle", &diff->idle);
    json_begin_array(json, "waits");
    for (guint i = 0; i < waits->len; i++)
        write_wait(json, diff, waits->pdata[i], quoted);
    json_end_array(json);
}

static void write_changed_paths(struct json_writer *json, const struct diff *diff,
                                const struct changed_paths *found)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    if (found->fork) {
        diff_path_functions(diff, found->fork, functions);
        json_begin_object(json, "spread_below");
        write_names(json, diff, functions, quoted);
        write_long_names(json, diff, functions);
        json_end_object(json);
    } else {
        json_write_null(json, "spread_below");
    }
    if (found->function) {
        json_begin_object(json, "function");
        document_write_identity(json, &diff_function(diff, found->function)->function);
        write_row(json, diff, "self", &found->function_change);
        json_end_object(json);
    } else {
        json_write_null(json, "function");
    }
    json_begin_array(json, "paths");
    for (unsigned i = 0; i < found->count; i++) {
        diff_path_functions(diff, found->paths[i].node, functions);
        json_begin_object(json, NULL);
        write_names(json, diff, functions, quoted);
        write_long_names(json, diff, functions);
        write_row(json, diff, "total", &found->paths[i].change);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_cause(struct json_writer *json, const struct diff *diff,
                        const struct cause *cause)
{
    static const char *const kinds[] = {
        [CAUSE_GREW] = "grew",         [CAUSE_SHRANK] = "shrank", [CAUSE_APPEARED] = "appeared",
        [CAUSE_VANISHED] = "vanished", [CAUSE_MOVED] = "moved",
    };
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "kind", kinds[cause->kind]);
    json_write_string(json, "name",
                      diff_function(diff, diff_node(diff, cause->root)->function)->function.name);
    json_write_string(json, "label", cause->label);
    json_write_string(json, "container", cause->container);
    write_row(json, diff, "total", &cause->change);
    write_changed_paths(json, diff, &cause->paths);
    json_end_object(json);
}

static void write_explanation(struct json_writer *json, const struct diff *diff,
                              const struct diff_causes *found)
{
    static const char *const verdicts[] = {
        [DIFF_UNCHANGED] = "unchanged",
        [DIFF_EXPLAINED] = "explained",
        [DIFF_SPREAD] = "spread",
        [DIFF_CANCELLED] = "cancelled",
    };
    json_new_line(json);
    json_begin_object(json, "explanation");
    json_write_string(json, "verdict", verdicts[found->verdict]);
    json_write_bool(json, "lacks_samples",
                    found->lacks_samples[SIDE_OLD] || found->lacks_samples[SIDE_NEW]);
    g_autoptr(GArray) lines = diff_description_causes(diff, found);
    json_begin_array(json, "lines");
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text =
            diff_description_whole_line(diff, &g_array_index(lines, struct diff_line, i));
        json_write_string(json, NULL, text);
    }
    json_end_array(json);
    json_begin_array(json, "causes");
    for (unsigned i = 0; i < found->count; i++)
        write_cause(json, diff, &found->causes[i]);
    json_end_array(json);
    json_end_object(json);
}

void diff_json_print(FILE *file, const struct diff *diff, const struct diff_causes *causes,
                     const char *const origins[SIDE_COUNT], double min_percent,
                     double limit_percent)
{
    const struct sampling *sampling = &diff->sampling;
    struct document *document = document_begin(file, diff->views[SIDE_NEW], origins[SIDE_NEW]);
    struct json_writer *json = &document->json;
    json_new_line(json);
    document_write_summary(json, "old_summary", diff->views[SIDE_OLD], origins[SIDE_OLD]);
    json_new_line(json);
    json_write_string(json, "per", per_name(diff->normalization.per));
    write_change(json, "cpu", &sampling->cpu, significance_total_noise_ns(sampling),
                 significance_total_is_noise(sampling));
    write_gate(json, diff, limit_percent);
    write_explanation(json, diff, causes);
    write_renamings(json, module_matching_renamings(diff->matching));
    if (diff->has_waits)
        write_waits(json, diff, min_percent);
    write_functions(json, diff, min_percent);
    write_paths(json, diff, min_percent);
    document_end(document);
}
