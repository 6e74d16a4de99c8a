#include "client/output/json/diff-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_change(FILE *file, const char *key, const struct change *change, int64_t noise_ns,
                         bool within_noise)
{
    fprintf(file,
            ",\"%s\":{\"old_ns\":%" PRId64 ",\"new_ns\":%" PRId64 ",\"change_ns\":%" PRId64
            ",\"noise_ns\":%" PRId64 ",\"within_noise\":%s}",
            key, change->sides[SIDE_OLD].time_ns, change->sides[SIDE_NEW].time_ns,
            change_ns(change), noise_ns, within_noise ? "true" : "false");
}

static void write_row(FILE *file, const struct diff *diff, const char *key,
                      const struct change *change)
{
    write_change(file, key, change, significance_row_noise_ns(&diff->sampling, change),
                 significance_row_is_noise(&diff->sampling, change));
}

static void write_gate(FILE *file, const struct diff *diff, double limit_percent)
{
    static const char *const results[] = {
        [GATE_PASSED] = "passed",       [GATE_PASSED_WITHIN_NOISE] = "within_noise",
        [GATE_FAILED] = "failed",       [GATE_TOO_FEW_SAMPLES] = "too_few_samples",
        [GATE_CUT_SHORT] = "cut_short",
    };
    if (limit_percent < 0)
        fputs(",\"gate\":null", file);
    else
        fprintf(file, ",\"gate\":{\"limit_percent\":%.15g,\"result\":\"%s\"}", limit_percent,
                results[significance_gate(&diff->sampling, limit_percent)]);
}

static void write_renamings(FILE *file, const GArray *renamings)
{
    fputs(",\n\"renamed\":[", file);
    for (guint i = 0; i < renamings->len; i++) {
        const struct renaming *renaming = &g_array_index(renamings, struct renaming, i);
        g_autofree char *old = document_quote(renaming->names[SIDE_OLD]);
        g_autofree char *new = document_quote(renaming->names[SIDE_NEW]);
        fprintf(file, "%s{\"kind\":\"%s\",\"old\":%s,\"new\":%s}", i ? "," : "",
                renaming->is_process ? "process" : "module", old, new);
    }
    fputc(']', file);
}

static void write_functions(FILE *file, struct document *document, const struct diff *diff,
                            double min_percent)
{
    g_autoptr(GArray) ranked = diff_rank_functions(diff, min_percent);
    fputs(",\n\"functions\":[", file);
    for (guint i = 0; i < ranked->len; i++) {
        const struct diff_function *row = diff_function(diff, g_array_index(ranked, uint32_t, i));
        g_autofree char *identity = document_identity(&row->function);
        fprintf(file, "%s\n{%s", i ? "," : "", identity);
        write_row(file, diff, "self", &row->self);
        write_row(file, diff, "total", &row->total);
        document_write_colour(document, row->colour);
        fputc('}', file);
    }
    fputc(']', file);
}

/* `quoted` keeps each function's name, which comes up in path after path. */
static void write_names(FILE *file, const struct diff *diff, const GArray *functions,
                        GPtrArray *quoted)
{
    for (guint i = 0; i < functions->len; i++) {
        uint32_t id = g_array_index(functions, uint32_t, i);
        if (id >= quoted->len)
            g_ptr_array_set_size(quoted, (int)id + 1);
        if (!quoted->pdata[id])
            quoted->pdata[id] = document_quote(diff_function(diff, id)->function.name);
        if (i)
            fputc_unlocked(',', file);
        fputs_unlocked(quoted->pdata[id], file);
    }
}

/* Only a path through a namesake has them. */
static void write_long_names(FILE *file, const struct diff *diff, const GArray *functions)
{
    const uint32_t *ids = (const uint32_t *)functions->data;
    bool has_any = false;
    for (guint i = 0; i < functions->len; i++)
        has_any |= diff_function(diff, ids[i])->function.long_name != NULL;
    for (guint i = 0; has_any && i < functions->len; i++) {
        g_autofree char *label =
            document_quote(function_label(&diff_function(diff, ids[i])->function));
        fprintf(file, "%s%s%s", i ? "," : ",\"long_path\":[", label,
                i + 1 < functions->len ? "" : "]");
    }
}

static void write_paths(FILE *file, struct document *document, const struct diff *diff,
                        double min_percent)
{
    g_autoptr(GArray) ranked = diff_rank_paths(diff, min_percent);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    fputs(",\n\"paths\":[", file);
    for (guint i = 0; i < ranked->len; i++) {
        uint32_t node = g_array_index(ranked, uint32_t, i);
        diff_path_functions(diff, node, functions);
        fputs(i ? ",\n{\"path\":[" : "\n{\"path\":[", file);
        write_names(file, diff, functions, quoted);
        fputc(']', file);
        write_long_names(file, diff, functions);
        write_row(file, diff, "self", diff_node_self(diff, node));
        document_write_colour(document, diff_node(diff, node)->colour);
        fputc('}', file);
    }
    fputc(']', file);
}

void diff_json_print(FILE *file, const struct diff *diff, const char *const origins[SIDE_COUNT],
                     double min_percent, double limit_percent)
{
    const struct sampling *sampling = &diff->sampling;
    struct document *document = document_begin(file, diff->views[SIDE_NEW], origins[SIDE_NEW]);
    fputs(",\n\"old_summary\":", file);
    document_write_summary(file, diff->views[SIDE_OLD], origins[SIDE_OLD]);
    fprintf(file, ",\n\"per\":\"%s\"", per_name(diff->normalization.per));
    write_change(file, "cpu", &sampling->cpu, significance_total_noise_ns(sampling),
                 significance_total_is_noise(sampling));
    write_gate(file, diff, limit_percent);
    write_renamings(file, module_matching_renamings(diff->matching));
    write_functions(file, document, diff, min_percent);
    write_paths(file, document, diff, min_percent);
    document_end(document);
}
