/* Writes the HTML page of `profctl diff`. The page cannot filter, so it holds only summed times,
 * and no samples. */
#include "client/analysis/diff-totals.h"
#include "client/analysis/diff-waits.h"
#include "client/output/html/page.h"
#include "client/output/html/report.h"
#include "client/present/diff-description.h"

struct change_columns {
    struct column sides[SIDE_COUNT];
    struct column noise;
};

static void add_change(struct change_columns *columns, const struct diff *diff,
                       const struct change *change)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        column_add(&columns->sides[side], change->sides[side].time_ns);
    column_add(&columns->noise, significance_row_is_noise(&diff->sampling, change));
}

static void write_changes(struct change_columns *columns, FILE *file, const char *prefix)
{
    g_autofree char *old = g_strconcat(prefix, "-old", NULL);
    g_autofree char *new = g_strconcat(prefix, "-new", NULL);
    g_autofree char *noise = g_strconcat(prefix, "-noise", NULL);
    column_write(&columns->sides[SIDE_OLD], file, old);
    column_write(&columns->sides[SIDE_NEW], file, new);
    column_write(&columns->noise, file, noise);
}

/* Writes the tree depth first, as report.c writes paths. Returns the highest function id in it. */
static uint32_t write_nodes(FILE *file, const struct diff *diff)
{
    g_autofree struct change *totals = diff_totals_new(diff);
    struct column functions = {0};
    struct column depths = {0};
    struct change_columns changes = {0};
    uint32_t highest = 0;
    uint32_t id = 0;
    int64_t depth = 0;
    do {
        highest = MAX(highest, diff_node(diff, id)->function);
        column_add(&functions, diff_node(diff, id)->function);
        column_add(&depths, depth++);
        add_change(&changes, diff, &totals[id]);
        uint32_t next = diff_node(diff, id)->first_child;
        for (; !next && id; id = diff_node(diff, id)->parent, depth--)
            next = diff_node(diff, id)->next_sibling;
        id = next;
    } while (id);
    column_write(&functions, file, "path-function");
    column_write(&depths, file, "path-depth");
    write_changes(&changes, file, "path");
    return highest;
}

static void write_function_changes(FILE *file, const struct diff *diff, uint32_t count)
{
    struct change_columns selves = {0};
    struct change_columns totals = {0};
    add_change(&selves, diff, &(struct change){0});
    add_change(&totals, diff, &diff->whole);
    for (uint32_t id = 1; id <= count; id++) {
        add_change(&selves, diff, &diff_function(diff, id)->self);
        add_change(&totals, diff, &diff_function(diff, id)->total);
    }
    write_changes(&selves, file, "self");
    write_changes(&totals, file, "total");
}

static void write_wait_changes(FILE *file, const struct diff *diff)
{
    struct change_columns changes = {0};
    for (guint i = 0; i < diff->waits->len; i++)
        add_change(&changes, diff, &g_array_index(diff->waits, struct diff_wait, i).change);
    write_changes(&changes, file, "wait");
}

static void write_calls(struct json_writer *json, const struct diff *diff, uint32_t node)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    diff_path_functions(diff, node, functions);
    json_begin_array(json, "calls");
    for (guint i = 0; i < functions->len; i++)
        json_write_uint(json, NULL, g_array_index(functions, uint32_t, i));
    json_end_array(json);
}

static void write_waits(struct json_writer *json, const struct diff *diff)
{
    json_begin_array(json, "waits");
    for (guint i = 0; i < diff->waits->len; i++) {
        const struct diff_wait *wait = &g_array_index(diff->waits, struct diff_wait, i);
        json_begin_object(json, NULL);
        json_write_uint(json, "reason", wait->reason);
        json_write_bool(json, "isSummed", wait->summed_ns[SIDE_OLD] || wait->summed_ns[SIDE_NEW]);
        write_calls(json, diff, wait->node);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "idleLeftOut");
    for (int side = 0; side < SIDE_COUNT; side++)
        json_write_int(json, NULL, diff->sets_waits_apart ? diff->idle.sides[side].time_ns : 0);
    json_end_array(json);
}

static void write_normalization(struct json_writer *json, const struct diff *diff)
{
    g_autofree char *normalization = diff_description_normalization(diff);
    g_auto(GStrv) warnings = diff_description_warnings(diff);
    json_write_string(json, "basis", normalization);
    json_write_string(json, "unit", diff_description_unit(diff));
    json_write_strings(json, "warnings", warnings);
}

static void write_causes(struct json_writer *json, const struct diff *diff,
                         const struct diff_causes *causes)
{
    g_autoptr(GArray) lines = diff_description_causes(diff, causes);
    json_begin_array(json, "causes");
    for (guint i = 0; i < lines->len; i++) {
        const struct diff_line *line = &g_array_index(lines, struct diff_line, i);
        json_begin_object(json, NULL);
        json_write_string(json, "text", line->text);
        json_write_bool(json, "isDetail", line->is_detail);
        json_write_int(json, "direction", line->direction);
        write_calls(json, diff, line->node);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_metadata(struct json_writer *json, const struct diff *diff,
                           const char *const origins[SIDE_COUNT], uint32_t function_count)
{
    write_normalization(json, diff);
    json_write_int(json, "cpuChange", change_ns(&diff->sampling.cpu));
    json_write_int(json, "cpuNoise", significance_total_noise_ns(&diff->sampling));
    json_write_bool(json, "hasWaits", diff->has_waits);
    json_begin_array(json, "sides");
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_begin_object(json, NULL);
        json_write_string(json, "origin", origins[side]);
        page_write_summary(json, diff->views[side]);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "functions");
    page_write_function(json, &(struct function){.name = "all", .kind = FUNCTION_PROCESS}, false);
    for (uint32_t id = 1; id <= function_count; id++) {
        /* Leave out the paths of source files: only patterns need them, and this page has none. */
        const struct function *function = &diff_function(diff, id)->function;
        page_write_function(json,
                            &(struct function){.name = function_label(function),
                                               .module = function->module,
                                               .module_label = function->module_label,
                                               .is_script = function->is_script,
                                               .kind = function->kind},
                            false);
    }
    json_end_array(json);
}

void diff_report_write(FILE *file, const struct diff *diff, const struct diff_causes *causes,
                       const char *const origins[SIDE_COUNT])
{
    page_begin(file);
    uint32_t function_count = write_nodes(file, diff);
    write_function_changes(file, diff, function_count);
    write_wait_changes(file, diff);

    struct json_writer json = page_begin_json(file, "diff");
    write_causes(&json, diff, causes);
    write_waits(&json, diff);
    write_metadata(&json, diff, origins, function_count);
    page_end_json(&json);
    page_finish(file);
}
