#include "client/output/json/tree-json.h"

#include "client/analysis/root-details.h"
#include "client/output/json/document.h"

static void write_pruned(struct json_writer *json, const struct tree_row *row)
{
    if (row->pruned_children)
        json_write_int(json, "pruned_ns", row->pruned_ns);
}

static void write_root(struct json_writer *json, const struct root_detail *root)
{
    json_write_int(json, "kernel_ns", root->kernel_ns);
    json_begin_array(json, "labels");
    for (guint i = 0; i < root->labels->len; i++) {
        const struct label_time *label = &g_array_index(root->labels, struct label_time, i);
        json_begin_object(json, NULL);
        json_write_string(json, "label", label->label);
        json_write_int(json, "total_ns", label->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void close_nodes(struct json_writer *json, uint32_t count)
{
    for (; count; count--) {
        json_end_array(json);
        json_end_object(json);
    }
}

void tree_json_print(FILE *file, const struct view *view, const char *origin, bool inverted,
                     struct tree_limits limits)
{
    scoped(tree) tree = tree_new(view, inverted);
    scoped(tree_walk) walk = tree_walk_new(tree, limits);
    scoped(root_details) roots = root_details_new(view);
    struct document *document = document_begin(file, view, origin);
    struct json_writer *json = &document->json;
    write_pruned(json, tree_walk_top(walk));
    json_new_line(json);
    json_begin_array(json, "roots");

    uint32_t open_nodes = 0;
    for (struct tree_row row; tree_walk_next(walk, &row); open_nodes = row.depth + 1) {
        close_nodes(json, open_nodes - row.depth);
        json_new_line(json);
        json_begin_object(json, NULL);
        document_write_function(document, row.function);
        document_write_times(document, row.self_ns, row.total_ns, row.off_cpu_ns);
        document_write_colour(json, row.colour);
        write_pruned(json, &row);
        const struct root_detail *root = root_details_find(roots, row.function);
        if (root)
            write_root(json, root);
        json_begin_array(json, "children");
    }
    close_nodes(json, open_nodes);
    json_end_array(json);
    document_end(document);
}
